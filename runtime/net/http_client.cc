#include "runtime/net/http_client.h"

#include <curl/curl.h>

#include <algorithm>
#include <array>
#include <memory>
#include <mutex>
#include <vector>

#include "runtime/base/percent_encoding.h"
#include "runtime/base/secret.h"
#include "runtime/base/text.h"

namespace weir {
namespace {

constexpr std::size_t kMaxIdleHandles = 256;
constexpr int kWaitStepMillis = 10;
constexpr std::size_t kShownBodyBytes = 200;

// A handle holds its connections, so it is used again.
class HandlePool {
 public:
  static std::shared_ptr<CURL> Lend() {
    static auto* const pool = new HandlePool;
    return {pool->Take(), [](CURL* handle) { pool->Put(handle); }};
  }

 private:
  HandlePool() { curl_global_init(CURL_GLOBAL_DEFAULT); }

  CURL* Take() {
    const std::scoped_lock lock(mutex_);
    if (idle_.empty()) idle_.push_back(curl_easy_init());
    CURL* handle = idle_.back();
    idle_.pop_back();
    if (handle == nullptr) throw std::bad_alloc();
    return handle;
  }

  void Put(CURL* handle) {
    curl_easy_reset(handle);
    const std::scoped_lock lock(mutex_);
    idle_.size() < kMaxIdleHandles ? idle_.push_back(handle) : curl_easy_cleanup(handle);
  }

  std::mutex mutex_;
  std::vector<CURL*> idle_;
};

std::size_t TakeBody(char* bytes, std::size_t /*one*/, std::size_t size, void* response) {
  std::string& body = static_cast<HttpResponse*>(response)->body;
  if (body.size() + size > kMaxResponseBytes) return 0;
  body.append(bytes, size);
  return size;
}

std::size_t TakeHeader(char* bytes, std::size_t /*one*/, std::size_t size, void* response) {
  const std::string_view line(bytes, size);
  if (const std::size_t colon = line.find(':'); colon != std::string_view::npos)
    static_cast<HttpResponse*>(response)->headers[AsciiLower(line.substr(0, colon))] = Trim(line.substr(colon + 1));
  return size;
}

using HeaderList = std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)>;

HeaderList ListOf(HttpHeaders headers) {
  // With no value, curl leaves out those that it would add.
  headers.try_emplace("expect");
  headers.try_emplace("content-type");
  headers.try_emplace("user-agent", "weir");
  HeaderList list(nullptr, curl_slist_free_all);
  for (const auto& [name, value] : headers) {
    if (std::ranges::any_of(value, [](char c) { return c == '\r' || c == '\n' || c == '\0'; }))
      Throw(Fault::kPermanent, "the header {} holds a line break", name);
    list.reset(curl_slist_append(list.release(), fmt::format("{}: {}", name, value).c_str()));
  }
  return list;
}

[[noreturn]] void FailToSend(CURL* handle, CURLcode code, const std::string& url, std::string_view cause) {
  if (code == CURLE_WRITE_ERROR)
    Throw(Fault::kPermanent, "the answer of {} is over the limit of 64 MiB", OriginOf(url));
  curl_off_t sent_after = 0;
  curl_easy_getinfo(handle, CURLINFO_PRETRANSFER_TIME_T, &sent_after);
  if (code == CURLE_OPERATION_TIMEDOUT && sent_after > 0)
    throw TimedOut(fmt::format("{} did not answer in time", OriginOf(url)));
  const bool is_setting =
      code == CURLE_URL_MALFORMAT || code == CURLE_UNSUPPORTED_PROTOCOL || code == CURLE_SSL_CERTPROBLEM;
  const std::string message =
      fmt::format("cannot reach {}: {}", OriginOf(url), cause.empty() ? curl_easy_strerror(code) : cause);
  if (code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_SSL_CACERT_BADFILE) throw Untrusted(message);
  if (!is_setting && sent_after == 0) throw NotSent(message);
  throw Error(is_setting ? Fault::kPermanent : Fault::kOutage, message);
}

long MillisOf(Duration span) { return std::max<long>(span.count() / kMillisecond, 1); }

CURLcode Perform(CURL* handle, const std::function<void()>& while_waiting) {
  if (!while_waiting) return curl_easy_perform(handle);
  const std::shared_ptr<CURLM> transfers(curl_multi_init(), [handle](CURLM* each) {
    curl_multi_remove_handle(each, handle);
    curl_multi_cleanup(each);
  });
  if (curl_multi_add_handle(transfers.get(), handle) != CURLM_OK) return CURLE_OUT_OF_MEMORY;
  int count = 0;
  while (curl_multi_perform(transfers.get(), &count) == CURLM_OK && count > 0) {
    curl_multi_poll(transfers.get(), nullptr, 0, kWaitStepMillis, &count);
    if (count == 0) while_waiting();
  }
  const CURLMsg* end = curl_multi_info_read(transfers.get(), &count);
  return end != nullptr ? end->data.result : CURLE_OUT_OF_MEMORY;
}

}  // namespace

std::string HttpResponse::Describe() const {
  return Trim(body).empty() ? std::to_string(status) : fmt::format("{} {}", status, Quote(Trim(body), kShownBodyBytes));
}

HttpResponse Send(const HttpRequest& request) {
  HttpResponse response;
  std::array<char, CURL_ERROR_SIZE> cause{};
  const HeaderList headers = ListOf(request.headers);
  const std::shared_ptr<CURL> handle = HandlePool::Lend();
  const auto set = [&](CURLoption option, auto value) { curl_easy_setopt(handle.get(), option, value); };
  set(CURLOPT_URL, request.url.c_str());
  set(CURLOPT_PROTOCOLS_STR, "http,https");
  set(CURLOPT_PATH_AS_IS, 1L);
  set(CURLOPT_NOSIGNAL, 1L);
  set(CURLOPT_CONNECTTIMEOUT_MS, MillisOf(request.connect_timeout));
  set(CURLOPT_TIMEOUT_MS, MillisOf(request.timeout));
  set(CURLOPT_CUSTOMREQUEST, request.method.c_str());
  set(CURLOPT_HTTPHEADER, headers.get());
  set(CURLOPT_ERRORBUFFER, cause.data());
  set(CURLOPT_WRITEFUNCTION, TakeBody);
  set(CURLOPT_WRITEDATA, &response);
  set(CURLOPT_HEADERFUNCTION, TakeHeader);
  set(CURLOPT_HEADERDATA, &response);
  if (request.method == "HEAD") set(CURLOPT_NOBODY, 1L);
  if (!request.body.empty() || request.method.starts_with('P')) {
    set(CURLOPT_POSTFIELDS, request.body.empty() ? "" : request.body.data());
    set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(request.body.size()));
  }
  if (!request.user.empty()) {
    set(CURLOPT_USERNAME, request.user.c_str());
    set(CURLOPT_PASSWORD, request.password.c_str());
  }
  if (!request.ca_file.empty()) {
    set(CURLOPT_CAINFO, request.ca_file.c_str());
    set(CURLOPT_CAPATH, nullptr);
  }
  if (!request.cert_file.empty()) {
    set(CURLOPT_SSLCERT, request.cert_file.c_str());
    set(CURLOPT_SSLKEY, request.key_file.c_str());
  }
  if (request.direct) set(CURLOPT_PROXY, "");
  if (const CURLcode code = Perform(handle.get(), request.while_waiting); code != CURLE_OK)
    FailToSend(handle.get(), code, request.url, cause.data());
  long status = 0;
  curl_easy_getinfo(handle.get(), CURLINFO_RESPONSE_CODE, &status);
  response.status = static_cast<int>(status);
  return response;
}

std::string UrlEncode(std::string_view text, std::string_view kept) {
  return PercentEncode(text, [&](char c) {
    return c == '-' || c == '.' || c == '_' || c == '~' || kept.find(c) != std::string_view::npos;
  });
}

std::string OriginOf(std::string_view url) {
  const std::size_t scheme_end = url.find("://");
  const std::size_t host = scheme_end == std::string_view::npos ? 0 : scheme_end + 3;
  std::string_view authority = url.substr(host, url.find_first_of("/?#", host) - host);
  authority.remove_prefix(authority.rfind('@') + 1);
  return std::string(url.substr(0, host)).append(authority);
}

void CheckUrl(const std::string& url) {
  if (HasSecret(url)) return;
  const std::unique_ptr<CURLU, decltype(&curl_url_cleanup)> parsed(curl_url(), curl_url_cleanup);
  if ((!url.starts_with("http://") && !url.starts_with("https://")) ||
      curl_url_set(parsed.get(), CURLUPART_URL, url.c_str(), 0) != CURLUE_OK)
    Throw(Fault::kInvalid, "expected a URL that starts with http:// or https://, and has no spaces");
}

}  // namespace weir

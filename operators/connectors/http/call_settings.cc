#include "operators/connectors/http/call_settings.h"

#include <algorithm>

#include "operators/remote/service_settings.h"
#include "runtime/aws/service.h"
#include "runtime/base/secret.h"
#include "runtime/base/text.h"

namespace weir {
namespace {

constexpr Micros kTimeout = 10 * kSecond;
constexpr int kRetries = 3;
constexpr int kConcurrency = 8;

// {name} stands for a column, and {{ for a brace.
proto::Template ReadTemplate(const Setting& given, const Schema& input, const JobOptions& job) {
  proto::Template parsed;
  std::string* text = parsed.add_texts();
  const std::string whole =
      given.Check([&job, &text = given.AsSecretText()] { return AnchorSecretText(text, job.folder); });
  bool in_secret = false;
  for (std::size_t at = 0; at < whole.size(); ++at) {
    in_secret = in_secret != (whole[at] == kSecretMark);
    const bool is_doubled = !in_secret && (whole.compare(at, 2, "{{") == 0 || whole.compare(at, 2, "}}") == 0);
    if (in_secret || is_doubled || whole[at] != '{') {
      text->push_back(whole[is_doubled ? ++at : at]);
      continue;
    }
    const std::size_t end = whole.find('}', at);
    if (end == std::string::npos) given.Fail("a { is never closed; to keep it as it is, write {{");
    Setting name = given;
    name.text = whole.substr(at + 1, end - at - 1);
    parsed.add_columns(ColumnsNamed(name, input)[0]);
    text = parsed.add_texts();
    at = end;
  }
  return parsed;
}

// A secret may hold the scheme, the host or both.
bool PassesHost(std::string_view start) {
  start.remove_prefix(start.rfind(kSecretMark) + 1);
  const std::size_t end = start.find_first_of("/?");
  if (end == std::string_view::npos) return false;
  return !start.substr(end).starts_with("//") || start.find_first_of("/?", end + 2) != std::string_view::npos;
}

void ReadRequest(const Setting& map, const Schema& input, const JobOptions& job, proto::HttpCall& call) {
  const Setting& url = map.Get("url");
  *call.mutable_url() = ReadTemplate(url, input, job);
  const std::string& start = call.url().texts(0);
  url.Check([&] { CheckUrl(Join({call.url().texts().begin(), call.url().texts().end()}, "x")); });
  if (!call.url().columns().empty() && !PassesHost(start))
    url.Fail("a column can stand only in the path or the query, so that rows cannot choose the host");
  call.set_method(map.ChoiceOr("method", {"GET", "POST", "PUT", "PATCH", "DELETE"}, "POST"));
  call.set_ca_file(ReadCaFile(map, job));
  for (const Setting& entry : map.Find("headers") != nullptr ? map.Get("headers").Entries() : std::vector<Setting>()) {
    if (entry.key.empty() ||
        !std::ranges::all_of(entry.key, [](char c) { return IsLetter(c) || IsDigit(c) || c == '-' || c == '_'; }))
      entry.FailAtKey("a header's name has only letters, digits, - and _");
    proto::HttpCall::Header& header = *call.add_headers();
    header.set_name(AsciiLower(entry.key));
    *header.mutable_value() = ReadTemplate(entry, input, job);
  }
}

}  // namespace

Words CallKeys(bool is_lambda) {
  return Words{"send", "timeout", "retries", "concurrency"} +
         (is_lambda ? AwsKeys() + Words{"function"} : Words{"url", "method", "headers", "tls"});
}

proto::HttpCall ReadCall(const Setting& map, const Schema& input, const JobOptions& job, bool is_lambda) {
  proto::HttpCall call;
  if (is_lambda) {
    call.set_function(map.Get("function").AsText());
    if (call.function().empty()) map.Get("function").Fail("expected a function's name or ARN");
    *call.mutable_aws() = InRegionOf(call.function(), ReadAws(map, job));
  } else {
    ReadRequest(map, input, job, call);
  }
  const bool has_body = call.method() != "GET" && call.method() != "DELETE";
  if (!has_body) map.Forbid("send", "this method has no body; put {column} in the URL");
  const Selection sent =
      map.Find("send") != nullptr ? ColumnsNamed(map.Get("send"), input) : RowRange(0, has_body ? input.size() : 0);
  call.mutable_sent_columns()->Assign(sent.begin(), sent.end());
  call.set_timeout_micros(map.DurationOr("timeout", kTimeout, kMillisecond));
  call.set_retries(map.Find("retries") != nullptr ? map.Get("retries").AsInteger(0, 100) : kRetries);
  call.set_concurrency(map.Find("concurrency") != nullptr ? map.Get("concurrency").AsInteger(1, 64) : kConcurrency);
  return call;
}

std::string Describe(const proto::HttpCall& call) {
  if (!call.function().empty()) return fmt::format("the function {} of Lambda", call.function());
  return HasSecret(call.url().texts(0)) ? "a secret URL" : OriginOf(call.url().texts(0));
}

}  // namespace weir

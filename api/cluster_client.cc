#include "api/cluster_client.h"

#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>
#include <thread>

#include "runtime/net/address.h"
#include "runtime/net/http_client.h"
#include "runtime/net/protocol.h"
#include "runtime/task/job_name.h"
#include "runtime/user/code.h"

namespace weir {
namespace {

namespace json = boost::json;
using namespace std::chrono_literals;

constexpr Duration kTimeout = 1min;
constexpr Duration kSlowTimeout = 1h;
constexpr Duration kWaitForLeader = 15s;
constexpr Duration kRetryPause = 200ms;
constexpr Duration kConnectTimeoutOfSeveral = 2s;

}  // namespace

ClusterClient::ClusterClient(const std::string& urls, std::string token, std::function<void()> while_waiting,
                             std::string ca_file)
    : token_(std::move(token)), while_waiting_(std::move(while_waiting)), ca_file_(std::move(ca_file)) {
  for (const std::string& given : SplitAtCommas(urls)) {
    const bool secure = given.starts_with("https://") || (!ca_file_.empty() && !given.starts_with("http://"));
    urls_.push_back((secure ? "https://" : "http://") + Address::Parse(given).ToString());
  }
  if (urls_.empty()) throw Error(Fault::kInvalid, "no coordinator is named");
}

std::string ClusterClient::PathOf(const std::string& job) {
  CheckJobName(job);
  return "/api/jobs/" + job;
}

std::string ClusterClient::WithCode(proto::Submission submission) {
  AttachCode(submission);
  return submission.SerializeAsString();
}

json::object ClusterClient::Submit(const json::object& job_text) const {
  return Call("POST", "/api/jobs", json::serialize(job_text), true);
}

json::object ClusterClient::Upgrade(const std::string& job, const json::object& job_text) const {
  return Call("POST", PathOf(job) + "/upgrade", json::serialize(job_text), true);
}

json::object ClusterClient::Stop(const std::string& job, const std::string& savepoint, bool drain) const {
  return Call("POST", PathOf(job) + "/stop", json::serialize(json::object{{"savepoint", savepoint}, {"drain", drain}}),
              true);
}

json::object ClusterClient::Savepoint(const std::string& job, const std::string& path) const {
  return Call("POST", PathOf(job) + "/savepoint", json::serialize(json::object{{"path", path}}), true);
}

json::object ClusterClient::Rescale(const std::string& job, std::uint32_t parallelism) const {
  return Call("POST", PathOf(job) + "/rescale", json::serialize(json::object{{"parallelism", parallelism}}), true);
}

json::object ClusterClient::Sample(const std::string& job, const std::string& node) const {
  return Call("GET", PathOf(job) + "/sample?as=text&node=" + UrlEncode(node));
}

// A change is sent again only if it is known not to have arrived.
HttpResponse ClusterClient::Exchange(HttpRequest request, const std::string& path) const {
  const bool only_reads = request.method == "GET";
  if (urls_.size() > 1) request.connect_timeout = kConnectTimeoutOfSeveral;
  for (const auto deadline = std::chrono::steady_clock::now() + kWaitForLeader;;) {
    const auto has_time = [deadline] { return std::chrono::steady_clock::now() < deadline; };
    request.url = url() + path;
    try {
      HttpResponse response = Send(request);
      const bool lacks_leader = response.headers.contains("retry-after") || (only_reads && response.status == 502);
      if (!lacks_leader || !has_time()) return response;
    } catch (const Untrusted& error) {
      Throw(error.fault(), "{}; see --ca-file, and the names in the coordinator's certificate", error.what());
    } catch (const Error& error) {
      if (error.fault() != Fault::kOutage) throw;
      const bool may_repeat = only_reads || dynamic_cast<const NotSent*>(&error) != nullptr;
      if (urls_.size() == 1 || !may_repeat || !has_time())
        throw Unreachable(fmt::format("the coordinator at {} does not answer: {}", url(), error.what()));
    }
    current_ = (current_ + 1) % urls_.size();
    if (current_ == 0) std::this_thread::sleep_for(kRetryPause);
  }
}

json::object ClusterClient::Call(const std::string& method, const std::string& path, const std::string& body,
                                 bool slow) const {
  const HttpResponse response =
      Exchange({.method = method,
                .headers = {{"authorization", "Bearer " + token_}, {kProtocolHeader, std::string(kProtocol)}},
                .body = body,
                .timeout = slow ? kSlowTimeout : kTimeout,
                .ca_file = ca_file_,
                .direct = true,
                .while_waiting = while_waiting_},
               path);
  boost::system::error_code malformed;
  json::value answer = json::parse(response.body, malformed);
  const int status = response.status;
  const json::value* refusal = answer.is_object() ? answer.as_object().if_contains("error") : nullptr;
  if (status == 200 && answer.is_object()) return std::move(answer.as_object());
  if (refusal == nullptr || !refusal->is_string())
    Throw(Fault::kPermanent, "what answers at {} is not a Weir coordinator", url());
  const std::string message(refusal->as_string());
  if (status == 404) throw UnknownJob(message);
  if (status == 502 || status == 503) throw Unreachable(message);
  if (status == 401)
    Throw(Fault::kPermanent, "the coordinator at {} has another token; give its own with --token-file or WEIR_TOKEN",
          url());
  throw Error(status == 400 ? Fault::kInvalid : Fault::kPermanent, message);
}

bool HasEnded(const json::object& status) {
  const json::value& state = status.at("state");
  return state != "PENDING" && state != "RUNNING" && state != "RESTARTING";
}

}  // namespace weir

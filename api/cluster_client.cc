#include "api/cluster_client.h"

#include <boost/asio/io_context.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/core/tcp_stream.hpp>
#include <boost/beast/http.hpp>
#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>

#include "runtime/net/address.h"
#include "runtime/net/http_client.h"
#include "runtime/task/job_name.h"
#include "runtime/user/code.h"

namespace weir {
namespace {

namespace http = boost::beast::http;
namespace json = boost::json;
using ErrorCode = boost::system::error_code;

constexpr std::chrono::minutes kTimeout(1);
constexpr std::chrono::minutes kSlowTimeout(60);
constexpr std::chrono::milliseconds kWaitStep(10);
constexpr std::uint64_t kMaxAnswerBytes = 256 << 20;

// Asynchronous only because Beast's time-outs are.
ErrorCode Exchange(const Address& address, const http::request<http::string_body>& request,
                   http::response_parser<http::string_body>& response, std::chrono::minutes timeout,
                   const std::function<void()>& while_waiting) {
  boost::asio::io_context context;
  ErrorCode result;
  const auto endpoints = boost::asio::ip::tcp::resolver(context).resolve(address.host, address.port, result);
  if (result) return result;
  boost::beast::tcp_stream stream(context);
  boost::beast::flat_buffer buffer;
  const auto await = [&](auto start) {
    if (result) return;
    start([&](const ErrorCode& error, const auto&) { result = error; });
    for (context.restart(); context.run_for(kWaitStep), !context.stopped();) {
      if (while_waiting) while_waiting();
    }
  };
  stream.expires_after(timeout);
  await([&](auto done) { stream.async_connect(endpoints, done); });
  await([&](auto done) { http::async_write(stream, request, done); });
  await([&](auto done) { http::async_read(stream, buffer, response, done); });
  return result;
}

}  // namespace

std::string ClusterClient::PathOf(const std::string& job) {
  CheckJobName(job);
  return "/api/jobs/" + job;
}

std::string ClusterClient::WithCode(proto::Submission submission) {
  AttachCode(submission);
  return submission.SerializeAsString();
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

json::object ClusterClient::Call(const std::string& method, const std::string& path, std::string body,
                                 bool slow) const {
  const Address address = Address::Parse(url_);
  http::request<http::string_body> request(http::string_to_verb(method), path, 11, std::move(body));
  request.set(http::field::host, address.ToString());
  request.set(http::field::authorization, "Bearer " + token_);
  request.prepare_payload();
  http::response_parser<http::string_body> response;
  response.body_limit(kMaxAnswerBytes);
  if (const ErrorCode error = Exchange(address, request, response, slow ? kSlowTimeout : kTimeout, while_waiting_)) {
    throw Unreachable(fmt::format("the coordinator at {} does not answer: {}", url_, error.message()));
  }

  ErrorCode malformed;
  json::value answer = json::parse(response.get().body(), malformed);
  const unsigned status = response.get().result_int();
  const json::value* refusal = answer.is_object() ? answer.as_object().if_contains("error") : nullptr;
  if (status == 200 && answer.is_object()) return std::move(answer.as_object());
  if (refusal == nullptr || !refusal->is_string())
    Throw(Fault::kPermanent, "what answers at {} is not a Weir coordinator", url_);
  const std::string message(refusal->as_string());
  if (status == 404) throw UnknownJob(message);
  if (status == 503) throw Unreachable(message);
  if (status == 401)
    Throw(Fault::kPermanent, "the coordinator at {} has another token; give its own with --token-file or WEIR_TOKEN",
          url_);
  throw Error(status == 400 ? Fault::kInvalid : Fault::kPermanent, message);
}

bool HasEnded(const json::object& status) {
  const json::value& state = status.at("state");
  return state != "PENDING" && state != "RUNNING" && state != "RESTARTING";
}

}  // namespace weir

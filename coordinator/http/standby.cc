#include "coordinator/http/standby.h"

#include "coordinator/monitor/prometheus.h"
#include "runtime/net/http_client.h"
#include "runtime/net/protocol.h"

namespace weir {
namespace {

constexpr int kMostUnderWay = 64;
// So that strangers cannot take all.
constexpr int kMostUnderWayForStrangers = 16;

ApiResponse TryAgain(const std::string& message) {
  ApiResponse refusal = Refusal(503, message);
  refusal.headers["Retry-After"] = "1";
  return refusal;
}

}  // namespace

void Standby::Follow(const std::string& leader_url) {
  leader_ = leader_url;
  ++leaders_seen_;
}

bool Standby::IsTrusted(const ApiRequest& request) const {
  return access_.RightOf(request, control_->WallClock()) != Access::Right::kNone;
}

ApiHandler::Admission Standby::Admit(const ApiRequest& request) const {
  const bool trusted = IsTrusted(request);
  if (!trusted && (request.path == "/metrics" || request.path.starts_with("/api"))) return {Access::Unknown()};
  return {.trusted = trusted};
}

void Standby::Handle(const ApiRequest& request, const Respond& respond) {
  if (request.path == "/healthz") return respond(AllIsWell());
  if (request.path == "/metrics") {
    PrometheusText text;
    text.AddRole(version_, false);
    return respond({.body = text.Finish(), .content_type = PrometheusText::kContentType});
  }
  if (leader_.empty() || request.forwarded)
    return respond(TryAgain("no coordinator leads just now; if that lasts, their logs say why"));
  if (request.path == "/readyz") return respond(AllIsWell());
  // Anything else could make another host of the leader's URL.
  if (!request.path.starts_with('/')) return respond(Refusal(400, "a request's target must start with /"));
  if (under_way_ >= (IsTrusted(request) ? kMostUnderWay : kMostUnderWayForStrangers))
    return respond(TryAgain(fmt::format("{} requests are being passed to the leader", under_way_)));
  ++under_way_;
  // The connection is let go on the control thread alone, so `respond` is moved along.
  control_->RunAside(Lane::kBlocking, [this, request, respond = Respond(respond), leader = leader_,
                                       seen = leaders_seen_.load()]() mutable {
    control_->Post([this, response = Forward(request, leader, seen), respond = std::move(respond)] {
      --under_way_;
      respond(response);
    });
  });
}

ApiResponse Standby::Forward(const ApiRequest& request, const std::string& leader, std::uint64_t leaders_seen) const
    try {
  HttpResponse answer = Send({.method = request.method,
                              .url = leader + request.path + (request.query.empty() ? "" : "?") + request.query,
                              .headers = {{"authorization", request.authorization},
                                          {"cookie", request.cookies},
                                          {"content-type", request.content_type},
                                          {kProtocolHeader, request.protocol},
                                          {kForwardedHeader, "1"}},
                              .body = request.body,
                              .timeout = std::chrono::hours(1),
                              .ca_file = ca_file_,
                              .connect_timeout = std::chrono::seconds(2),
                              .direct = true,
                              .while_waiting = [&] {
                                if (leaders_seen_ != leaders_seen) throw Error(Fault::kOutage, "it no longer leads");
                              }});
  ApiResponse response{static_cast<unsigned>(answer.status), std::move(answer.body), answer.headers["content-type"]};
  for (const char* name :
       {"allow", "cache-control", "content-security-policy", "location", "retry-after", "set-cookie"}) {
    if (answer.headers.contains(name)) response.headers[name] = answer.headers[name];
  }
  return response;
} catch (const NotSent& error) {
  return TryAgain(fmt::format("the leader does not answer: {}", error.what()));
} catch (const std::exception& error) {
  return Refusal(502, fmt::format("the leader at {} does not answer: {}", leader, error.what()));
}

}  // namespace weir

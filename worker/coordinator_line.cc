#include "worker/coordinator_line.h"

#include <algorithm>

#include "runtime/base/log.h"
#include "runtime/net/heartbeat.h"

namespace weir {
namespace {

constexpr Duration kFirstRetry(10 * kMillisecond);
constexpr int kMostDoublings = 7;
// A standby may come to lead at any moment.
constexpr int kMostDoublingsOfSeveral = 5;

}  // namespace

CoordinatorLine::CoordinatorLine(const std::vector<std::string>& addresses, std::shared_ptr<Executor> control,
                                 Network& network, Events events)
    : scope_(std::move(control), [](const Error& error) { LogWarning("{}", error.what()); }),
      network_(network),
      events_(std::move(events)) {
  for (const std::string& address : addresses) calls_.push_back({address});
  for (Call& call : calls_) Dial(call);
  Beat();
}

CoordinatorLine::~CoordinatorLine() { std::ranges::for_each(calls_, HangUp); }

void CoordinatorLine::HangUp(Call& call) {
  if (call.link) std::exchange(call.link, nullptr)->Close();
}

void CoordinatorLine::Dial(Call& call) {
  if (joined() || call.link) return;
  proto::ToCoordinator message;
  *message.mutable_join() = events_.introduce();
  call.incarnation = message.join().incarnation();
  call.silent_beats = 0;
  call.link = network_.Connect(call.address,
                               {[this, &call](const std::string& header, std::string_view) { Hear(call, header); },
                                [this, &call](const std::string& reason) { Fail(call, reason); }});
  call.link->Send(message.SerializeAsString(), {});
}

void CoordinatorLine::Hear(Call& call, const std::string& header) {
  proto::ToWorker message;
  if (!message.ParseFromString(header)) return Fail(call, "it sent a damaged message");
  call.silent_beats = 0;
  if (!joined()) {
    leader_ = &call;
    LogInfo("joined the coordinator at {}", call.address);
    for (Call& each : calls_) {
      each.failures = 0;
      each.last_reason.clear();
      if (&each != leader_) HangUp(each);
    }
  }
  events_.heard(message);
}

void CoordinatorLine::Fail(Call& call, const std::string& reason) {
  if (std::exchange(call.last_reason, reason) != reason)
    LogWarning("no link to the coordinator at {}: {}; trying again until there is", call.address, reason);
  HangUp(call);
  const bool was_joined = std::exchange(leader_, nullptr) != nullptr;
  // While a call is open, its coordinator may have told other workers to call this one.
  if (std::ranges::none_of(calls_, [](const Call& each) { return each.link != nullptr; })) events_.lost();
  for (Call& each : calls_) {
    if (was_joined || &each == &call) scope_.After(kFirstRetry * (1 << each.failures), [this, &each] { Dial(each); });
  }
  call.failures = std::min(call.failures + 1, calls_.size() > 1 ? kMostDoublingsOfSeveral : kMostDoublings);
}

void CoordinatorLine::Beat() {
  scope_.After(kHeartbeatInterval, [this] { Beat(); });
  const int patience = calls_.size() > 1 ? kBeatsUntilLeaderIsLost : kBeatsUntilCoordinatorIsLost;
  proto::ToCoordinator message;
  message.mutable_heartbeat()->set_resident_bytes(events_.resident_bytes());
  for (Call& call : calls_) {
    if (!call.link) continue;
    ++call.silent_beats > patience
        ? Fail(call, fmt::format("it has been silent for {} s", patience * kHeartbeatInterval.count() / kSecond))
        : call.link->Send(message.SerializeAsString(), {});
  }
}

}  // namespace weir

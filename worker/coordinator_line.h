#pragma once

#include "runtime/exec/scope.h"
#include "runtime/net/link.h"
#include "runtime/proto/messages.pb.h"

namespace weir {

/// A worker's link to the coordinator that leads. It calls all that it knows, again and again, and keeps the first
/// that speaks: a standby only hangs up. For the control executor.
class CoordinatorLine {
 public:
  /// These must not throw.
  struct Events {
    /// Each call is made under a new incarnation.
    std::function<proto::WorkerInfo()> introduce;
    std::function<void(const proto::ToWorker&)> heard;
    /// No coordinator knows this worker now.
    Action lost;
    std::function<std::int64_t()> resident_bytes;
  };

  CoordinatorLine(const std::vector<std::string>& addresses, std::shared_ptr<Executor> control, Network& network,
                  Events events);
  ~CoordinatorLine();

  bool joined() const { return leader_ != nullptr; }
  /// These three are for while it is joined.
  const std::shared_ptr<Link>& link() const { return leader_->link; }
  const std::string& incarnation() const { return leader_->incarnation; }
  void Drop(const std::string& reason) { Fail(*leader_, reason); }

 private:
  struct Call {
    std::string address;
    std::shared_ptr<Link> link;
    std::string incarnation;
    int silent_beats = 0;
    int failures = 0;
    /// What has been logged of it.
    std::string last_reason;
  };

  void Dial(Call& call);
  void Hear(Call& call, const std::string& header);
  void Fail(Call& call, const std::string& reason);
  void Beat();
  static void HangUp(Call& call);

  Scope scope_;
  Network& network_;
  Events events_;
  std::vector<Call> calls_;
  Call* leader_ = nullptr;
};

}  // namespace weir

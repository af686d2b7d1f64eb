#pragma once

#include <map>

#include "operators/sink/committer.h"
#include "runtime/proto/checkpoint.pb.h"

namespace weir {

/// The committers of all of a plan's sinks. Calls block.
class SinkSet {
 public:
  SinkSet(const proto::Plan& plan, const SinkRun& run);

  bool empty() const { return committers_.empty(); }

  void CheckFree() const;
  void Claim() const;
  void Discard() const;
  bool AllClaimed() const;

  /// Throws an invalid-input error if a target that `earlier` wrote to, and this set does too, is no longer the run's.
  void CheckKept(const SinkSet& earlier) const;

  void Commit(const proto::Checkpoint& checkpoint) const;
  void Recover(const proto::Checkpoint& checkpoint) const;

 private:
  std::map<std::string, std::unique_ptr<Committer>> committers_;
};

}  // namespace weir

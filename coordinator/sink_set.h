#pragma once

#include <map>
#include <set>

#include "operators/sink/committer.h"
#include "runtime/proto/checkpoint.pb.h"

namespace weir {

/// The committers of all of a plan's sinks. Calls block.
class SinkSet {
 public:
  SinkSet(const proto::Plan& plan, const SinkRun& run);

  bool empty() const { return committers_.empty(); }
  /// This one does not block.
  std::set<std::string> Targets() const;

  void CheckFree() const;
  void Claim() const;
  void Discard() const;
  bool AllClaimed() const;

  /// Throws an invalid-input error if a target that `earlier` wrote to, and this set does too, is no longer the run's.
  void CheckKept(const SinkSet& earlier) const;

  /// Throws an invalid-input error if a target holds output that `savepoint` does not stand for.
  void CheckNothingAfter(const proto::Checkpoint& savepoint) const;

  /// Throws a permanent error if this run has published a checkpoint later than `latest`, which is then lost.
  void CheckNotAheadOf(std::uint64_t latest) const;

  /// The greatest epoch in which any run has published to a target.
  std::uint64_t LastEpoch() const;

  /// Leaves out the sinks whose targets `other` does not have.
  void KeepThoseOf(const SinkSet& other);

  void Commit(const proto::Checkpoint& checkpoint, const std::string& shared_dir) const;
  void Recover(const proto::Checkpoint& checkpoint, const std::string& shared_dir) const;

  /// After either: one for each sink whose target has refused rows.
  std::vector<proto::Rejections> RejectionsOf(const proto::Checkpoint& checkpoint, const std::string& shared_dir) const;

 private:
  std::string run_;
  std::map<std::string, std::unique_ptr<Committer>> committers_;
};

}  // namespace weir

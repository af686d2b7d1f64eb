#pragma once

#include <vector>

#include "runtime/proto/checkpoint.pb.h"

namespace weir {

/// Finds a source's splits, for the coordinator. Calls may block, and come one at a time.
class SplitLister {
 public:
  virtual ~SplitLister() = default;

  /// All that are there now. A split has the same id each time.
  virtual std::vector<proto::Split> List() = 0;

  /// Comes first, if the source goes on from a checkpoint.
  virtual void Resume(const std::vector<proto::Split>& /*stored*/) {}

  /// If it follows them: a checkpoint with these splits has completed.
  virtual bool FollowsCheckpoints() const { return false; }
  virtual void Completed(const std::vector<proto::Split>& /*stored*/) {}

  /// Whether to list again and again.
  virtual bool FindsMore() const { return false; }

  /// Whether equal listings mean equal rows.
  virtual bool Repeatable() const { return !FindsMore(); }
};

}  // namespace weir

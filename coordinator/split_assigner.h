#pragma once

#include <set>
#include <string>
#include <vector>

#include "runtime/proto/checkpoint.pb.h"

namespace weir {

/// Shares the splits of one source among its tasks, for one attempt.
class SplitAssigner {
 public:
  /// Ties go to `first_task`, so that several small sources do not all start on one task.
  SplitAssigner(std::size_t tasks, std::size_t first_task) : load_(tasks), reading_(tasks), first_task_(first_task) {}

  /// For each task, its share of those splits that were not seen before. Each goes to the task with the least so far.
  std::vector<std::vector<proto::Split>> Assign(const std::vector<proto::Split>& splits);

  /// The tasks that have rows to read, and at least one.
  std::uint32_t readers() const;
  void SetReading(std::size_t task, bool reading) { reading_[task] = reading; }

 private:
  std::set<std::string> seen_;
  std::vector<std::int64_t> load_;
  std::vector<bool> reading_;
  std::size_t first_task_;
};

}  // namespace weir

#pragma once

#include <atomic>
#include <memory>
#include <optional>

#include "runtime/exec/work_queue.h"
#include "runtime/task/flow_meter.h"
#include "runtime/task/task_meter.h"

namespace weir {

/// The writes of all sinks of one task, which run in order, off its thread. Not thread-safe.
class SinkWrites {
 public:
  /// `wake` is called whenever there is more room.
  SinkWrites(const Scope& scope, const TaskMeter& meter, Action wake);

  /// See WorkQueue.
  void Push(Action work, Action done = nullptr, std::size_t bytes = 0);

  /// The task stops while it is.
  bool Full() const;

  /// The node whose write is under way, by its place in the stage.
  std::optional<std::size_t> Writer() const { return queue_.idle() ? std::nullopt : std::optional(writer_->load()); }

 private:
  const Scope& scope_;
  const TaskMeter& meter_;
  WorkQueue queue_;
  FlowMeter written_;
  std::shared_ptr<std::atomic<std::size_t>> writer_ = std::make_shared<std::atomic<std::size_t>>(0);
};

}  // namespace weir

#pragma once

#include <vector>

#include "runtime/exec/scope.h"

namespace weir {

/// Runs blocking jobs off its owner's thread, one after another. If one throws, the error goes to the scope and no
/// later job runs. The queue has no limit of its own: its owner stops while `bytes()` is too high.
class WorkQueue {
 public:
  /// `on_progress` is called whenever jobs have finished, with the bytes that they held.
  WorkQueue(const Scope& scope, std::function<void(std::size_t)> on_progress)
      : scope_(scope), on_progress_(std::move(on_progress)) {}

  /// `work` must own all that it uses, and may be null. `done` runs on the owner's thread.
  void Push(Action work, Action done = nullptr, std::size_t bytes = 0);

  /// What the unfinished jobs hold.
  std::size_t bytes() const { return bytes_; }
  bool idle() const { return !running_; }

 private:
  void StartWaitingJobs();

  const Scope& scope_;
  std::function<void(std::size_t)> on_progress_;
  std::vector<Action> waiting_work_;
  std::vector<Action> waiting_done_;
  std::size_t bytes_ = 0;
  bool running_ = false;
};

}  // namespace weir

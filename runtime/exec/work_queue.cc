#include "runtime/exec/work_queue.h"

#include <utility>

namespace weir {

void WorkQueue::Push(Action work, Action done, std::size_t bytes) {
  if (work) waiting_work_.push_back(std::move(work));
  waiting_done_.emplace_back([this, bytes, done = std::move(done)] {
    bytes_ -= bytes;
    if (done) scope_.Run(done);
  });
  bytes_ += bytes;
  if (!running_) StartWaitingJobs();
}

void WorkQueue::StartWaitingJobs() {
  running_ = true;
  const bool has_work = !waiting_work_.empty();
  Action finish = [this, bytes = bytes_, callbacks = std::exchange(waiting_done_, {})] {
    for (const Action& callback : callbacks) callback();
    running_ = false;
    if (!waiting_done_.empty()) StartWaitingJobs();
    if (on_progress_) on_progress_(bytes);
  };
  if (!has_work) return scope_.Post(std::move(finish));
  scope_.Offload(
      Lane::kBlocking,
      [jobs = std::exchange(waiting_work_, {})] {
        for (const Action& job : jobs) job();
      },
      std::move(finish));
}

}  // namespace weir

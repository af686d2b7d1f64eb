#pragma once

#include <map>

#include "runtime/net/link.h"
#include "runtime/task/task.h"
#include "runtime/user/code.h"

namespace weir {

/// One attempt's tasks on one worker, and the ways to all its others. Call it on the control thread.
class Deployment {
 public:
  /// `peers` has a link for each of the deployment's workers, and null for this one.
  Deployment(const proto::Attempt& attempt, const proto::Deploy& deploy,
             const std::vector<std::shared_ptr<Link>>& peers, const std::shared_ptr<Link>& coordinator,
             const TaskServices& services, const std::function<std::shared_ptr<Executor>()>& new_executor);
  /// Each task is destroyed on its own executor, after its present turn.
  ~Deployment();

  /// Takes any message of the coordinator's that is for the tasks.
  void Hear(const proto::ToWorker& message);
  void Hear(const proto::ToPeer& message, std::string_view body);

  std::int64_t task_count() const { return std::ssize(tasks_); }

 private:
  class Routes;

  std::shared_ptr<Routes> routes_;
  CodeSet code_;
  std::vector<std::unique_ptr<Task>> tasks_;
};

}  // namespace weir

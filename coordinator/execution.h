#pragma once

#include <map>
#include <optional>
#include <set>

#include "coordinator/job_store.h"
#include "coordinator/monitor/job_history.h"
#include "coordinator/split_assigner.h"
#include "runtime/proto/messages.pb.h"
#include "runtime/task/plan_view.h"
#include "runtime/time/time.h"

namespace weir {

/// One attempt at a job, as the coordinator sees it: where its tasks are, and what they have reported.
/// It does no I/O and reads no clock.
class Execution {
 public:
  using Sender = std::function<void(const std::string& incarnation, const proto::ToWorker&)>;

  /// Sends each worker its tasks.
  Execution(const JobStore::Attempt& attempt, std::uint32_t parallelism, std::vector<proto::WorkerInfo> workers,
            Sender send);
  /// Cancels them.
  ~Execution();

  bool Uses(const std::string& incarnation) const;
  const std::vector<proto::WorkerInfo>& workers() const { return workers_; }
  bool Owns(const proto::ToCoordinator& message) const;

  /// Takes any message of a task but a failure. It starts the tasks once all are ready.
  void Hear(const proto::ToCoordinator& message, Instant now);

  bool started() const { return ready_.size() == task_count_; }
  bool drained() const { return drained_.size() == task_count_; }

  /// Injects a barrier. The checkpoint before it must have been taken, and must have completed.
  void BeginCheckpoint(bool last, bool savepoint);

  /// Makes the sources end where they are. No checkpoint may be under way, or begin until all is drained.
  void Drain();
  bool draining() const { return draining_; }

  /// The checkpoint that was begun, once every task has acknowledged it.
  std::optional<proto::Checkpoint> TakeCheckpoint();

  /// The heads of the stages that have yet to acknowledge.
  std::vector<std::string> Laggards() const;

  void AddSplits(const Listing& listing);

  /// Tells the tasks what they need to know of a checkpoint that has been published.
  void Published(const proto::Checkpoint& checkpoint, const std::vector<proto::Rejections>& rejections);

  /// Whether a task waits for the next checkpoint to begin.
  bool checkpoint_wanted() const { return checkpoint_wanted_; }

  /// As the tasks last reported them.
  proto::Ledger LiveLedger() const;
  const JobActivity& activity() const { return activity_; }
  /// The checkpoint that was last begun, and the tasks' part in it.
  const proto::Checkpoint& last_begun() const { return base_; }
  const CheckpointPhases& phases() const { return phases_; }

  void AskForRows(const proto::SampleRequest& request) const;

 private:
  using TaskKey = std::pair<std::uint32_t, std::uint32_t>;

  std::uint32_t WorkerOf(std::uint32_t task) const { return task % workers_.size(); }
  proto::ToWorker NewMessage() const;
  void Broadcast(const proto::ToWorker& message) const;
  void SendRejections(const std::vector<proto::Rejections>& rejections) const;
  void SendEndedSplits(std::uint32_t stage, const proto::Checkpoint& checkpoint,
                       const std::set<std::string>& awaited) const;
  std::vector<proto::TaskAssignment> AssignStage(std::uint32_t stage, const JobStore::Attempt& attempt);
  void AssignSplits(std::uint32_t stage, const JobStore::Attempt& attempt, std::vector<proto::TaskAssignment>& tasks);
  void UpdateSource(std::uint32_t stage, const std::vector<std::vector<proto::Split>>& shares, bool all_tasks);

  PlanView plan_;
  proto::Attempt id_;
  std::vector<proto::WorkerInfo> workers_;
  Sender send_;
  std::size_t task_count_ = 0;
  std::map<std::uint32_t, SplitAssigner> sources_;  // By stage.

  /// What each checkpoint starts as: the last one's numbers, and the ledger that was restored.
  proto::Checkpoint base_;
  bool draining_ = false;
  bool checkpoint_wanted_ = false;
  std::optional<proto::Checkpoint> pending_;
  std::vector<proto::Rejections> restored_rejections_;
  bool was_drained_;

  std::set<TaskKey> ready_;
  std::set<TaskKey> drained_;
  std::set<TaskKey> acknowledged_;
  CheckpointPhases phases_;
  JobActivity activity_{plan_};
};

}  // namespace weir

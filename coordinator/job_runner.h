#pragma once

#include <optional>

#include "coordinator/execution.h"
#include "runtime/exec/work_queue.h"

namespace weir {

/// What a job needs of the coordinator.
struct JobServices {
  std::shared_ptr<Executor> executor;
  std::shared_ptr<Storage> storage;
  std::string jobs_dir;
  /// Whether the coordinator serves one `weir run`.
  bool standalone = false;
  std::function<std::vector<proto::WorkerInfo>()> workers;
  Execution::Sender send;
};

struct JobStatus {
  StoredJob job;
  /// Why it last restarted.
  std::string last_failure;
  /// It began from a checkpoint of an earlier call, or had finished before this one.
  bool resumed = false;
  bool done_already = false;
  std::uint32_t parallelism = 0;
  /// While it runs.
  std::optional<proto::Ledger> live;
  std::optional<Micros> watermark;
};

constexpr bool HasEnded(proto::JobState state) { return state >= proto::FINISHED; }

/// The life of one job: its attempts, checkpoints, restarts and end. A state machine on the coordinator's executor.
///
/// One checkpoint is under way at a time, and the next begins only when it has been committed. Anything that goes
/// wrong ends the attempt, and the next starts from what the storage holds.
class JobRunner {
 public:
  /// A job that has ended, or one that is about to be opened.
  JobRunner(JobServices services, StoredJob job);

  /// Calls `answer` once it is known whether the job may run, with an error if not.
  void Open(const proto::Submission& submission, const std::function<void(std::optional<Error>)>& answer);

  /// Ends the job after one more checkpoint, with its windows open.
  void Stop();
  void Cancel();

  void Hear(const proto::ToCoordinator& message);
  void WorkerJoined() { Deploy(); }
  void WorkerLost(const proto::WorkerInfo& worker, const std::string& reason);

  proto::JobState state() const { return status_.job.record.state(); }
  JobStatus Status() const;

 private:
  const proto::Plan& plan() const { return status_.job.record.plan(); }

  void BeginAttempt();
  void Deploy();
  void OnStarted();
  void WatchSources();
  void CheckpointIfDue();
  void CheckTimeout(std::uint64_t checkpoint, Instant deadline);
  void Complete(proto::Checkpoint checkpoint);
  void Fail(const Error& error, bool process_died);
  void End(proto::JobState state, const std::string& error);
  void AbandonAttempt();

  /// These run their action only if the attempt has not been abandoned meanwhile.
  void Later(Duration delay, Action action);
  template <typename Work, typename Done>
  void Durably(Work work, Done done);

  JobServices services_;
  JobStatus status_;
  Scope scope_;
  WorkQueue durable_steps_;
  std::shared_ptr<JobStore> store_;

  std::uint64_t generation_ = 0;
  std::optional<JobStore::Attempt> awaiting_workers_;
  std::size_t workers_expected_ = 1;
  std::optional<Execution> execution_;

  bool checkpointing_ = false;
  bool checkpoint_timer_set_ = false;
  bool last_checkpoint_ = false;
  std::uint64_t checkpoints_begun_ = 0;
  Instant next_checkpoint_;
  std::uint32_t failures_in_a_row_ = 0;
  std::uint32_t deaths_in_a_row_ = 0;
  bool stopping_ = false;
  bool ending_ = false;
};

}  // namespace weir

#pragma once

#include <optional>

#include "coordinator/autoscaler.h"
#include "coordinator/execution.h"
#include "coordinator/monitor/job_facts.h"
#include "coordinator/monitor/row_sampling.h"
#include "runtime/base/hash.h"
#include "runtime/base/log.h"
#include "runtime/exec/work_queue.h"

namespace weir {

struct CoordinatorOptions {
  /// Where jobs are stored. The workers must reach it by the same path.
  std::string jobs_dir;
  /// Whether it serves one `weir run`.
  bool standalone = false;
  /// Whether a worker that dies is known to be started again at once, and so is worth waiting for.
  bool supervised = false;
  IdSource new_id = RandomId;
  /// Its term of office, if it was elected.
  std::uint64_t term = 0;
};

/// What a job needs of the coordinator.
struct JobServices {
  std::shared_ptr<Executor> executor;
  std::shared_ptr<Storage> storage;
  CoordinatorOptions options;
  /// Those that take new tasks.
  std::function<std::vector<proto::WorkerInfo>()> workers;
  Execution::Sender send;
};

/// Called once, with an error if what was asked is not done.
using Answer = std::function<void(std::optional<Error>)>;

/// The life of one job: its attempts, checkpoints, restarts and end. A state machine on the coordinator's executor.
///
/// One checkpoint is under way at a time, and the next begins only when it has been committed. Anything that goes
/// wrong ends the attempt, and the next starts from what the storage holds.
class JobRunner {
 public:
  /// A job that has ended, or one that is about to be opened or recovered.
  JobRunner(JobServices services, StoredJob job);

  /// Answers once it is known whether the job may run.
  void Open(const proto::Submission& submission, const Answer& answer);
  /// Goes on with a job that was running when its coordinator died.
  void Recover();

  /// Answers once the change is done. It outlasts restarts of the job, but not the coordinator. One is under way at a
  /// time. A job that has ended can still be asked for a savepoint.
  void Change(JobChange change, const Answer& answer);

  /// Ends the job after one more checkpoint, with its windows open.
  void Stop();
  void Cancel();

  void Hear(const proto::ToCoordinator& message);
  void WorkerJoined() { Deploy(); }
  void WorkerLost(const proto::WorkerInfo& worker, const std::string& reason);
  /// Takes the job off it at a checkpoint, so that no work is done twice.
  void WorkerLeaving(const proto::WorkerInfo& worker);

  proto::JobState state() const { return status_.job.record.state(); }
  const proto::Plan& plan() const { return status_.job.record.plan(); }
  bool Uses(const proto::WorkerInfo& worker) const { return execution_ && execution_->Uses(worker.incarnation()); }

  // These are in job_runner_reports.cc.
  JobStatus Status() const;
  JobFacts Facts() const;
  const JobHistory& history() const { return history_; }
  /// Asks the tasks for the latest rows on a node's output, and answers within a second. Throws if it cannot ask.
  void Sample(const std::string& output, RowSampling::Done done);

 private:
  struct PendingChange {
    enum class Phase {
      kChecking,
      kWanted,   ///< The next checkpoint to begin is for it.
      kApplied,  ///< The savepoint is being copied, or the new plan started.
    };

    JobChange what;
    Answer answer;
    Phase phase = Phase::kChecking;
  };

  /// The checkpoint that is under way, up to its commit.
  struct Round {
    Instant begun;
    bool last = false;
    bool for_change = false;
    std::uint64_t number = 0;
    /// It is the last only of these tasks, and others will go on from it.
    bool moves = false;
    /// Once the tasks have done their part, and once the checkpoint exists.
    std::optional<Instant> acknowledged;
    std::optional<Instant> stored;
    CheckpointPhases phases;
  };

  bool Running() const { return execution_ && execution_->started(); }
  bool OnTrial() const { return status_.job.record.has_before_upgrade(); }
  /// The tasks have given their last checkpoint, which is being stored.
  bool Concluding() const { return round_ && !execution_; }

  void BeginAttempt();
  void OnAttemptStored(JobStore::Attempt attempt);
  std::uint32_t DefaultParallelism() const;
  void Deploy();
  void OnStarted();
  void WatchSources();
  void CheckpointIfDue();
  void CheckTimeout(std::uint64_t checkpoint, Instant deadline);
  void Complete(proto::Checkpoint checkpoint);
  void OnCommitted(std::shared_ptr<const proto::Checkpoint> checkpoint,
                   const std::vector<proto::Rejections>& rejections);
  bool WouldStrand(const std::vector<proto::Rejections>& rejections) const;
  void Fail(const Error& error, bool process_died);
  /// In words, how long such failures are retried, if they have gone on for longer.
  std::optional<std::string> SpentPatience(const Error& error, bool process_died, std::uint32_t in_a_row) const;
  void End(proto::JobState state, const std::string& error);
  void AbandonAttempt();

  // These are in job_runner_changes.cc.
  const JobChange* WantedChange() const;
  void PursueChange();
  void GiveUpChangeIfStuck(const std::weak_ptr<PendingChange>& change);
  void Replan();
  void WriteSavepoint(const Action& before_answering);
  void EndTrialIfOver();
  void EndChange(proto::JobState state, const Action& show_end);
  void AnswerChange(std::optional<Error> error);

  // These are in job_runner_placement.cc.
  void Move(const std::string& reason);
  void FinishMove();
  void WatchPlacement();

  // These are in job_runner_reports.cc.
  const JobActivity* LiveActivity() const { return Running() ? &execution_->activity() : nullptr; }
  void KeepHistory();
  /// `completed` is null if it has failed.
  void RecordCheckpoint(const Round& round, const proto::Checkpoint* completed);

  /// Takes a durable step after all earlier ones. `done` gets what it threw.
  void TakeStep(std::function<void(JobStore&)> step, Answer done);

  /// These run their action only if the attempt has not been abandoned meanwhile. A step that throws fails it.
  void Later(Duration delay, Action action);
  template <typename Work, typename Done>
  void Durably(Work work, Done done);

  JobServices services_;
  JobStatus status_;
  JobLog log_;
  JobFolder folder_;
  Scope scope_;
  WorkQueue durable_steps_;
  std::shared_ptr<JobStore> store_;

  std::uint64_t generation_ = 0;
  std::optional<JobStore::Attempt> awaiting_workers_;
  std::size_t workers_expected_ = 1;
  bool has_deployed_ = false;
  std::optional<Execution> execution_;
  std::optional<Instant> interrupted_at_;

  std::optional<Round> round_;
  bool checkpoint_timer_set_ = false;
  std::uint64_t checkpoints_begun_ = 0;
  Instant next_checkpoint_;
  std::uint32_t failures_in_a_row_ = 0;
  std::uint32_t deaths_in_a_row_ = 0;
  std::uint32_t outages_in_a_row_ = 0;
  std::uint32_t extra_rounds_ = 0;
  bool stopping_ = false;
  bool ending_ = false;

  std::shared_ptr<PendingChange> change_;
  std::optional<std::string> upgrade_failure_;

  bool moving_ = false;
  int readings_with_spare_workers_ = 0;
  Autoscaler autoscaler_;

  JobHistory history_;
  RowSampling sampling_;
};

}  // namespace weir

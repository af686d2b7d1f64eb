#pragma once

#include "coordinator/code_folder.h"
#include "coordinator/job_change.h"
#include "coordinator/job_opening.h"
#include "runtime/exec/executor.h"

namespace weir {

/// Every durable step of one job, and the order in which they are taken. Calls block, and come one at a time.
///
/// If a step that needs the job comes before Open, the job is recovered as it is stored.
class JobStore {
 public:
  JobStore(JobFolder folder, bool standalone) : folder_(std::move(folder)), standalone_(standalone) {}

  /// See OpenJob. It keeps the job's lock, unless it throws or the job has ended.
  StoredJob Open(const proto::Submission& submission, const std::string& new_run);

  /// What the coordinator knows as an attempt begins.
  struct Circumstances {
    std::uint64_t restarts = 0;
    std::uint32_t workers = 0;
    /// For a job that has none yet, and sets none.
    std::uint32_t parallelism = 0;
    /// If set, an upgrade that has yet to complete a checkpoint is undone.
    std::optional<std::string> upgrade_failure;
    /// The last attempt ended in an outage, so no state is restored before the services answer.
    bool after_outage = false;
  };

  struct Attempt {
    /// Its checkpoint is as the plan starts from it.
    StoredJob job;
    std::string shared_dir;
    /// What was found, for the sources that the checkpoint does not have or that find more.
    Listing splits;
    std::vector<proto::Rejections> rejections;
    CodeSet code;
  };

  /// Settles what the last attempt left, publishes its last checkpoint, and stores a new epoch.
  Attempt BeginAttempt(const Circumstances& circumstances);

  Listing ListWatched() const { return sources_.ListWatched(); }

  /// Stores a checkpoint, and only then publishes its output. Returns the rows that were refused.
  std::vector<proto::Rejections> Complete(std::shared_ptr<const proto::Checkpoint> checkpoint,
                                          const Action& when_stored);

  /// While the job still runs: throws if the change is bound to fail.
  void Check(const JobChange& change);

  /// Between two attempts: upgrades or rescales the job, as the next BeginAttempt will store. If it throws, the job
  /// is as it was.
  void Replan(const JobChange& change);

  /// Copies the latest checkpoint. The job may have ended.
  void WriteSavepoint(const std::string& path) const;

  /// Publishes and sweeps, stores the end as far as it can, and lets go of the lock. Returns the last checkpoint.
  std::shared_ptr<const proto::Checkpoint> End(proto::JobState state, const std::string& error);

 private:
  void RecoverIfClosed();
  void Settle();
  void Seal();
  void GoBack(const std::string& reason);
  void Save();

  JobFolder folder_;
  CodeFolder code_{folder_};
  bool standalone_;
  std::shared_ptr<void> lock_;
  StoredJob job_;
  SourceSet sources_;
  // The present attempt's, which keep their connections.
  std::optional<SinkSet> sinks_;
  std::vector<proto::Rejections> rejections_;
};

}  // namespace weir

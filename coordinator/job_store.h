#pragma once

#include <map>

#include "coordinator/checkpoint_folder.h"
#include "coordinator/job_record.pb.h"
#include "coordinator/sink_set.h"
#include "operators/source/split_lister.h"
#include "runtime/proto/submission.pb.h"

namespace weir {

/// The splits of each source, by its name.
using Listing = std::map<std::string, std::vector<proto::Split>>;

/// A job as it is stored.
struct StoredJob {
  proto::JobRecord record;
  /// Null if there is none.
  std::shared_ptr<const proto::Checkpoint> checkpoint;
};

/// Every durable step of one job, and the order in which they are taken. Calls block, and come one at a time.
class JobStore {
 public:
  JobStore(std::shared_ptr<Storage> storage, const std::string& jobs_dir, const std::string& name);

  /// All jobs under `jobs_dir`. One that cannot be read is there as failed.
  static std::vector<StoredJob> ReadAll(const std::shared_ptr<Storage>& storage, const std::string& jobs_dir);

  /// Takes the job's lock, and decides whether it resumes or starts from nothing. Throws an invalid-input error if
  /// it can do neither. If it has finished with the same plan and input already, the record says FINISHED.
  StoredJob Open(const proto::Submission& submission, bool standalone);

  /// After Open has thrown.
  void Unlock() { lock_.reset(); }

  struct Attempt {
    StoredJob job;
    std::string shared_dir;
    /// What was found, for the sources that the checkpoint does not have or that find more.
    Listing splits;
  };

  /// Settles what the last attempt left, publishes its last checkpoint, and stores a new epoch.
  Attempt BeginAttempt(std::uint64_t restarts);

  /// The splits of the sources that find more.
  Listing ListWatched();

  /// Stores a checkpoint, and only then publishes its output.
  void Complete(const proto::Checkpoint& checkpoint);

  /// Publishes and sweeps, stores the end as far as it can, and lets go of the lock. Returns the last checkpoint.
  std::shared_ptr<const proto::Checkpoint> End(proto::JobState state, const std::string& error);

 private:
  StoredJob Read() const;
  CheckpointFolder CheckpointsOf(const proto::JobRecord& record) const;
  SinkSet SinksOf(const proto::Plan& plan, const std::string& run) const { return {plan, {name_, run, storage_}}; }
  void Save() const;

  std::uint64_t ListInputs(const proto::Plan& plan, const proto::Checkpoint* resumed);
  bool IsDoneAlready(const StoredJob& earlier, const proto::Plan& plan, std::uint64_t inputs) const;
  void Resume(const StoredJob& earlier, const proto::Plan& plan);
  void StartRun(const proto::Plan& plan, bool fresh, std::uint64_t inputs);
  void RemoveState();
  std::shared_ptr<const proto::Checkpoint> Settle();

  std::shared_ptr<Storage> storage_;
  std::string name_;
  std::string dir_;
  std::shared_ptr<void> lock_;
  proto::JobRecord record_;
  Listing fixed_splits_;
  std::map<std::string, std::unique_ptr<SplitLister>> watchers_;
};

}  // namespace weir

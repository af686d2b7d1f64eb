#pragma once

#include "coordinator/checkpoint_folder.h"
#include "coordinator/record_file.h"
#include "coordinator/sink_set.h"

namespace weir {

constexpr bool HasEnded(proto::JobState state) { return state >= proto::FINISHED; }

/// A job as it is stored.
struct StoredJob {
  proto::JobRecord record;
  /// Null if there is none.
  std::shared_ptr<const proto::Checkpoint> checkpoint;

  std::uint64_t checkpoint_id() const { return checkpoint ? checkpoint->id() : 0; }

  /// Lets go of what the record holds only until there is a newer checkpoint, if there is one.
  void ForgetOutdated();

  /// The checkpoint as the record's plan starts from it.
  std::shared_ptr<const proto::Checkpoint> StartingPoint() const;
};

/// Where one job's record, lock and checkpoints are. Calls block.
class JobFolder {
 public:
  /// `term` is that of an elected coordinator.
  JobFolder(std::shared_ptr<Storage> storage, const std::string& jobs_dir, const std::string& name,
            std::uint64_t term = 0)
      : storage_(std::move(storage)), name_(name), path_(jobs_dir + "/" + name), term_(term) {}

  /// All jobs under `jobs_dir`. One that is damaged is there as failed.
  static std::vector<StoredJob> ReadAll(const std::shared_ptr<Storage>& storage, const std::string& jobs_dir);

  const std::shared_ptr<Storage>& storage() const { return storage_; }
  const std::string& name() const { return name_; }
  const std::string& path() const { return path_; }

  /// Holds the job while the result lives. Throws if another process does.
  std::shared_ptr<void> Lock() const;

  /// The record has no plan if there is none.
  StoredJob Read() const;
  void Save(const proto::JobRecord& record) const { Record().Write(record); }

  /// Whether a checkpoint can still arrive after its write was given up: a deposed leader's, or one on its way to S3.
  bool WritesMayLandLate(const proto::JobRecord& record) const {
    return term_ > 0 || IsS3Path(CheckpointsOf(record).path());
  }

  /// A place for the checkpoints of a new run, for its record.
  std::string NewCheckpointDir(const proto::Plan& plan, const std::string& run) const;
  /// Those of attempts that are over count only as far as the record knows them. This one does not block.
  CheckpointFolder CheckpointsOf(const proto::JobRecord& record) const;
  SinkSet SinksOf(const proto::Plan& plan, const std::string& run) const { return {plan, {name_, run, storage_}}; }

  /// Throws a permanent error if the job has had a later checkpoint than the one that was found.
  void CheckNoneIsLost(const StoredJob& job) const;

  /// Does `replace`, which must save or remove the record, and then removes all checkpoints but those of `successor`.
  void ReplaceRun(const proto::JobRecord& successor, const std::function<void()>& replace) const;
  void RemoveRecord() const { Record().Remove(); }

 private:
  RecordFile Record() const { return {*storage_, path_, term_}; }

  std::shared_ptr<Storage> storage_;
  std::string name_;
  std::string path_;
  std::uint64_t term_;
};

}  // namespace weir

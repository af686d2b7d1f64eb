#include "coordinator/job_store.h"

#include <algorithm>

#include "coordinator/autoscaler.h"
#include "coordinator/refused_rows.h"
#include "coordinator/savepoint.h"
#include "coordinator/state_fit.h"
#include "operators/connections.h"
#include "runtime/base/log.h"

namespace weir {

StoredJob JobStore::Open(const proto::Submission& submission, const std::string& new_run) {
  std::shared_ptr<void> lock = folder_.Lock();
  code_.Open(RegisterAll(submission.code()));
  OpenedJob opened = OpenJob(folder_, submission, new_run, standalone_);
  job_ = std::move(opened.stored);
  sources_ = std::move(opened.sources);
  HasEnded(job_.record.state()) ? code_.Close() : void(lock_ = std::move(lock));
  return job_;
}

void JobStore::RecoverIfClosed() {
  if (lock_) return;
  proto::Submission submission;
  submission.set_start(proto::Submission::RECOVER);
  Open(submission, "");
  if (!lock_) Throw(Fault::kPermanent, "another process has run the job {} to its end", folder_.name());
}

JobStore::Attempt JobStore::BeginAttempt(const Circumstances& circumstances) {
  RecoverIfClosed();
  if (circumstances.after_outage && !circumstances.upgrade_failure)
    TryConnections(job_.record.plan(), [&](const proto::Node& source) { return HasRead(job_, source, {}); });
  Settle();
  proto::JobRecord& record = job_.record;
  if (circumstances.upgrade_failure && record.has_before_upgrade()) GoBack(*circumstances.upgrade_failure);
  record.set_epoch(std::max<std::uint64_t>(record.epoch(), EpochOf(job_.checkpoint_id())) + 1);
  record.clear_sealed();
  record.set_restarts(circumstances.restarts);
  record.set_workers(circumstances.workers);
  if (record.plan().parallelism() > 0) record.set_parallelism(record.plan().parallelism());
  if (record.parallelism() == 0) record.set_parallelism(circumstances.parallelism);
  if (const proto::ScalingPolicy& bounds = record.plan().scaling(); record.plan().has_scaling())
    record.set_parallelism(std::clamp(record.parallelism(), bounds.least(), bounds.most()));
  Save();
  code_.Sweep(job_);
  CodeSet code;
  for (const std::string& hash : record.plan().code()) code.push_back(Code::Find(hash));
  sinks_ = folder_.SinksOf(record.plan(), record.run());
  rejections_ = RowsToTakeBack(job_, std::move(rejections_));
  return {{record, job_.StartingPoint()},
          folder_.CheckpointsOf(record).shared_dir(),
          sources_.ListAll(),
          rejections_,
          code};
}

// Only the storage knows whether a write that failed has made a checkpoint.
void JobStore::Settle() {
  sinks_.reset();
  rejections_.clear();
  const proto::JobRecord& record = job_.record;
  job_.checkpoint = folder_.CheckpointsOf(record).Latest();
  folder_.CheckNoneIsLost(job_);
  job_.ForgetOutdated();
  if (!record.sealed() && folder_.WritesMayLandLate(record)) Seal();
  const CheckpointFolder checkpoints = folder_.CheckpointsOf(record);
  if (job_.checkpoint) {
    const SinkSet sinks = folder_.SinksOf(job_.checkpoint->plan(), record.run());
    sinks.Recover(*job_.checkpoint, checkpoints.shared_dir());
    rejections_ = sinks.RejectionsOf(*job_.checkpoint, checkpoints.shared_dir());
  }
  folder_.SinksOf(record.plan(), record.run()).Recover({}, checkpoints.shared_dir());
  checkpoints.Sweep(record.plan().checkpoint().keep());
}

// The output that follows the latest checkpoint is about to be dropped, so one that arrives later must not count.
void JobStore::Seal() {
  proto::JobRecord sealed = job_.record;
  sealed.set_least_checkpoint(job_.checkpoint_id());
  sealed.set_sealed(true);
  folder_.Save(sealed);
  job_.record = std::move(sealed);
}

// The upgraded job has stored and published nothing, so the record is all that there is to undo.
void JobStore::GoBack(const std::string& reason) {
  StoredJob earlier{job_.record.before_upgrade(), job_.checkpoint};
  earlier.record.set_epoch(job_.record.epoch());
  earlier.record.set_upgrade_failure(reason);
  sources_ = SourceSet(earlier.record.plan(), earlier.StartingPoint().get());
  job_ = std::move(earlier);
}

void JobStore::Save() {
  job_.record.set_least_checkpoint(std::max(job_.record.least_checkpoint(), job_.checkpoint_id()));
  folder_.Save(job_.record);
}

std::vector<proto::Rejections> JobStore::Complete(std::shared_ptr<const proto::Checkpoint> checkpoint,
                                                  const Action& when_stored) {
  const CheckpointFolder checkpoints = folder_.CheckpointsOf(job_.record);
  checkpoints.Write(*checkpoint);
  when_stored();
  job_.checkpoint = std::move(checkpoint);
  job_.record.set_least_checkpoint(job_.checkpoint_id());
  job_.ForgetOutdated();
  sinks_->Commit(*job_.checkpoint, checkpoints.shared_dir());
  sources_.Completed(*job_.checkpoint);
  checkpoints.Sweep(job_.record.plan().checkpoint().keep(), true);
  return sinks_->RejectionsOf(*job_.checkpoint, checkpoints.shared_dir());
}

void JobStore::Check(const JobChange& change) {
  if (!change.savepoint.empty()) Savepoint::CheckRoomAt(*folder_.storage(), change.savepoint);
  if (!change.plan) return CheckScaling(job_.record.plan(), change.parallelism);
  CheckConnections(*change.plan, [&](const proto::Node& source) { return HasRead(job_, source, change.drop_state); });
  RecoverIfClosed();
  // The checkpoint that is to come, as far as it is known.
  auto next = std::make_shared<proto::Checkpoint>();
  *next->mutable_plan() = job_.record.plan();
  CheckStateFits(*next, *change.plan, change.drop_state);
  Replanned(folder_, {job_.record, next}, *change.plan, change.drop_state);
}

void JobStore::Replan(const JobChange& change) {
  RecoverIfClosed();
  Settle();
  if (!change.plan) return job_.record.mutable_plan()->set_parallelism(change.parallelism);
  code_.Open(change.code);
  OpenedJob upgraded = Replanned(folder_, job_, *change.plan, change.drop_state);
  if (job_.checkpoint) CheckStateFits(*upgraded.stored.StartingPoint(), *change.plan, {});
  folder_.SinksOf(*change.plan, job_.record.run()).Claim();
  *upgraded.stored.record.mutable_before_upgrade() = job_.record;
  job_ = std::move(upgraded.stored);
  sources_ = std::move(upgraded.sources);
}

void JobStore::WriteSavepoint(const std::string& path) const {
  Savepoint::CheckRoomAt(*folder_.storage(), path);
  if (!folder_.Read().checkpoint) Throw(Fault::kPermanent, "the job {} has no checkpoint", folder_.name());
  Savepoint(folder_.storage(), folder_.path()).CopyTo(path);
}

std::shared_ptr<const proto::Checkpoint> JobStore::End(proto::JobState state, const std::string& error) {
  // What fails here is done again when the job resumes.
  const auto try_to = [&](const std::function<void()>& step, std::string_view or_else = "") {
    try {
      step();
    } catch (const std::exception& failure) {
      JobLog{folder_.name()}.Warning("while ending: {}{}", failure.what(), or_else);
    }
  };
  try_to([&] { RecoverIfClosed(); });
  if (!lock_) return nullptr;
  try_to([&] { Settle(); });
  job_.record.set_state(state);
  job_.record.set_error(error);
  try_to([&] { Save(); }, "; the end may not be stored, and then the next coordinator resumes the job");
  lock_.reset();
  sources_ = {};
  code_.Close();
  return job_.checkpoint;
}

}  // namespace weir

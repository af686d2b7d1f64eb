#include "coordinator/job_folder.h"

#include "coordinator/state_fit.h"
#include "runtime/base/log.h"
#include "runtime/base/text.h"

namespace weir {
namespace {

constexpr std::string_view kCheckpointsPrefix = "checkpoints-";
constexpr int kReadTries = 3;

// A job that cannot be read counts as failed, so a shared folder's passing error must not decide that.
StoredJob ReadPatiently(const JobFolder& folder) {
  for (int tries = 1;; ++tries) {
    try {
      return folder.Read();
    } catch (const Error& error) {
      if (error.fault() != Fault::kTransient || tries == kReadTries) throw;
    }
  }
}

}  // namespace

void StoredJob::ForgetOutdated() {
  if (record.takeover().checkpoint() >= checkpoint_id()) return;
  record.clear_takeover();
  record.clear_before_upgrade();
}

std::shared_ptr<const proto::Checkpoint> StoredJob::StartingPoint() const {
  if (!checkpoint || record.takeover().checkpoint() != checkpoint->id()) return checkpoint;
  const auto& dropped = record.takeover().drop_state();
  return std::make_shared<proto::Checkpoint>(TakeOver(*checkpoint, record.plan(), {dropped.begin(), dropped.end()}));
}

std::vector<StoredJob> JobFolder::ReadAll(const std::shared_ptr<Storage>& storage, const std::string& jobs_dir) {
  std::vector<StoredJob> jobs;
  for (const std::string& name : storage->List(jobs_dir)) {
    if (name.starts_with('.')) continue;
    StoredJob job;
    try {
      job = ReadPatiently(JobFolder(storage, jobs_dir, name));
    } catch (const Error& error) {
      if (error.fault() == Fault::kOutage) throw;
      job.record.mutable_plan()->set_name(name);
      job.record.set_state(proto::FAILED);
      job.record.set_error(RepairUtf8(error.what()));
    }
    if (job.record.has_plan()) jobs.push_back(std::move(job));
  }
  return jobs;
}

std::shared_ptr<void> JobFolder::Lock() const {
  // The election stands in for it, since a deposed leader that is paused would hold it still.
  if (term_ > 0) return std::make_shared<bool>();
  std::shared_ptr<void> lock = storage_->TryLock(path_ + "/lock");
  if (!lock) Throw(Fault::kPermanent, "the job {} is running already; wait for it, or choose another --name", name_);
  return lock;
}

StoredJob JobFolder::Read() const {
  StoredJob job{Record().Read()};
  if (!job.record.has_plan()) return job;
  job.checkpoint = CheckpointsOf(job.record).Latest();
  job.ForgetOutdated();
  return job;
}

std::string JobFolder::NewCheckpointDir(const proto::Plan& plan, const std::string& run) const {
  return plan.checkpoint().dir().empty() ? std::string(kCheckpointsPrefix) + run
                                         : fmt::format("{}/{}-{}", plan.checkpoint().dir(), name_, run);
}

CheckpointFolder JobFolder::CheckpointsOf(const proto::JobRecord& record) const {
  const std::string& dir = record.checkpoint_dir();
  return {storage_,
          dir.find('/') == std::string::npos ? path_ + "/" + dir : dir,
          {record.least_checkpoint(), FirstCheckpointId(record.epoch() + (record.sealed() ? 1 : 0))}};
}

void JobFolder::CheckNoneIsLost(const StoredJob& job) const {
  if (job.checkpoint_id() < job.record.least_checkpoint()) {
    Throw(Fault::kPermanent, "{}/{} is missing; {}", CheckpointsOf(job.record).path(),
          CheckpointFileName(job.record.least_checkpoint()), kAfterALostCheckpoint);
  }
  SinksOf(job.record.plan(), job.record.run()).CheckNotAheadOf(job.checkpoint_id());
}

void JobFolder::ReplaceRun(const proto::JobRecord& successor, const std::function<void()>& replace) const {
  proto::JobRecord old;
  try {
    old = Record().Read();
  } catch (const Error& error) {
    JobLog{name_}.Warning("removing its earlier state: {}", error.what());
  }
  replace();
  if (!old.checkpoint_dir().empty()) storage_->Remove(CheckpointsOf(old).path());
  // A crash can leave a savepoint's copy that no record ever named.
  for (const std::string& name : storage_->List(path_)) {
    if (name.starts_with(kCheckpointsPrefix) && name != successor.checkpoint_dir())
      storage_->Remove(path_ + "/" + name);
  }
}

}  // namespace weir

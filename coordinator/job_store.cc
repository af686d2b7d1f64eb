#include "coordinator/job_store.h"

#include <algorithm>

#include "operators/registry.h"
#include "runtime/base/hash.h"
#include "runtime/base/log.h"
#include "runtime/storage/sealed_file.h"

namespace weir {
namespace {

using proto::Submission;

const proto::Node* FindNode(const proto::Plan& plan, const std::string& name) {
  const auto found = std::find_if(plan.nodes().begin(), plan.nodes().end(),
                                  [&](const proto::Node& node) { return node.name() == name; });
  return found == plan.nodes().end() ? nullptr : &*found;
}

void CheckStateFits(const proto::Plan& stored, const proto::Plan& plan) {
  const auto refuse = [](const std::string& cause) {
    Throw(Fault::kInvalid, "the job would resume, but {}; undo the change, or add --fresh to start again", cause);
  };
  if (stored.batch() != plan.batch())
    refuse(stored.batch() ? "it was started with --batch" : "it was started without --batch");
  for (const proto::Node& old : stored.nodes()) {
    if (old.state_signature().empty()) continue;
    const proto::Node* node = FindNode(plan, old.name());
    if (node == nullptr) refuse(fmt::format("{} has state, and is no longer in it", old.ledger_name()));
    if (node->state_signature() == old.state_signature()) continue;
    refuse(old.inputs().empty()
               ? fmt::format("{} has read {}, and would now read {}", old.name(), old.state_signature(),
                             node->state_signature())
               : fmt::format("the state of {} is for another key, window or aggregate", old.ledger_name()));
  }
}

// The answer does not depend on how the job is run.
std::string Meaning(proto::Plan plan) {
  plan.clear_parallelism();
  plan.clear_checkpoint();
  plan.clear_restart();
  return plan.SerializeAsString();
}

}  // namespace

JobStore::JobStore(std::shared_ptr<Storage> storage, const std::string& jobs_dir, const std::string& name)
    : storage_(std::move(storage)), name_(name), dir_(jobs_dir + "/" + name) {}

std::vector<StoredJob> JobStore::ReadAll(const std::shared_ptr<Storage>& storage, const std::string& jobs_dir) {
  std::vector<StoredJob> jobs;
  for (const std::string& name : storage->List(jobs_dir)) {
    StoredJob job;
    try {
      job = JobStore(storage, jobs_dir, name).Read();
    } catch (const Error& error) {
      job.record.mutable_plan()->set_name(name);
      job.record.set_state(proto::FAILED);
      job.record.set_error(error.what());
    }
    if (job.record.has_plan()) jobs.push_back(std::move(job));
  }
  return jobs;
}

StoredJob JobStore::Open(const Submission& submission, bool standalone) {
  lock_ = storage_->TryLock(dir_ + "/lock");
  if (!lock_) Throw(Fault::kPermanent, "the job {} is running already; wait for it, or choose another --name", name_);
  const proto::Plan& plan = submission.plan();
  const bool fresh = submission.start() == Submission::FRESH;
  StoredJob earlier = fresh ? StoredJob() : Read();
  const bool finished = earlier.checkpoint && earlier.checkpoint->finished();
  if (earlier.record.has_plan() &&
      (submission.start() == Submission::RECOVER || (submission.start() == Submission::RESUME && !finished))) {
    Resume(earlier, plan);
    if (submission.start() == Submission::RECOVER) record_.set_restarts(record_.restarts() + 1);
  } else {
    const std::uint64_t inputs = ListInputs(plan, nullptr);
    if (earlier.checkpoint) SinksOf(earlier.checkpoint->plan(), earlier.record.run()).Recover(*earlier.checkpoint);
    if (finished && IsDoneAlready(earlier, plan, inputs)) {
      earlier.record.set_state(proto::FINISHED);
      lock_.reset();
      return earlier;
    }
    StartRun(plan, fresh, inputs);
    earlier.checkpoint.reset();
  }
  record_.set_standalone(standalone);
  Save();
  SinksOf(plan, record_.run()).Claim();
  return {record_, earlier.checkpoint};
}

// A source that does not find more keeps the splits that it began with.
std::uint64_t JobStore::ListInputs(const proto::Plan& plan, const proto::Checkpoint* resumed) {
  std::string all;
  bool repeatable = true;
  for (const proto::Node& node : plan.nodes()) {
    if (KindOf(node).make_lister == nullptr) continue;
    std::unique_ptr<SplitLister> lister = KindOf(node).make_lister(node);
    repeatable = repeatable && lister->Repeatable();
    const proto::Node* stored = resumed != nullptr ? FindNode(resumed->plan(), node.name()) : nullptr;
    if (lister->FindsMore()) {
      watchers_[node.name()] = std::move(lister);
    } else if (stored == nullptr || !stored->inputs().empty()) {
      for (const proto::Split& split : fixed_splits_[node.name()] = lister->List()) all += split.SerializeAsString();
    }
  }
  return repeatable ? Hash(all) : 0;
}

// A job that leaves nothing behind, as one that prints, is simply run again.
bool JobStore::IsDoneAlready(const StoredJob& earlier, const proto::Plan& plan, std::uint64_t inputs) const {
  const SinkSet sinks = SinksOf(plan, earlier.record.run());
  return inputs != 0 && inputs == earlier.record.inputs() && Meaning(plan) == Meaning(earlier.record.plan()) &&
         !sinks.empty() && sinks.AllClaimed();
}

void JobStore::Resume(const StoredJob& earlier, const proto::Plan& plan) {
  const SinkSet sinks = SinksOf(plan, earlier.record.run());
  if (earlier.checkpoint) {
    CheckStateFits(earlier.checkpoint->plan(), plan);
    sinks.CheckKept(SinksOf(earlier.checkpoint->plan(), earlier.record.run()));
  }
  sinks.CheckFree();
  const std::uint64_t inputs = ListInputs(plan, earlier.checkpoint.get());
  if (!earlier.checkpoint && plan.checkpoint().dir() != earlier.record.plan().checkpoint().dir())
    return StartRun(plan, false, inputs);
  record_ = earlier.record;
  if (!earlier.checkpoint) record_.set_inputs(inputs);
  *record_.mutable_plan() = plan;
  record_.set_state(proto::PENDING);
  record_.clear_error();
}

void JobStore::StartRun(const proto::Plan& plan, bool fresh, std::uint64_t inputs) {
  record_.set_run(RandomHex(8));
  record_.set_inputs(inputs);
  *record_.mutable_plan() = plan;
  if (!plan.checkpoint().dir().empty())
    record_.set_checkpoint_dir(fmt::format("{}/{}-{}", plan.checkpoint().dir(), name_, record_.run()));
  const SinkSet sinks = SinksOf(plan, record_.run());
  // The state goes before the output, or a crash between the two would resume a job whose output has holes.
  if (!fresh) sinks.CheckFree();
  RemoveState();
  if (fresh) sinks.Discard();
  sinks.CheckFree();
}

void JobStore::RemoveState() {
  proto::JobRecord old;
  try {
    if (storage_->Exists(dir_ + "/job")) ReadSealed(*storage_, dir_ + "/job", old);
  } catch (const Error& error) {
    LogWarning("removing the state of {}: {}", name_, error.what());
  }
  storage_->Remove(dir_ + "/job");
  storage_->Remove(CheckpointsOf(old).path());
  storage_->SyncFolder(dir_);
}

JobStore::Attempt JobStore::BeginAttempt(std::uint64_t restarts) {
  std::shared_ptr<const proto::Checkpoint> checkpoint = Settle();
  record_.set_epoch(record_.epoch() + 1);
  record_.set_restarts(restarts);
  Save();
  Attempt attempt{{record_, std::move(checkpoint)}, CheckpointsOf(record_).shared_dir(), ListWatched()};
  attempt.splits.insert(fixed_splits_.begin(), fixed_splits_.end());
  return attempt;
}

// Only the storage knows whether a write that failed has made a checkpoint.
std::shared_ptr<const proto::Checkpoint> JobStore::Settle() {
  const CheckpointFolder checkpoints = CheckpointsOf(record_);
  std::shared_ptr<const proto::Checkpoint> latest = checkpoints.Latest();
  if (latest) SinksOf(latest->plan(), record_.run()).Recover(*latest);
  SinksOf(record_.plan(), record_.run()).Recover({});
  checkpoints.Sweep(record_.plan().checkpoint().keep());
  return latest;
}

Listing JobStore::ListWatched() {
  Listing listing;
  for (const auto& [source, lister] : watchers_) listing[source] = lister->List();
  return listing;
}

void JobStore::Complete(const proto::Checkpoint& checkpoint) {
  const CheckpointFolder checkpoints = CheckpointsOf(record_);
  checkpoints.Write(checkpoint);
  SinksOf(record_.plan(), record_.run()).Commit(checkpoint);
  checkpoints.Sweep(record_.plan().checkpoint().keep());
}

std::shared_ptr<const proto::Checkpoint> JobStore::End(proto::JobState state, const std::string& error) {
  std::shared_ptr<const proto::Checkpoint> latest;
  record_.set_state(state);
  record_.set_error(error);
  // What fails here is done again when the job resumes.
  for (const std::function<void()>& step :
       std::vector<std::function<void()>>{[&] { latest = Settle(); }, [&] { Save(); }}) {
    try {
      step();
    } catch (const std::exception& failure) {
      LogWarning("ending {}: {}", name_, failure.what());
    }
  }
  lock_.reset();
  return latest;
}

StoredJob JobStore::Read() const {
  StoredJob job;
  if (!storage_->Exists(dir_ + "/job")) return job;
  ReadSealed(*storage_, dir_ + "/job", job.record);
  job.checkpoint = CheckpointsOf(job.record).Latest();
  return job;
}

CheckpointFolder JobStore::CheckpointsOf(const proto::JobRecord& record) const {
  return {storage_, record.checkpoint_dir().empty() ? dir_ + "/checkpoints" : record.checkpoint_dir()};
}

void JobStore::Save() const { WriteSealed(*storage_, dir_ + "/job", record_); }

}  // namespace weir

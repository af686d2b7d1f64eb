#include "coordinator/job_opening.h"

#include <algorithm>

#include "coordinator/savepoint.h"
#include "coordinator/state_fit.h"
#include "operators/connections.h"
#include "operators/registry.h"
#include "runtime/base/log.h"

namespace weir {
namespace {

using proto::Submission;

// The answer does not depend on how the job is run.
std::string Meaning(proto::Plan plan) {
  plan.clear_parallelism();
  plan.clear_checkpoint();
  plan.clear_restart();
  plan.clear_scaling();
  for (proto::Node& node : *plan.mutable_nodes()) {
    node.clear_summary();
    node.clear_grows();
  }
  return plan.SerializeAsString();
}

void SetTakeover(StoredJob& job, const Words& drop_state) {
  job.record.mutable_takeover()->set_checkpoint(job.checkpoint_id());
  job.record.mutable_takeover()->mutable_drop_state()->Assign(drop_state.begin(), drop_state.end());
}

// What would keep the record's plan from going on where the job is.
SourceSet Resumed(const JobFolder& folder, const StoredJob& job) {
  const SinkSet sinks = folder.SinksOf(job.record.plan(), job.record.run());
  if (job.checkpoint) sinks.CheckKept(folder.SinksOf(job.checkpoint->plan(), job.record.run()));
  sinks.CheckFree();
  return {job.record.plan(), job.StartingPoint().get()};
}

class Opening {
 public:
  Opening(const JobFolder& folder, const Submission& submission, std::string new_run, bool standalone)
      : folder_(folder), submission_(submission), new_run_(std::move(new_run)), standalone_(standalone) {}

  OpenedJob Open() const {
    if (submission_.start() == Submission::RECOVER) return Recover();
    CheckConnections(plan_, [&](const proto::Node& source) { return HasRead(Predecessor(), source, drop_state_); });
    if (!submission_.savepoint().empty()) return StartFromSavepoint();
    StoredJob earlier = fresh_ ? StoredJob() : folder_.Read();
    // One that was canceled or killed just after its last checkpoint resumes, and so finishes.
    const bool finished = earlier.checkpoint && earlier.record.state() == proto::FINISHED;
    const bool moves = !earlier.checkpoint && plan_.checkpoint().dir() != earlier.record.plan().checkpoint().dir();
    if (earlier.record.has_plan() && submission_.start() == Submission::RESUME && !finished && !moves)
      return Resume(std::move(earlier));

    SourceSet sources(plan_, nullptr);
    PublishLast(earlier);
    if (!finished || !IsDoneAlready(earlier, sources)) return StartFromNothing(std::move(sources));
    return {earlier};
  }

 private:
  // It has no checkpoint if the job will start from nothing.
  StoredJob Predecessor() const {
    if (!submission_.savepoint().empty())
      return {.checkpoint = std::make_shared<proto::Checkpoint>(
                  Savepoint(folder_.storage(), submission_.savepoint()).checkpoint())};
    const StoredJob earlier = submission_.start() == Submission::RESUME ? folder_.Read() : StoredJob();
    return earlier.record.state() == proto::FINISHED ? StoredJob() : earlier;
  }

  // By the stored plan, which an upgrade may have replaced.
  OpenedJob Recover() const {
    StoredJob job = folder_.Read();
    if (!job.record.has_plan())
      Throw(Fault::kPermanent, "the state of the job in {} was removed while it ran", folder_.path());
    if (HasEnded(job.record.state())) return {job};
    job.record.set_restarts(job.record.restarts() + 1);
    folder_.CheckNoneIsLost(job);
    SourceSet sources = Resumed(folder_, job);
    return Store({std::move(job), std::move(sources)});
  }

  OpenedJob Resume(StoredJob earlier) const {
    folder_.CheckNoneIsLost(earlier);
    if (earlier.checkpoint) {
      try {
        CheckStateFits(*earlier.checkpoint, plan_, drop_state_);
      } catch (const Error& error) {
        Throw(error.fault(), "the job would resume, but {}, or --fresh to start again", error.what());
      }
    }
    earlier.record.clear_takeover();
    OpenedJob job = Replanned(folder_, std::move(earlier), plan_, drop_state_);
    proto::JobRecord& record = job.stored.record;
    record.set_state(proto::PENDING);
    record.clear_error();
    record.clear_parallelism();
    record.clear_workers();
    return Store(std::move(job));
  }

  OpenedJob StartFromNothing(SourceSet sources) const {
    StoredJob job = NewRun();
    job.record.set_inputs(sources.fingerprint());
    if (!fresh_) NewSinks().CheckFree();
    RemoveEarlierRun(job.record);
    return Store({std::move(job), std::move(sources)});
  }

  OpenedJob StartFromSavepoint() const {
    const Savepoint savepoint(folder_.storage(), submission_.savepoint());
    const proto::Checkpoint& saved = savepoint.checkpoint();
    CheckStateFits(saved, plan_, drop_state_);
    StoredJob earlier;
    try {
      earlier = folder_.Read();
    } catch (const Error& error) {
      if (MayPass(error.fault())) throw;
      JobLog{folder_.name()}.Warning("a savepoint replaces state that cannot be read: {}", error.what());
    }
    PublishLast(earlier);
    const SinkSet sinks = NewSinks();
    if (!fresh_ && !submission_.allow_duplicates()) sinks.CheckNothingAfter(saved);

    StoredJob job = NewRun();
    job.checkpoint = std::make_shared<proto::Checkpoint>(saved);
    SetTakeover(job, drop_state_);
    job.record.set_least_checkpoint(saved.id());
    // Epochs go on rising, so that part files sort in the order of writing.
    job.record.set_epoch(std::max({EpochOf(saved.id()), earlier.record.epoch(), sinks.LastEpoch()}));
    SourceSet sources(plan_, job.StartingPoint().get());
    savepoint.CopyTo(folder_.CheckpointsOf(job.record).path());

    // The checkpoint of a run that was killed may not have been published yet.
    SinkSet unpublished(WithPresentCode(saved.plan()), {saved.plan().name(), saved.run(), folder_.storage()});
    unpublished.KeepThoseOf(sinks);
    unpublished.Recover(saved, folder_.CheckpointsOf(job.record).shared_dir());
    if (fresh_) RemoveEarlierRun(job.record);
    // Claimed first: a job that has a checkpoint takes a sink without its claim for one that was emptied.
    sinks.Claim();
    folder_.ReplaceRun(job.record, [&] { folder_.Save(job.record); });
    return {std::move(job), std::move(sources)};
  }

  // A savepoint holds no code, so what a user's sink has prepared is committed by that of the same name in this job.
  proto::Plan WithPresentCode(proto::Plan saved) const {
    for (proto::Node& node : *saved.mutable_nodes()) {
      const proto::Node* present = FindNode(plan_, node.name());
      if (node.kind() == CustomSinkKind().name && present != nullptr && present->kind() == node.kind())
        node.set_settings(present->settings());
    }
    return saved;
  }

  // A job that leaves nothing behind, as one that prints, is simply run again.
  bool IsDoneAlready(const StoredJob& earlier, const SourceSet& sources) const {
    const SinkSet sinks = folder_.SinksOf(plan_, earlier.record.run());
    return sources.fingerprint() != 0 && sources.fingerprint() == earlier.record.inputs() &&
           Meaning(plan_) == Meaning(earlier.record.plan()) && !sinks.empty() && sinks.AllClaimed();
  }

  void PublishLast(const StoredJob& earlier) const {
    if (earlier.checkpoint)
      folder_.SinksOf(earlier.checkpoint->plan(), earlier.record.run())
          .Recover(*earlier.checkpoint, folder_.CheckpointsOf(earlier.record).shared_dir());
  }

  StoredJob NewRun() const {
    StoredJob job;
    *job.record.mutable_plan() = plan_;
    job.record.set_run(new_run_);
    job.record.set_checkpoint_dir(folder_.NewCheckpointDir(plan_, new_run_));
    job.record.set_standalone(standalone_);
    return job;
  }

  SinkSet NewSinks() const { return folder_.SinksOf(plan_, new_run_); }

  // The state goes before the output, or a crash between the two would resume a job whose output has holes.
  void RemoveEarlierRun(const proto::JobRecord& successor) const {
    folder_.ReplaceRun(successor, [&] { folder_.RemoveRecord(); });
    if (fresh_) NewSinks().Discard();
    NewSinks().CheckFree();
  }

  OpenedJob Store(OpenedJob job) const {
    proto::JobRecord& record = job.stored.record;
    record.set_standalone(standalone_);
    folder_.Save(record);
    folder_.SinksOf(record.plan(), record.run()).Claim();
    return job;
  }

  const JobFolder& folder_;
  const Submission& submission_;
  const proto::Plan& plan_ = submission_.plan();
  const Words drop_state_{submission_.drop_state().begin(), submission_.drop_state().end()};
  const bool fresh_ = submission_.start() == Submission::FRESH;
  const std::string new_run_;
  const bool standalone_;
};

}  // namespace

OpenedJob OpenJob(const JobFolder& folder, const Submission& submission, const std::string& new_run, bool standalone) {
  return Opening(folder, submission, new_run, standalone).Open();
}

bool HasRead(const StoredJob& job, const proto::Node& source, const Words& drop_state) {
  if (!job.checkpoint || KindOf(source).make_lister(source)->FindsMore()) return false;
  proto::Plan alone;
  *alone.add_nodes() = source;
  const proto::Checkpoint resumed = TakeOver(*job.StartingPoint(), alone, drop_state);
  return HasStateFor(resumed, source) && std::ranges::all_of(SplitsOf(resumed, source.name()), &proto::Split::ended);
}

OpenedJob Replanned(const JobFolder& folder, StoredJob job, const proto::Plan& plan, const Words& drop_state) {
  const auto& dropped = job.record.takeover().drop_state();
  SetTakeover(job, Words(dropped.begin(), dropped.end()) + drop_state);
  *job.record.mutable_plan() = plan;
  job.record.clear_before_upgrade();
  job.record.clear_upgrade_failure();
  SourceSet sources = Resumed(folder, job);
  if (!job.checkpoint) job.record.set_inputs(sources.fingerprint());
  return {std::move(job), std::move(sources)};
}

}  // namespace weir

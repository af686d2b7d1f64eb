// What a JobRunner tells of its job.

#include "coordinator/job_runner.h"

namespace weir {
namespace {

constexpr Duration kWaitForSample(kSecond);

}  // namespace

JobStatus JobRunner::Status() const {
  JobStatus status = status_;
  if (status.job.checkpoint) status.checkpoint_path = folder_.CheckpointsOf(status.job.record).path();
  if (execution_) {
    status.live = execution_->LiveLedger();
    status.watermark = execution_->activity().Watermark();
    status.lag = execution_->activity().Lag();
    for (const proto::WorkerInfo& worker : execution_->workers()) status.workers.push_back(worker.id());
    std::ranges::sort(status.workers);
  }
  return status;
}

JobFacts JobRunner::Facts() const {
  JobFacts facts{Status(),     history_,          LiveActivity(), {}, !services_.workers().empty(),
                 scope_.Now(), scope_.WallClock()};
  if (round_) {
    using Phase = JobFacts::PendingCheckpoint::Phase;
    facts.pending = {execution_ ? execution_->last_begun().id() : 0, (facts.now - round_->begun).count(),
                     round_->stored         ? Phase::kCommit
                     : round_->acknowledged ? Phase::kMetadata
                                            : Phase::kTasks};
  }
  return facts;
}

void JobRunner::Sample(const std::string& output, RowSampling::Done done) {
  const std::vector<UserGraph::Port> ports = UserGraph(plan()).PortsNamed(output);
  if (!Running()) {
    Throw(Fault::kPermanent, "the job {} is {}, and only one that runs has rows to show", plan().name(),
          state() == proto::RUNNING ? "ending" : proto::JobState_Name(state()));
  }
  const proto::SampleRequest request = sampling_.Begin(execution_->activity().plan(), ports, std::move(done));
  execution_->AskForRows(request);
  scope_.After(kWaitForSample, [this, id = request.id()] { sampling_.Finish(id); });
}

void JobRunner::KeepHistory() {
  scope_.After(JobHistory::kSampleInterval, [this] {
    if (HasEnded(state())) return;
    history_.Sample(scope_.WallClock(), LiveActivity());
    KeepHistory();
  });
}

void JobRunner::RecordCheckpoint(const Round& round, const proto::Checkpoint* completed) {
  const Instant now = scope_.Now();
  const Micros took = (now - round.begun).count();
  JobHistory::Checkpoint record{round.number, scope_.WallClock() - took, took};
  if (completed != nullptr) {
    record.phases = round.phases;
    record.phases->metadata = (round.stored.value_or(now) - *round.acknowledged).count();
    record.phases->commit = (now - round.stored.value_or(now)).count();
    for (const proto::StoreSnapshot& store : completed->stores()) record.bytes += SizeOf(store);
  }
  history_.Add(record);
}

}  // namespace weir

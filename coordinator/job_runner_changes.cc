// How a JobRunner carries out a savepoint, a stop, an upgrade or a rescaling.

#include "coordinator/job_runner.h"

namespace weir {
namespace {

constexpr Duration kWaitForJobToRun(kMinute);

Error NotDone(const std::string& message) { return {Fault::kPermanent, message}; }

}  // namespace

void JobRunner::Change(JobChange change, const Answer& answer) {
  if (HasEnded(state()) && (change.stop || change.replans())) {
    return answer(
        NotDone(fmt::format("the job {} has ended already: it is {}; {}", plan().name(), proto::JobState_Name(state()),
                            change.stop ? R"("weir savepoint" still copies its last checkpoint)"
                                        : R"("weir submit" resumes it, changed or not)")));
  }
  if (change_ || (!HasEnded(state()) && (stopping_ || ending_ || OnTrial())))
    return answer(NotDone(fmt::format(
        "the job {} is being stopped, saved, upgraded or rescaled; try again when that is done", plan().name())));
  change_ = std::make_shared<PendingChange>(PendingChange{change, answer});
  TakeStep([change = std::move(change)](JobStore& store) { store.Check(change); },
           [this](const std::optional<Error>& error) { error ? AnswerChange(error) : PursueChange(); });
}

const JobChange* JobRunner::WantedChange() const {
  return change_ && change_->phase == PendingChange::Phase::kWanted ? &change_->what : nullptr;
}

void JobRunner::PursueChange() {
  change_->phase = PendingChange::Phase::kWanted;
  if (HasEnded(state())) return WriteSavepoint([] {});
  GiveUpChangeIfStuck(change_);
  if (ending_ || Concluding()) return;
  !Running() && change_->what.replans() ? Replan() : CheckpointIfDue();
}

void JobRunner::GiveUpChangeIfStuck(const std::weak_ptr<PendingChange>& change) {
  scope_.After(kWaitForJobToRun, [this, change] {
    if (change.expired() || ending_) return;
    const bool applied = change_->phase == PendingChange::Phase::kApplied;
    if (execution_ || Concluding() || (applied && !change_->what.replans())) return GiveUpChangeIfStuck(change);
    AnswerChange(NotDone(fmt::format("the job {} is not running after a minute{}; see \"weir logs {}\"", plan().name(),
                                     applied ? ", though the change holds once it is" : ", and nothing was done",
                                     plan().name())));
  });
}

void JobRunner::Replan() {
  AbandonAttempt();
  status_.job.record.set_state(proto::RESTARTING);
  change_->phase = PendingChange::Phase::kApplied;
  const JobChange& change = change_->what;
  change.plan ? log_.Info("upgrading") : log_.Info("rescaling to {}", change.parallelism);
  TakeStep([change](JobStore& store) { store.Replan(change); },
           [this, upgrades = change.plan.has_value(),
            unanswered = std::weak_ptr(change_)](const std::optional<Error>& error) {
             if (ending_) return;
             if (error) {
               const Error failure(error->fault(), fmt::format("{}; the job goes on as it was", error->what()));
               unanswered.expired() ? log_.Warning("{}", failure.what()) : AnswerChange(failure);
             }
             // The store has the real one, which the attempt brings back. Until then, a failure must undo it too.
             if (!error && upgrades) status_.job.record.mutable_before_upgrade();
             failures_in_a_row_ = deaths_in_a_row_ = 0;
             BeginAttempt();
           });
}

void JobRunner::WriteSavepoint(const Action& before_answering) {
  change_->phase = PendingChange::Phase::kApplied;
  TakeStep([path = change_->what.savepoint](JobStore& store) { store.WriteSavepoint(path); },
           [this, before_answering](const std::optional<Error>& error) {
             const JobChange& change = change_->what;
             if (!error) log_.Info("wrote the savepoint {}", change.savepoint);
             before_answering();
             if (!error) return AnswerChange(std::nullopt);
             AnswerChange(NotDone(fmt::format(
                 "the savepoint was not written: {}{}", error->what(),
                 change.stop ? R"(; the job has stopped, and "weir savepoint" copies its last checkpoint)" : "")));
           });
}

void JobRunner::EndTrialIfOver() {
  if (!change_ || change_->phase != PendingChange::Phase::kApplied || !change_->what.plan || OnTrial()) return;
  const std::string& failure = status_.job.record.upgrade_failure();
  if (!failure.empty()) return AnswerChange(NotDone("the new job did not start, so the old one goes on: " + failure));
  log_.Info("upgraded");
  AnswerChange(std::nullopt);
}

// A `weir run` ends its cluster once it sees the end, so that is shown only when a savepoint is whole.
void JobRunner::EndChange(proto::JobState state, const Action& show_end) {
  const bool done = state == proto::STOPPED || state == proto::FINISHED;
  if (change_ && done && !change_->what.savepoint.empty()) return WriteSavepoint(show_end);
  show_end();
  if (!change_) return;
  if (done && change_->what.stop) return AnswerChange(std::nullopt);
  AnswerChange(NotDone(fmt::format("the job {} ended first: it is {}{}{}", plan().name(), proto::JobState_Name(state),
                                   status_.job.record.error().empty() ? "" : ", as ", status_.job.record.error())));
}

void JobRunner::AnswerChange(std::optional<Error> error) {
  const Answer answer = std::exchange(change_, nullptr)->answer;
  if (error) log_.Warning("{}", error->what());
  answer(std::move(error));
}

}  // namespace weir

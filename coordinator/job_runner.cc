#include "coordinator/job_runner.h"

#include <algorithm>

#include "coordinator/refused_rows.h"
#include "runtime/base/text.h"
#include "runtime/time/duration.h"

namespace weir {
namespace {

using namespace std::chrono_literals;

// How long a job waits for the workers that it had, before it goes on with those that are there: after the
// coordinator's death, after that of a worker that will be started again, and after any other's.
constexpr Duration kWaitForRejoining = 2s;
constexpr Duration kWaitForSuccessor = 1s;
constexpr Duration kWaitForReconnection = 50ms;

constexpr Duration kListingInterval = 200ms;
constexpr Duration kTimeoutCheckInterval = 1s;
constexpr Duration kFirstBackOff = 100ms;
constexpr Micros kDefaultOutage = kDay;
// An upgraded job runs this long before its first checkpoint, after which there is no going back.
constexpr Duration kTrial = 1s;

// A worker's death is rarely the job's fault, so more of them are forgiven, and at once.
constexpr std::uint32_t kMaxDeathsInARow = 100;
constexpr std::uint32_t kDeathsWithoutBackOff = 20;
constexpr std::uint32_t kMaxDeathsOnTrial = 5;

// A round that passes refused rows on can have some of its own. After this many, they wait in the checkpoint.
constexpr std::uint32_t kMaxExtraRounds = 10;

}  // namespace

JobRunner::JobRunner(JobServices services, StoredJob job)
    : services_(std::move(services)),
      status_{.job = std::move(job)},
      log_{plan().name()},
      folder_(services_.storage, services_.options.jobs_dir, plan().name(), services_.options.term),
      scope_(services_.executor, [this](const Error& error) { Fail(error, false); }),
      durable_steps_(scope_, nullptr),
      store_(std::make_shared<JobStore>(folder_, services_.options.standalone)),
      ending_(HasEnded(state())) {
  KeepHistory();
}

void JobRunner::Later(Duration delay, Action action) {
  scope_.After(delay, [this, generation = generation_, action = std::move(action)] {
    if (generation == generation_) action();
  });
}

void JobRunner::TakeStep(std::function<void(JobStore&)> step, Answer done) {
  auto error = std::make_shared<std::optional<Error>>();
  durable_steps_.Push(
      [error, store = store_, step = std::move(step)] {
        try {
          step(*store);
        } catch (...) {
          *error = Error::From(std::current_exception());
        }
      },
      [error, done = std::move(done)] { done(*error); });
}

template <typename Work, typename Done>
void JobRunner::Durably(Work work, Done done) {
  auto result = std::make_shared<std::invoke_result_t<Work, JobStore&>>();
  TakeStep([result, work = std::move(work)](JobStore& store) { *result = work(store); },
           [this, result, generation = generation_, done = std::move(done)](const std::optional<Error>& error) {
             if (generation == generation_) error ? Fail(*error, false) : done(std::move(*result));
           });
}

void JobRunner::Open(const proto::Submission& submission, const Answer& answer) {
  auto opened = std::make_shared<StoredJob>();
  TakeStep([opened, submission,
            run = services_.options.new_id()](JobStore& store) { *opened = store.Open(submission, run); },
           [this, opened, submission, answer](const std::optional<Error>& error) {
             if (error) return answer(error);
             status_.job = std::move(*opened);
             ending_ = HasEnded(state());
             status_.done_already = ending_ && submission.start() != proto::Submission::RECOVER;
             status_.resumed = status_.job.checkpoint && !ending_;
             workers_expected_ = std::max(status_.job.record.workers(), 1U);
             if (!submission.savepoint().empty()) log_.Info("starting from the savepoint {}", submission.savepoint());
             if (!ending_) BeginAttempt();
             answer(std::nullopt);
           });
}

void JobRunner::Recover() {
  status_.last_failure = "lost the coordinator";
  log_.Warning("{}", status_.last_failure);
  history_.Restarting(scope_.WallClock(), status_.last_failure);
  status_.job.record.set_state(proto::RESTARTING);
  status_.job.record.set_restarts(status_.job.record.restarts() + 1);
  workers_expected_ = std::max(status_.job.record.workers(), 1U);
  BeginAttempt();
}

void JobRunner::Stop() {
  stopping_ = true;
  if (Running()) return CheckpointIfDue();
  if (!Concluding()) End(proto::STOPPED, "");
}

void JobRunner::Cancel() {
  if (!Concluding() || WantedChange() != nullptr || round_->moves) End(proto::CANCELED, "");
}

void JobRunner::BeginAttempt() {
  const JobStore::Circumstances circumstances{
      status_.job.record.restarts(),
      static_cast<std::uint32_t>(std::max(workers_expected_, services_.workers().size())), DefaultParallelism(),
      upgrade_failure_, status_.outage_since.has_value()};
  Durably([circumstances](JobStore& store) { return store.BeginAttempt(circumstances); },
          [this](JobStore::Attempt attempt) { OnAttemptStored(std::move(attempt)); });
}

void JobRunner::OnAttemptStored(JobStore::Attempt attempt) {
  const proto::JobState shown = state();
  status_.job = attempt.job;
  status_.job.record.set_state(shown);
  upgrade_failure_.reset();
  EndTrialIfOver();
  if (const auto& last = attempt.job.checkpoint;
      last && (last->finished() || last->drained()) && attempt.rejections.empty())
    return End(last->finished() ? proto::FINISHED : proto::STOPPED, "");
  awaiting_workers_ = std::move(attempt);
  Later(!has_deployed_                 ? kWaitForRejoining
        : services_.options.supervised ? kWaitForSuccessor
                                       : kWaitForReconnection,
        [this] {
          if (awaiting_workers_) workers_expected_ = 1;
          Deploy();
        });
  Deploy();
}

// 0 while there is no worker.
std::uint32_t JobRunner::DefaultParallelism() const {
  if (status_.job.record.parallelism() > 0) return status_.job.record.parallelism();
  if (plan().has_scaling()) return plan().scaling().least();
  std::uint32_t cores = 0;
  for (const proto::WorkerInfo& worker : services_.workers()) cores += std::max(worker.cores(), 1U);
  // Beyond this, key groups are shared out unevenly, and a shuffle has very many channels.
  constexpr std::uint32_t kMostByDefault = 128;
  return std::min(cores, kMostByDefault);
}

void JobRunner::Deploy() {
  std::vector<proto::WorkerInfo> workers = services_.workers();
  if (!awaiting_workers_ || workers.empty()) return;
  const std::uint32_t parallelism = DefaultParallelism();
  if (workers.size() < std::min<std::size_t>(workers_expected_, parallelism)) return;
  workers_expected_ = workers.size();
  has_deployed_ = true;
  status_.job.record.set_parallelism(parallelism);
  const JobStore::Attempt attempt = *std::exchange(awaiting_workers_, std::nullopt);
  execution_.emplace(attempt, parallelism, std::move(workers), services_.send);
  log_.Info("attempt {} at parallelism {} on {}, from {}", attempt.job.record.epoch(), parallelism,
            Join(Status().workers),
            attempt.job.checkpoint ? fmt::format("checkpoint {}", attempt.job.checkpoint->completed()) : "the start");
}

void JobRunner::Hear(const proto::ToCoordinator& message) {
  if (message.has_sample()) return sampling_.Hear(message);
  if (!execution_ || !execution_->Owns(message)) return;
  scope_.Run([&] {
    if (message.has_failure()) {
      const proto::Failure& failure = message.failure();
      const Fault fault = failure.outage()      ? Fault::kOutage
                          : failure.transient() ? Fault::kTransient
                                                : Fault::kPermanent;
      return Fail({fault, failure.message()}, failure.peer_lost());
    }
    const bool had_started = execution_->started();
    execution_->Hear(message, scope_.Now());
    if (!had_started && execution_->started()) OnStarted();
    if (std::optional<proto::Checkpoint> checkpoint = execution_->TakeCheckpoint()) Complete(std::move(*checkpoint));
    if (message.has_drained() || message.has_checkpoint_wanted()) CheckpointIfDue();
  });
}

void JobRunner::WorkerLost(const proto::WorkerInfo& worker, const std::string& reason) {
  if (Uses(worker)) Fail({Fault::kTransient, fmt::format("lost the worker {}: {}", worker.id(), reason)}, true);
}

void JobRunner::OnStarted() {
  status_.job.record.set_state(proto::RUNNING);
  history_.RunningAgain(scope_.WallClock());
  if (const std::optional<Instant> since = std::exchange(interrupted_at_, std::nullopt))
    log_.Info("running again after {} ms", (scope_.Now() - *since).count() / kMillisecond);
  next_checkpoint_ = scope_.Now() + (OnTrial() ? kTrial : Duration(plan().checkpoint().interval_micros()));
  if (change_ && change_->phase == PendingChange::Phase::kApplied && change_->what.parallelism > 0)
    AnswerChange(std::nullopt);
  CheckpointIfDue();
  WatchSources();
  autoscaler_.Restart();
  WatchPlacement();
}

void JobRunner::WatchSources() {
  Later(kListingInterval, [this] {
    Durably([](JobStore& store) { return store.ListWatched(); },
            [this](const Listing& listing) {
              if (listing.empty() || !execution_) return;
              execution_->AddSplits(listing);
              WatchSources();
            });
  });
}

void JobRunner::CheckpointIfDue() {
  if (!Running() || round_) return;
  const JobChange* change = WantedChange();
  if (change != nullptr && change->drain) execution_->Drain();
  // A checkpoint of windows that are half closed could not be resumed.
  if (execution_->draining() && !execution_->drained()) return;
  const Instant now = scope_.Now();
  const bool ends = stopping_ || execution_->drained() || (change != nullptr && (change->stop || change->replans()));
  const bool moves = moving_ && !ends && !OnTrial();
  const bool last = ends || moves;
  if (!last && change == nullptr && now < next_checkpoint_ && !execution_->checkpoint_wanted()) {
    if (!std::exchange(checkpoint_timer_set_, true)) {
      Later(next_checkpoint_ - now, [this] {
        checkpoint_timer_set_ = false;
        CheckpointIfDue();
      });
    }
    return;
  }
  round_ = {now, last, change != nullptr, execution_->last_begun().completed() + 1, moves};
  next_checkpoint_ = now + Duration(plan().checkpoint().interval_micros());
  execution_->BeginCheckpoint(last, change != nullptr);
  CheckTimeout(++checkpoints_begun_, now + Duration(plan().checkpoint().timeout_micros()));
}

// In short steps, so that no timer outlives its checkpoint by long.
void JobRunner::CheckTimeout(std::uint64_t checkpoint, Instant deadline) {
  Later(std::min(deadline - scope_.Now(), kTimeoutCheckInterval), [this, checkpoint, deadline] {
    if (!execution_ || checkpoint != checkpoints_begun_ || execution_->Laggards().empty()) return;
    if (scope_.Now() < deadline) return CheckTimeout(checkpoint, deadline);
    Fail({Fault::kTransient,
          fmt::format("a checkpoint timed out waiting for {}; if that is only slow, raise checkpoint.timeout",
                      Join(execution_->Laggards()))},
         false);
  });
}

void JobRunner::Complete(proto::Checkpoint checkpoint) {
  round_->acknowledged = scope_.Now();
  round_->phases = execution_->phases();
  // The tasks have nothing more to give, so their loss no longer matters.
  if (round_->last) execution_.reset();
  checkpoint.set_time_micros(scope_.WallClock());
  const auto completed = std::make_shared<const proto::Checkpoint>(std::move(checkpoint));
  const Action note_stored = [this, generation = generation_, mailbox = scope_.mailbox()] {
    mailbox.Post([this, generation] {
      if (generation == generation_) round_->stored = scope_.Now();
    });
  };
  Durably([completed, note_stored](JobStore& store) { return store.Complete(completed, note_stored); },
          [this, completed](const std::vector<proto::Rejections>& rejections) { OnCommitted(completed, rejections); });
}

void JobRunner::OnCommitted(std::shared_ptr<const proto::Checkpoint> checkpoint,
                            const std::vector<proto::Rejections>& rejections) {
  const Round round = *std::exchange(round_, std::nullopt);
  status_.job.checkpoint = std::move(checkpoint);
  status_.job.ForgetOutdated();
  status_.checkpoint_took = scope_.Now() - round.begun;
  RecordCheckpoint(round, status_.job.checkpoint.get());
  failures_in_a_row_ = deaths_in_a_row_ = outages_in_a_row_ = 0;
  status_.outage_since.reset();
  EndTrialIfOver();
  if (execution_) execution_->Published(*status_.job.checkpoint, rejections);
  // The tasks run once more, to pass those rows on.
  if (round.last && WouldStrand(rejections)) {
    ++extra_rounds_;
    AbandonAttempt();
    return BeginAttempt();
  }
  extra_rounds_ = 0;
  const JobChange* change = round.for_change ? WantedChange() : nullptr;
  if (status_.job.checkpoint->finished()) return End(proto::FINISHED, "");
  if (change != nullptr && change->replans() && !stopping_) return Replan();
  if (round.last && (!round.moves || stopping_)) return End(proto::STOPPED, "");
  if (change != nullptr) WriteSavepoint([] {});
  round.moves ? FinishMove() : CheckpointIfDue();
}

// Whether no later attempt would take these rows back, if the tasks' last checkpoint were to stay the last.
bool JobRunner::WouldStrand(const std::vector<proto::Rejections>& rejections) const {
  const proto::Checkpoint& last = *status_.job.checkpoint;
  if (last.finished() || last.drained()) return !rejections.empty();
  const JobChange* change = stopping_ ? nullptr : WantedChange();
  return extra_rounds_ < kMaxExtraRounds && std::ranges::any_of(
                                                rejections,
                                                [&](const proto::Rejections& rows) {
                                                  return change == nullptr || !change->replans() ||
                                                         (change->plan && !CanTakeBack(*change->plan, last, rows));
                                                });
}

void JobRunner::Fail(const Error& error, bool process_died) {
  if (ending_) return;
  const std::string message = RepairUtf8(error.what());
  if (round_) RecordCheckpoint(*round_, nullptr);
  const bool is_outage = error.fault() == Fault::kOutage;
  const std::uint32_t in_a_row = ++(process_died ? deaths_in_a_row_
                                    : is_outage  ? outages_in_a_row_
                                                 : failures_in_a_row_);
  if (is_outage && !status_.outage_since) status_.outage_since = scope_.WallClock();
  const bool goes_back = OnTrial() && !upgrade_failure_ && (!process_died || in_a_row >= kMaxDeathsOnTrial);
  if (goes_back) {
    upgrade_failure_ = message;
  } else if (!MayPass(error.fault())) {
    return End(proto::FAILED, message);
  } else if (const std::optional<std::string> spent = SpentPatience(error, process_died, in_a_row)) {
    return End(proto::FAILED, fmt::format("{}; gave up after {}. Run the job again to resume from its last checkpoint",
                                          message, *spent));
  }
  log_.Warning("{}{}", goes_back ? "undoing the upgrade: " : "", message);
  status_.last_failure = message;
  if (stopping_ && !goes_back) return End(proto::STOPPED, "");
  const bool only_waits = is_outage && state() == proto::RESTARTING && !execution_;
  if (!only_waits) history_.Restarting(scope_.WallClock(), message);
  AbandonAttempt();
  status_.job.record.set_state(proto::RESTARTING);
  status_.job.record.set_restarts(status_.job.record.restarts() + (only_waits ? 0 : 1));
  // A job that keeps failing is just the one to upgrade, and needs no checkpoint for that.
  if (const JobChange* change = WantedChange(); change != nullptr && change->replans()) return Replan();
  const std::uint32_t at_once = process_died ? kDeathsWithoutBackOff : 1;
  if (in_a_row <= at_once) return BeginAttempt();
  const Duration back_off = kFirstBackOff * (std::int64_t{1} << std::min(in_a_row - at_once - 1, 30U));
  Later(std::min(back_off, Duration(plan().restart().max_delay_micros())), [this] { BeginAttempt(); });
}

std::optional<std::string> JobRunner::SpentPatience(const Error& error, bool process_died,
                                                    std::uint32_t in_a_row) const {
  if (error.fault() == Fault::kOutage) {
    const Micros limit = plan().restart().outage_micros() > 0 ? plan().restart().outage_micros() : kDefaultOutage;
    if (scope_.WallClock() - *status_.outage_since >= limit) return FormatDuration(limit);
  } else if (in_a_row > (process_died ? kMaxDeathsInARow : plan().restart().attempts())) {
    return Plural(in_a_row, "attempt");
  }
  return std::nullopt;
}

void JobRunner::End(proto::JobState state, const std::string& error) {
  if (std::exchange(ending_, true)) return;
  AbandonAttempt();
  Durably([state, error](JobStore& store) { return store.End(state, error); },
          [this, state, error](std::shared_ptr<const proto::Checkpoint> latest) {
            if (latest) status_.job.checkpoint = std::move(latest);
            EndChange(state, [this, state, error] {
              status_.job.record.set_state(state);
              status_.job.record.set_error(error);
              error.empty() ? log_.Info("{}", proto::JobState_Name(state)) : log_.Warning("FAILED: {}", error);
            });
          });
}

void JobRunner::AbandonAttempt() {
  ++generation_;
  if (!interrupted_at_) interrupted_at_ = scope_.Now();
  if (execution_) history_.KeepPeaks(execution_->LiveLedger());
  execution_.reset();
  awaiting_workers_.reset();
  round_.reset();
  checkpoint_timer_set_ = moving_ = false;
  readings_with_spare_workers_ = 0;
}

}  // namespace weir

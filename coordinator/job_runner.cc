#include "coordinator/job_runner.h"

#include <algorithm>
#include <variant>

#include "runtime/base/log.h"
#include "runtime/base/text.h"

namespace weir {
namespace {

using namespace std::chrono_literals;

// How long a job waits for a lost worker's successor, before it goes on with those that remain.
constexpr Duration kWaitForSuccessor = 2s;
constexpr Duration kListingInterval = 200ms;
constexpr Duration kTimeoutCheckInterval = 1s;
constexpr Duration kFirstBackOff = 100ms;

// A worker's death is rarely the job's fault, so more of them are forgiven, and at once.
constexpr std::uint32_t kMaxDeathsInARow = 100;
constexpr std::uint32_t kDeathsWithoutBackOff = 20;

}  // namespace

JobRunner::JobRunner(JobServices services, StoredJob job)
    : services_(std::move(services)),
      status_{.job = std::move(job)},
      scope_(services_.executor, [this](const Error& error) { Fail(error, false); }),
      durable_steps_(scope_, nullptr),
      store_(std::make_shared<JobStore>(services_.storage, services_.jobs_dir, plan().name())),
      ending_(HasEnded(state())) {}

void JobRunner::Later(Duration delay, Action action) {
  scope_.After(delay, [this, generation = generation_, action = std::move(action)] {
    if (generation == generation_) action();
  });
}

template <typename Work, typename Done>
void JobRunner::Durably(Work work, Done done) {
  auto outcome = std::make_shared<std::variant<std::invoke_result_t<Work, JobStore&>, Error>>();
  durable_steps_.Push(
      [outcome, store = store_, work = std::move(work)] {
        try {
          *outcome = work(*store);
        } catch (...) {
          *outcome = Error::From(std::current_exception());
        }
      },
      [this, outcome, generation = generation_, done = std::move(done)] {
        if (generation != generation_) return;
        outcome->index() == 0 ? done(std::move(std::get<0>(*outcome))) : Fail(std::get<Error>(*outcome), false);
      });
}

void JobRunner::Open(const proto::Submission& submission, const std::function<void(std::optional<Error>)>& answer) {
  using Opened = std::pair<StoredJob, std::optional<Error>>;
  Durably(
      [submission, standalone = services_.standalone](JobStore& store) {
        try {
          return Opened(store.Open(submission, standalone), std::nullopt);
        } catch (...) {
          store.Unlock();
          return Opened({}, Error::From(std::current_exception()));
        }
      },
      [this, answer](Opened opened) {
        if (opened.second) {
          status_.job.record.set_state(proto::FAILED);
          status_.job.record.set_error(RepairUtf8(opened.second->what()));
        } else {
          status_.job = std::move(opened.first);
          status_.done_already = HasEnded(state());
          status_.resumed = status_.job.checkpoint && !status_.done_already;
        }
        ending_ = HasEnded(state());
        if (!ending_) BeginAttempt();
        answer(std::move(opened.second));
      });
}

void JobRunner::Stop() {
  stopping_ = true;
  if (execution_ && execution_->started()) return CheckpointIfDue();
  if (!last_checkpoint_) End(proto::STOPPED, "");
}

void JobRunner::Cancel() {
  if (execution_ || !last_checkpoint_) End(proto::CANCELED, "");
}

void JobRunner::BeginAttempt() {
  Durably([restarts = status_.job.record.restarts()](JobStore& store) { return store.BeginAttempt(restarts); },
          [this](JobStore::Attempt attempt) {
            status_.job.checkpoint = attempt.job.checkpoint;
            if (attempt.job.checkpoint && attempt.job.checkpoint->finished()) return End(proto::FINISHED, "");
            awaiting_workers_ = std::move(attempt);
            Later(kWaitForSuccessor, [this] {
              if (awaiting_workers_) workers_expected_ = 1;
              Deploy();
            });
            Deploy();
          });
}

void JobRunner::Deploy() {
  std::vector<proto::WorkerInfo> workers = services_.workers();
  if (!awaiting_workers_ || workers.size() < workers_expected_) return;
  workers_expected_ = workers.size();
  std::uint32_t cores = 0;
  for (const proto::WorkerInfo& worker : workers) cores += worker.cores();
  if (status_.parallelism == 0)
    status_.parallelism = plan().parallelism() > 0 ? plan().parallelism() : std::clamp(cores, 1U, kMaxParallelism);
  const JobStore::Attempt attempt = *std::exchange(awaiting_workers_, std::nullopt);
  LogInfo("{}: attempt {} on {}, from {}", plan().name(), attempt.job.record.epoch(),
          Plural(std::ssize(workers), "worker"),
          attempt.job.checkpoint ? fmt::format("checkpoint {}", attempt.job.checkpoint->completed()) : "the start");
  execution_.emplace(attempt, status_.parallelism, std::move(workers), services_.send);
}

void JobRunner::Hear(const proto::ToCoordinator& message) {
  if (!execution_ || !execution_->Owns(message)) return;
  scope_.Run([&] {
    if (message.has_failure()) {
      const proto::Failure& failure = message.failure();
      return Fail({failure.transient() ? Fault::kTransient : Fault::kPermanent, failure.message()},
                  failure.peer_lost());
    }
    const bool had_started = execution_->started();
    execution_->Hear(message);
    if (!had_started && execution_->started()) OnStarted();
    if (std::optional<proto::Checkpoint> checkpoint = execution_->TakeCheckpoint()) Complete(std::move(*checkpoint));
    if (message.has_drained()) CheckpointIfDue();
  });
}

void JobRunner::WorkerLost(const proto::WorkerInfo& worker, const std::string& reason) {
  if (execution_ && execution_->Uses(worker.incarnation()))
    Fail({Fault::kTransient, fmt::format("lost the worker {}: {}", worker.id(), reason)}, true);
}

void JobRunner::OnStarted() {
  status_.job.record.set_state(proto::RUNNING);
  next_checkpoint_ = scope_.Now() + Duration(plan().checkpoint().interval_micros());
  CheckpointIfDue();
  WatchSources();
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
  if (!execution_ || checkpointing_) return;
  const Instant now = scope_.Now();
  last_checkpoint_ = stopping_ || execution_->drained();
  if (!last_checkpoint_ && now < next_checkpoint_) {
    if (!std::exchange(checkpoint_timer_set_, true)) {
      Later(next_checkpoint_ - now, [this] {
        checkpoint_timer_set_ = false;
        CheckpointIfDue();
      });
    }
    return;
  }
  checkpointing_ = true;
  next_checkpoint_ = now + Duration(plan().checkpoint().interval_micros());
  execution_->BeginCheckpoint(last_checkpoint_);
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
  // The tasks have nothing more to give, so their loss no longer matters.
  if (last_checkpoint_) execution_.reset();
  auto completed = std::make_shared<const proto::Checkpoint>(std::move(checkpoint));
  Durably(
      [completed](JobStore& store) {
        store.Complete(*completed);
        return completed;
      },
      [this](std::shared_ptr<const proto::Checkpoint> stored) {
        status_.job.checkpoint = std::move(stored);
        checkpointing_ = false;
        failures_in_a_row_ = deaths_in_a_row_ = 0;
        last_checkpoint_ ? End(status_.job.checkpoint->finished() ? proto::FINISHED : proto::STOPPED, "")
                         : CheckpointIfDue();
      });
}

void JobRunner::Fail(const Error& error, bool process_died) {
  if (ending_) return;
  const std::string message = RepairUtf8(error.what());
  if (error.fault() != Fault::kTransient) return End(proto::FAILED, message);
  const std::uint32_t in_a_row = process_died ? ++deaths_in_a_row_ : ++failures_in_a_row_;
  if (in_a_row > (process_died ? kMaxDeathsInARow : plan().restart().attempts())) {
    return End(proto::FAILED, fmt::format("{}; gave up after {}. Run the job again to resume from its last checkpoint",
                                          message, Plural(in_a_row, "attempt")));
  }
  LogWarning("{}: {}", plan().name(), message);
  status_.last_failure = message;
  if (stopping_) return End(proto::STOPPED, "");
  AbandonAttempt();
  status_.job.record.set_state(proto::RESTARTING);
  status_.job.record.set_restarts(status_.job.record.restarts() + 1);
  const std::uint32_t at_once = process_died ? kDeathsWithoutBackOff : 1;
  if (in_a_row <= at_once) return BeginAttempt();
  const Duration back_off = kFirstBackOff * (std::int64_t{1} << std::min(in_a_row - at_once - 1, 30U));
  Later(std::min(back_off, Duration(plan().restart().max_delay_micros())), [this] { BeginAttempt(); });
}

void JobRunner::End(proto::JobState state, const std::string& error) {
  if (std::exchange(ending_, true)) return;
  AbandonAttempt();
  Durably([state, error](JobStore& store) { return store.End(state, error); },
          [this, state, error](std::shared_ptr<const proto::Checkpoint> latest) {
            if (latest) status_.job.checkpoint = std::move(latest);
            status_.job.record.set_state(state);
            status_.job.record.set_error(error);
            LogInfo("{}: {} {}", plan().name(), proto::JobState_Name(state), error);
          });
}

void JobRunner::AbandonAttempt() {
  ++generation_;
  execution_.reset();
  awaiting_workers_.reset();
  checkpointing_ = checkpoint_timer_set_ = last_checkpoint_ = false;
}

JobStatus JobRunner::Status() const {
  JobStatus status = status_;
  if (execution_) {
    status.live = execution_->LiveLedger();
    status.watermark = execution_->Watermark();
  }
  return status;
}

}  // namespace weir

// How a JobRunner follows the cluster's workers, and its own load.

#include "coordinator/job_runner.h"

namespace weir {
namespace {

// Workers often come in groups, and one move should do for all.
constexpr int kReadingsBeforeSpreading = 10;

}  // namespace

void JobRunner::WorkerLeaving(const proto::WorkerInfo& worker) {
  if (Uses(worker)) Move(fmt::format("as {} is leaving", worker.id()));
}

void JobRunner::Move(const std::string& reason) {
  if (std::exchange(moving_, true)) return;
  log_.Info("moving at the next checkpoint, {}", reason);
  CheckpointIfDue();
}

void JobRunner::FinishMove() {
  AbandonAttempt();
  status_.job.record.set_state(proto::RESTARTING);
  workers_expected_ = 1;
  BeginAttempt();
}

void JobRunner::WatchPlacement() {
  Later(Autoscaler::kReadingInterval, [this] {
    if (!Running()) return;
    WatchPlacement();
    const std::uint32_t parallelism = status_.job.record.parallelism();
    const std::size_t usable = std::min<std::size_t>(services_.workers().size(), parallelism);
    readings_with_spare_workers_ = usable > execution_->workers().size() ? readings_with_spare_workers_ + 1 : 0;
    if (readings_with_spare_workers_ >= kReadingsBeforeSpreading) Move(fmt::format("to use {} workers", usable));
    if (!plan().has_scaling() || change_ || stopping_ || OnTrial()) return;
    const std::optional<Autoscaler::Decision> decision =
        autoscaler_.Observe(plan().scaling(), parallelism, Autoscaler::Reading::Of(execution_->activity()));
    if (!decision) return;
    log_.Info("scaling from {} to {}: {}", parallelism, decision->parallelism, decision->reason);
    Change({.parallelism = decision->parallelism}, [](const std::optional<Error>&) {});
  });
}

}  // namespace weir

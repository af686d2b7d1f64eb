#include "operators/remote/waiting_operator.h"

namespace weir {
namespace {

// Enough for a slow service to be called side by side, and few enough that a barrier does not wait long.
constexpr std::int64_t kLeastWaitingRows = 64;
constexpr std::int64_t kMostWaitingRows = 4 * kBatchRows;

}  // namespace

// Closing a connection waits.
WaitingOperator::~WaitingOperator() {
  context().task().scope.executor()->RunAside(Lane::kBlocking, [service = std::move(service_)] {});
}

void WaitingOperator::Process(std::size_t /*input*/, const Batch& batch) {
  waiting_.push_back(batch);
  waiting_rows_ += static_cast<std::int64_t>(batch.rows);
  CallIfFree();
}

void WaitingOperator::Advance(Progress progress) {
  waiting_progress_ = progress;
  CallIfFree();
}

Step WaitingOperator::Work() {
  if (!calling_) barrier_waits_ = false;
  const std::int64_t room = served_.AmountIn(context().Now(), kQueuedWork, kLeastWaitingRows, kMostWaitingRows);
  return barrier_waits_ || waiting_rows_ >= room ? Step::kWaiting : Step::kDone;
}

void WaitingOperator::CallIfFree() {
  if (calling_) return;
  const std::optional<Progress> progress = std::exchange(waiting_progress_, std::nullopt);
  if (waiting_.empty()) return progress ? context().Advance(*progress) : void();
  const Batch batch = Concatenate(std::exchange(waiting_, {}));
  waiting_rows_ = 0;
  calling_ = true;
  context().task().scope.Compute(
      Lane::kBlocking, [service = service_, batch] { return (*service)(batch); },
      [this, batch, progress](const Outcome& outcome) {
        calling_ = false;
        served_.Add(context().Now(), static_cast<std::int64_t>(batch.rows));
        context().Reject(context().InputSchema(), batch, outcome.errors);
        context().Counter("in") += static_cast<std::int64_t>(batch.rows);
        Count(batch, outcome);
        context().Emit(OperatorContext::kMainOutput, outcome.results);
        if (progress) context().Advance(*progress);
        CallIfFree();
        context().task().wake();
      });
}

}  // namespace weir

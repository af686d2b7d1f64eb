#include "operators/window/window_operator.h"

#include <algorithm>

#include "operators/window/window_shape.h"

namespace weir {
namespace {

constexpr Duration kClockTick(20 * kMillisecond);

}  // namespace

WindowOperator::WindowOperator(OperatorContext& context, proto::Window settings)
    : Operator(context),
      settings_(std::move(settings)),
      aggregation_(settings_.aggregates(), !KeepsDistinctMembers(settings_)),
      results_(context, settings_, aggregation_) {}

void WindowOperator::Restore(const std::vector<proto::NodeState>& states) {
  for (const proto::NodeState& state : states) {
    const auto stored = Unpack<proto::WindowState>(state.state());
    progress_.watermark = std::max(progress_.watermark, stored.watermark());
    restored_horizon_ = std::max(restored_horizon_, stored.horizon());
    sequence_ = std::max(sequence_, stored.sequence());
  }
}

void WindowOperator::Advance(Progress progress) {
  if (settings_.processing_time() && progress.watermark != kEndOfTime) return;
  progress_ = {std::max(progress_.watermark, progress.watermark), progress.idle};
}

void WindowOperator::Snapshot(const Barrier& /*barrier*/, const std::shared_ptr<proto::NodeState>& state) {
  proto::WindowState stored;
  stored.set_watermark(progress_.watermark);
  stored.set_horizon(Horizon());
  stored.set_sequence(sequence_);
  state->set_state(stored.SerializeAsString());
}

Aggregation::Input WindowOperator::Admit(const Batch& batch) {
  const Micros now = context().WallClock();
  Aggregation::Input input = aggregation_.Prepare(batch, now);
  input.sequence = std::exchange(sequence_, sequence_ + batch.rows);
  if (settings_.processing_time()) {
    input.batch.times = Repeat(TypeKind::kTimestamp, std::clamp(watermark(), now, kMaxTimestamp), batch.rows);
    input.batch.watermarks = nullptr;
  }
  return input;
}

bool WindowOperator::IsCombined(std::size_t input) const {
  return context().node().inputs(static_cast<int>(input)).routing() == proto::BY_ENCODED_KEY;
}

std::vector<Slot> WindowOperator::PartialsOf(const Batch& combined, SlotArena& arena) {
  std::vector<Slot> partials(combined.rows);
  for (std::size_t row = 0; row < combined.rows; ++row) partials[row] = arena.Add(combined.columns[1]->GetString(row));
  return partials;
}

Selection WindowOperator::SetAside(const Aggregation::Input& input, const Selection& late) {
  RowErrors errors;
  Selection aside = late;
  for (const RowError& error : input.errors) {
    if (std::ranges::binary_search(late, error.row)) continue;
    errors.push_back(error);
    aside.push_back(error.row);
  }
  context().Reject(context().InputSchema(), input.batch, errors);
  context().EmitRows(context().OutputNamed("late"), input.batch, late, context().Counter("late"));
  context().Counter("in") += static_cast<std::int64_t>(input.batch.rows);
  context().Counter("windowed") += static_cast<std::int64_t>(input.batch.rows - aside.size());
  std::ranges::sort(aside);
  return OtherRows(aside, input.batch.rows);
}

void WindowOperator::FollowClock() {
  if (!settings_.processing_time() || watermark() == kEndOfTime) return;
  if (context().Now() >= next_tick_) {
    progress_.watermark = std::max(watermark(), context().WallClock());
    next_tick_ = context().Now() + kClockTick;
  }
  context().WakeAt(next_tick_);
}

bool WindowOperator::EarlyResultsDue() {
  if (settings_.emit_every_micros() == 0 || watermark() == kEndOfTime) return false;
  const bool due = context().Now() >= next_early_results_;
  if (due) next_early_results_ = context().Now() + Duration(settings_.emit_every_micros());
  context().WakeAt(next_early_results_);
  return due;
}

}  // namespace weir

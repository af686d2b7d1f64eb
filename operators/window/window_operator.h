#pragma once

#include "operators/state_reader.h"
#include "operators/window/window_families.h"
#include "operators/window/window_results.h"
#include "runtime/task/operator.h"

namespace weir {

/// What all shapes of window share: the watermark, the aggregates, and what becomes of late and failed rows.
class WindowOperator : public Operator {
 public:
  WindowOperator(OperatorContext& context, proto::Window settings);

  void Restore(const std::vector<proto::NodeState>& states) override;
  void Advance(Progress progress) final;
  void Snapshot(const Barrier& barrier, const std::shared_ptr<proto::NodeState>& state) final;

 protected:
  /// Computes the aggregates' arguments. In processing time, the rows are stamped with the clock.
  Aggregation::Input Admit(const Batch& batch);

  /// Whether a combiner sends this input. Its batches then hold keys and their partial states.
  bool IsCombined(std::size_t input) const;
  static std::vector<Slot> PartialsOf(const Batch& combined, SlotArena& arena);

  /// The watermark less the allowed lateness, by which a row is judged.
  Micros HorizonOf(const Batch& batch, std::size_t row) const {
    const Micros judged_by = std::max(batch.WatermarkAt(row), watermark() - settings_.input_lag_micros());
    return std::max(judged_by - settings_.allowed_lateness_micros(), restored_horizon_);
  }

  /// The horizon that no row to come is behind.
  Micros Horizon() const { return watermark() == kEndOfTime ? kEndOfTime : HorizonOf({}, 0); }

  /// Sets aside the rows in `late`, and the other failed ones, and counts all. Returns the rest.
  Selection SetAside(const Aggregation::Input& input, const Selection& late);

  /// In processing time, moves the watermark. Call it at the start of Work.
  void FollowClock();

  /// Whether it is time for early results. Once it has said so, the next period begins.
  bool EarlyResultsDue();

  const proto::Window& settings() const { return settings_; }
  Aggregation& aggregation() { return aggregation_; }
  WindowResults& results() { return results_; }
  StateStore& state() const { return context().task().state(); }
  Progress progress() const { return progress_; }
  Micros watermark() const { return progress_.watermark; }

 private:
  proto::Window settings_;
  Aggregation aggregation_;
  WindowResults results_;
  Progress progress_;
  Micros restored_horizon_ = kBeginningOfTime;
  std::uint64_t sequence_ = 0;
  Instant next_tick_;
  Instant next_early_results_;
};

std::unique_ptr<Operator> MakeAlignedWindow(OperatorContext& context, proto::Window settings);
std::unique_ptr<Operator> MakeSessionWindow(OperatorContext& context, proto::Window settings);
std::unique_ptr<Operator> MakeCountWindow(OperatorContext& context, proto::Window settings);
std::unique_ptr<Operator> MakeGroups(OperatorContext& context, proto::Window settings);
std::unique_ptr<StateReader> MakeWindowReader(const PlanView& plan, std::uint32_t node);

}  // namespace weir

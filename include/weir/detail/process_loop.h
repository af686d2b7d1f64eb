#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <span>
#include <vector>

#include "weir/detail/runner.h"
#include "weir/detail/state_cell.h"
#include "weir/process.h"

namespace weir {
inline namespace v1 {
namespace detail {

/// Runs a process function, whatever its types. It takes a call's steps key by key, so that one key's state is decoded
/// at a time, once, into memory that the next key uses again.
class ProcessLoop : public Runner {
 public:
  Description Describe(const Slots& given) override {
    if (types_[kKeySlot] && given[kKeySlot]) NameKey(*types_[kKeySlot], *given[kKeySlot]);
    Description description{.kind = "process", .types = types_, .flags = scope_.flags};
    for (const Output* output : scope_.outputs) description.outputs.emplace_back(output->name, output->type);
    return description;
  }

  void Begin(const Start& start) override {
    ordered_ = start.ordered;
    Timers none;
    StateCell::ReadAll(start.broadcast_state, scope_.broadcast_states, none, none);
    for (StateCell* state : scope_.broadcast_states) state->Decode();
    Access::Open(function_, start.task, start.tasks);
  }

  bool Answer(std::string_view call, FrameReader& request, FrameWriter& answer) override {
    if (call != "process" && call != "broadcast") return false;
    call == "process" ? RunSteps(request, answer) : RunBroadcast(request, answer);
    scope_.phase = Phase::kNone;
    return true;
  }

 protected:
  /// `keyed` is the same function, or null if it has no key.
  ProcessLoop(AnyProcess& function, AnyKeyedProcess* keyed, SlotTypes types)
      : function_(function), keyed_(keyed), scope_(Access::ScopeOf(function)), types_(std::move(types)) {
    scope_.described = true;
    for (std::size_t slot = 0; slot < types_.size(); ++slot) {
      rows_.emplace_back(types_[slot].value_or(RowOfFields({})), slot == kKeySlot ? "the key's column" : "the column");
    }
  }

  /// Hands the function a row of an input, or its key.
  virtual void Deliver(Slot slot, const ColumnView& rows, std::size_t row) = 0;

  /// Returns false if the function goes by row.
  virtual bool DeliverBatch(const ColumnView& rows, std::span<const Timestamp> times) = 0;

 private:
  struct Input {
    std::span<const Timestamp> times;
    std::span<const Timestamp> watermarks;
    std::span<const std::uint32_t> keys;
  };

  struct Step {
    std::int32_t number;
    std::uint32_t row;
    Slot slot;
  };

  // A key goes by position, so it takes the names that the job has.
  void NameKey(Type& key, const Pairs& given) {
    if (key.children.size() != given.size()) {
      throw Error("the job's key has " + std::to_string(given.size()) + " columns, but the function's has " +
                  std::to_string(key.children.size()));
    }
    for (std::size_t i = 0; i < given.size(); ++i) key.children[i].name = given[i].first;
    rows_[kKeySlot] = ColumnView(key, "the key's column");
  }

  void RunBroadcast(FrameReader& request, FrameWriter& answer) {
    ColumnView& rows = rows_[kBroadcastSlot];
    rows.BindRows(request);
    const auto times = request.Array<Timestamp>();
    scope_.phase = Phase::kBroadcast;
    scope_.has_time = !times.empty();
    for (std::size_t row = 0; row < rows.size(); ++row) {
      if (scope_.has_time) scope_.time = times[row];
      Deliver(kBroadcastSlot, rows, row);
    }
    Buffer state;
    StateCell::WriteAll(state, scope_.broadcast_states, {}, {});
    answer.Text(state.View());
  }

  void RunSteps(FrameReader& request, FrameWriter& answer) {
    watermark_ = Timestamp(Duration(request.Int()));
    scope_.clock = Timestamp(Duration(request.Int()));
    rows_[kKeySlot].BindRows(request);
    old_states_.Bind(request, rows_[kKeySlot].size());
    for (const Slot slot : {kInputSlot, kConnectedSlot}) {
      rows_[slot].BindRows(request);
      inputs_[slot] = {request.Array<Timestamp>(), request.Array<Timestamp>(), request.Array<std::uint32_t>()};
    }
    turns_ = request.Array<std::uint8_t>();
    keyed_ != nullptr ? RunByKey() : RunWithoutKey();
    WriteAnswer(answer);
  }

  template <typename Visit>
  void ForEachStep(Visit visit) const {
    const std::size_t count = rows_[kInputSlot].size() + rows_[kConnectedSlot].size();
    const Slot only = rows_[kInputSlot].size() > 0 ? kInputSlot : kConnectedSlot;
    std::array<std::uint32_t, 2> next_row{};
    for (std::size_t number = 0; number < count; ++number) {
      const Slot slot = turns_.empty() ? only : static_cast<Slot>(turns_[number]);
      visit(Step{static_cast<std::int32_t>(number), next_row[slot]++, slot});
    }
  }

  void RunWithoutKey() {
    scope_.phase = Phase::kRow;
    scope_.step = 0;
    scope_.has_time = false;
    scope_.watermark = watermark_;
    if (!inputs_[kInputSlot].times.empty()) scope_.time = inputs_[kInputSlot].times[0];
    if (!DeliverBatch(rows_[kInputSlot], inputs_[kInputSlot].times)) ForEachStep([&](Step step) { RunStep(step); });
  }

  void RunByKey() {
    SortStepsByKey();
    std::size_t next = 0;
    for (std::size_t key = 0; key < rows_[kKeySlot].size(); ++key) {
      Deliver(kKeySlot, rows_[kKeySlot], key);
      StateCell::ReadAll(BlobAt(old_states_, key), scope_.keyed_states, scope_.event_timers, scope_.clock_timers);
      for (; next < places_[key]; ++next) {
        const Step step = steps_[next];
        FireEventTimers(ordered_ ? inputs_[step.slot].times[step.row] : watermark_);
        RunStep(step);
      }
      FireEventTimers(watermark_);
      while (scope_.clock_timers.Next() <= scope_.clock) {
        Fire(scope_.clock_timers);
        FireEventTimers(watermark_);
      }
      const Timestamp expiry =
          StateCell::WriteAll(new_states_.Values(), scope_.keyed_states, scope_.event_timers, scope_.clock_timers);
      new_states_.CloseSized();
      next_event_timers_.push_back(scope_.event_timers.Next());
      next_clock_timers_.push_back(std::min(scope_.clock_timers.Next(), expiry));
    }
  }

  // A counting sort, which leaves in `places_` where each key's steps end.
  void SortStepsByKey() {
    places_.assign(rows_[kKeySlot].size() + 1, 0);
    for (const Input& input : inputs_) {
      for (const std::uint32_t key : input.keys) ++places_.at(key + std::size_t{1});
    }
    for (std::size_t key = 1; key < places_.size(); ++key) places_[key] += places_[key - 1];
    steps_.resize(places_.back());
    ForEachStep([&](Step step) { steps_[places_[inputs_[step.slot].keys[step.row]]++] = step; });
  }

  void RunStep(Step step) {
    const Input& input = inputs_[step.slot];
    scope_.phase = Phase::kRow;
    scope_.step = step.number;
    scope_.has_time = !input.times.empty();
    scope_.time = scope_.has_time ? input.times[step.row] : watermark_;
    scope_.watermark = input.watermarks.empty() ? watermark_ : input.watermarks[step.row];
    Deliver(step.slot, rows_[step.slot], step.row);
  }

  void FireEventTimers(Timestamp until) {
    scope_.input_ended = until >= kEndOfTime;
    while (scope_.event_timers.Next() <= until) Fire(scope_.event_timers);
  }

  void Fire(Timers& timers) {
    const bool by_clock = &timers == &scope_.clock_timers;
    scope_.firing = timers.Pop();
    scope_.firing_from = &timers;
    scope_.phase = Phase::kTimer;
    scope_.step = -1;
    scope_.has_time = true;
    scope_.time = by_clock ? watermark_ : scope_.firing.time;
    scope_.watermark = std::max(watermark_, scope_.time);
    by_clock ? keyed_->on_clock_timer(scope_.firing.time) : keyed_->on_timer(scope_.firing.time);
  }

  void WriteAnswer(FrameWriter& answer) {
    const auto move_out = [&](auto& values) {
      answer.Array(values);
      values.clear();
    };
    new_states_.MoveTo(answer);
    move_out(next_event_timers_);
    move_out(next_clock_timers_);
    for (Output* output : scope_.outputs) {
      output->rows.MoveRowsTo(answer);
      move_out(output->times);
      move_out(output->origins);
    }
    std::sort(scope_.late_steps.begin(), scope_.late_steps.end());
    move_out(scope_.late_steps);
  }

  AnyProcess& function_;
  AnyKeyedProcess* keyed_;
  Scope& scope_;
  SlotTypes types_;
  bool ordered_ = false;

  Timestamp watermark_;
  std::vector<ColumnView> rows_;
  ColumnView old_states_{TypeOf<Bytes>(), "the state"};
  std::array<Input, 2> inputs_;
  std::span<const std::uint8_t> turns_;
  std::vector<std::uint32_t> places_;
  std::vector<Step> steps_;

  ColumnBuilder new_states_{TypeOf<Bytes>()};
  std::vector<Timestamp> next_event_timers_;
  std::vector<Timestamp> next_clock_timers_;
};

}  // namespace detail
}  // namespace v1
}  // namespace weir

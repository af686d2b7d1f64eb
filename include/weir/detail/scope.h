#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "weir/detail/column.h"
#include "weir/detail/timers.h"

namespace weir {
inline namespace v1 {
namespace detail {

class StateCell;
struct Output;

/// Which of a process function's methods is running.
enum class Phase { kNone, kRow, kTimer, kBroadcast };

/// What a process function shares with the loop that calls it: what it has declared, and what it is being called for.
struct Scope {
  static constexpr int kLongestChain = 100'000;

  std::vector<StateCell*> keyed_states;
  std::vector<StateCell*> broadcast_states;
  std::vector<Output*> outputs;
  std::int64_t flags = 0;
  bool described = false;

  Phase phase = Phase::kNone;
  /// The row's place among the call's steps, or -1 for a timer.
  std::int32_t step = -1;
  bool has_time = false;
  Timestamp time;
  /// The one that the row is judged by, or for a timer the node's.
  Timestamp watermark = kStartOfTime;
  bool input_ended = false;
  Timestamp clock;
  std::vector<std::int32_t> late_steps;

  Timers event_timers;
  Timers clock_timers;
  Timers::Timer firing;
  const Timers* firing_from = nullptr;

  bool HasKeyAtHand() const { return phase == Phase::kRow || phase == Phase::kTimer; }

  void RequireKeyAtHand(const char* what) const {
    if (!HasKeyAtHand()) throw Error(std::string(what) + " is only for a row or a timer, not open() or on_broadcast()");
  }

  void RequireUndescribed(const std::string& name) const {
    if (described) throw Error(Quoted(name) + " is made too late; states and side outputs are members of the function");
  }

  /// A timer that a timer sets can fire in the same call, so a chain of them could keep that call from returning.
  void SetTimer(Timers& timers, Timestamp due) {
    RequireKeyAtHand("a timer");
    const bool chained = phase == Phase::kTimer && (input_ended || firing_from != &timers || due <= firing.time);
    if (chained && firing.chain >= kLongestChain) {
      throw Error("timers have set each other " + std::to_string(kLongestChain) + " times " +
                  (input_ended ? "since the input ended; set none once input_ended() is true"
                               : "without moving on; a timer must set a later one than itself"));
    }
    timers.Set({std::clamp(due, kStartOfTime, kEndOfTime), chained ? firing.chain + 1 : 0});
  }
};

/// The rows that a process function has emitted to one of its outputs in this call.
struct Output {
  Output(Scope& owner, std::string output_name, const Type& row)
      : scope(owner), name(std::move(output_name)), type(row), rows(row) {
    scope.RequireUndescribed(name);
    scope.outputs.push_back(this);
  }
  Output(const Output&) = delete;
  Output& operator=(const Output&) = delete;

  /// Notes the time and the origin of the row that is added next.
  void Stamp() {
    using namespace std::chrono_literals;
    constexpr Timestamp kFirst = Date(std::chrono::year(1) / 1 / 1);
    constexpr Timestamp kLast = Date(std::chrono::year(10000) / 1 / 1) - 1us;
    scope.RequireKeyAtHand("emit()");
    // A timer or a watermark can lie outside the years that a row's time may have.
    times.push_back(std::clamp(scope.time, kFirst, kLast));
    origins.push_back(scope.step);
  }

  Scope& scope;
  std::string name;
  Type type;
  ColumnBuilder rows;
  std::vector<Timestamp> times;
  std::vector<std::int32_t> origins;
};

}  // namespace detail
}  // namespace v1
}  // namespace weir

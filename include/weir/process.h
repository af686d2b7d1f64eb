#pragma once

#include <string>
#include <utility>

#include "weir/function.h"

namespace weir {
inline namespace v1 {
namespace detail {

/// What any function in a `process` node can ask.
class AnyProcess : public Function {
 protected:
  explicit AnyProcess(const Type& output) : output_(scope_, "", output) {}

  /// The event time of the row or the timer. The rows that are emitted for it carry this time.
  Timestamp time() const {
    if (!scope_.has_time) throw Error("time() needs event time, which these rows lack; give their source a `time`");
    return scope_.time;
  }

  /// The watermark that the row is judged by. For a timer it is the node's, which depends on how rows were batched.
  Timestamp watermark() const {
    scope_.RequireKeyAtHand("watermark()");
    return scope_.watermark;
  }

  /// The clock, as it was when this batch began.
  Timestamp now() const {
    scope_.RequireKeyAtHand("now()");
    return scope_.clock;
  }

  /// Whether the watermark has reached kEndOfTime, so that every timer of event time is due.
  bool input_ended() const { return scope_.input_ended; }

 private:
  friend Access;

  Scope scope_;
  Output output_;
};

/// The timers of a keyed function. A key has at most one of each kind for each time.
class AnyKeyedProcess {
 public:
  /// Comes once the watermark has reached the time. The end of the input fires all that are left.
  virtual void on_timer(Timestamp /*time*/) {}

  /// Comes once the clock has reached the time. Those that are left at the end of the input never fire.
  virtual void on_clock_timer(Timestamp /*time*/) {}

 protected:
  explicit AnyKeyedProcess(Scope& scope) : keyed_scope_(scope) {}
  virtual ~AnyKeyedProcess() = default;

  void set_timer(Timestamp time) { keyed_scope_.SetTimer(keyed_scope_.event_timers, time); }
  void set_clock_timer(Timestamp time) { keyed_scope_.SetTimer(keyed_scope_.clock_timers, time); }
  void cancel_timer(Timestamp time) { Cancel(keyed_scope_.event_timers, time); }
  void cancel_clock_timer(Timestamp time) { Cancel(keyed_scope_.clock_timers, time); }

 private:
  friend Access;

  void Cancel(Timers& timers, Timestamp time) {
    keyed_scope_.RequireKeyAtHand("a timer");
    timers.Cancel(std::clamp(time, kStartOfTime, kEndOfTime));
  }

  Scope& keyed_scope_;
};

/// The library's way to what users' classes inherit but must not touch.
struct Access {
  static Scope& ScopeOf(AnyProcess& function) { return function.scope_; }
  static Scope& KeyedScopeOf(AnyKeyedProcess& function) { return function.keyed_scope_; }
  static Output& OutputOf(AnyProcess& function) { return function.output_; }

  template <typename Keyed>
  static auto& KeyOf(Keyed& function) {
    return function.key_;
  }

  template <typename Batched>
  static void RunBatch(Batched& function, const auto& batch) {
    function.Run(batch);
  }

  static void Open(Function& function, int task, int tasks) {
    function.task_ = task;
    function.tasks_ = tasks;
    function.open();
  }
};

}  // namespace detail

/// A function that is called for each row, and emits any number of them.
template <typename In, typename Out>
class Process : public detail::AnyProcess {
 public:
  virtual void on_row(const In& row) = 0;

 protected:
  Process() : Process(detail::RowTypeOf<Out>()) {}
  explicit Process(const detail::Type& output) : AnyProcess(output) {}

  void emit(const Out& row) { Emitter<Out>(detail::Access::OutputOf(*this)).emit(row); }
};

/// The same, with states and timers for each key. `Key` is the type of the key's column, or a std::tuple of several.
/// A key's rows keep their order, but those of different keys do not. Only states outlast a failure.
template <typename Key, typename In, typename Out>
class KeyedProcess : public Process<In, Out>, public detail::AnyKeyedProcess {
 protected:
  KeyedProcess() : AnyKeyedProcess(detail::Access::ScopeOf(*this)) {}

  /// The key of the row or the timer.
  const Key& key() const { return key_; }

 private:
  friend detail::Access;

  Key key_{};
};

/// A second base of a function that has a connected input.
template <typename T>
class Connected {
 public:
  virtual ~Connected() = default;
  virtual void on_connected(const T& row) = 0;
};

/// A second base of a function that has a broadcast input.
template <typename T>
class Broadcast {
 public:
  virtual ~Broadcast() = default;

  /// Every task gets every such row. It may edit a BroadcastState, but has no key and cannot emit.
  virtual void on_broadcast(const T& row) = 0;
};

/// A further output of a function, as its member: `weir::SideOutput<Payment> odd_{this, "odd"};`
template <typename T>
class SideOutput {
 public:
  SideOutput(detail::AnyProcess* owner, std::string name)
      : output_(detail::Access::ScopeOf(*owner), std::move(name), detail::RowTypeOf<T>()) {}

  void emit(const T& row) { Emitter<T>(output_).emit(row); }

 private:
  detail::Output output_;
};

}  // namespace v1
}  // namespace weir

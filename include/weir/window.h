#pragma once

#include <optional>
#include <string>

#include "weir/detail/type.h"

namespace weir {
inline namespace v1 {

/// The bounds of a window, whose end is not in it. Those of a count or global window are kStartOfTime and kEndOfTime.
struct Window {
  Timestamp start;
  Timestamp end;
};

namespace detail {

struct WindowShape {
  enum Kind { kTumbling, kSliding, kSession, kCount, kGlobal };

  Kind kind = kGlobal;
  /// Of a session, the gap.
  Duration size{};
  Duration every{};
  Duration offset{};
  std::int64_t rows = 0;
  Duration lateness{};
  bool late_behind_watermark = false;

  bool IsAligned() const { return kind == kTumbling || kind == kSliding; }
  bool GoesByTime() const { return IsAligned() || kind == kSession; }
};

}  // namespace detail

/// How a key's rows fall into windows. The shapes and their options are those of a job's `window` operator.
class Windows {
 public:
  static Windows tumbling(Duration size) { return Windows({Shape::kTumbling, Positive(size, "size"), size}); }

  static Windows sliding(Duration size, Duration every) {
    Require(Positive(size, "size") >= Positive(every, "step"), "a sliding window's step must be at most its size");
    Require((size - Duration(1)) / every < 10'000, "a row would be in over 10,000 sliding windows");
    return Windows({Shape::kSliding, size, every});
  }

  static Windows session(Duration gap) { return Windows({Shape::kSession, Positive(gap, "gap")}); }

  static Windows count(std::int64_t rows) {
    Require(rows > 0, "a count window needs at least one row");
    return Windows({.kind = Shape::kCount, .rows = rows});
  }

  static Windows global() { return Windows(Shape()); }

  [[nodiscard]] Windows offset(Duration shift) const {
    Require(shape_.IsAligned(), "only tumbling and sliding windows take an offset");
    return With(&Shape::offset, shift % shape_.every);
  }

  /// Rows this much later make the window fire again. A C++ function's new result takes no earlier one back.
  [[nodiscard]] Windows allowed_lateness(Duration lateness) const {
    Require(shape_.GoesByTime(), "count and global windows take no allowed lateness");
    return With(&Shape::lateness, lateness == Duration::zero() ? lateness : Positive(lateness, "allowed lateness"));
  }

  /// The stricter rule, by which a row can be late while its window is open.
  [[nodiscard]] Windows late_when_behind_watermark() const {
    Require(shape_.IsAligned(), "only tumbling and sliding windows have a choice of when a row is late");
    return With(&Shape::late_behind_watermark, true);
  }

 private:
  using Shape = detail::WindowShape;

  friend const Shape& ShapeOf(const Windows& windows) { return windows.shape_; }

  explicit Windows(const Shape& shape) : shape_(shape) {}

  static void Require(bool holds, const std::string& otherwise) {
    if (!holds) throw Error(otherwise);
  }

  static Duration Positive(Duration duration, const std::string& what) {
    Require(duration > Duration::zero() && duration <= detail::kLongestDuration,
            "a window's " + what + " must be above 0, and at most 1,000 years");
    return duration;
  }

  template <typename T>
  Windows With(T Shape::* option, T value) const {
    Windows changed = *this;
    changed.shape_.*option = value;
    return changed;
  }

  Shape shape_;
};

enum class Action { kWait, kFire, kPurge, kFireAndPurge };

/// What a trigger knows of its window, and the window's two timers. They go with the window.
struct TriggerContext {
  const Window window;
  /// The row's or the timer's event time, if there is one, and the clock.
  const Timestamp time;
  const Timestamp now;
  /// Set one to be called at that time. It is reset when it fires.
  std::optional<Timestamp>& timer;
  std::optional<Timestamp>& clock_timer;
};

/// Decides when a window of T fires, and when it forgets its rows. Each window has its own copy, and keeps what is in
/// its WEIR_FIELDS, which may list nothing. When sessions merge, the earlier one's copy stays, and is given the other
/// if it has a `merge(const Self&)`.
template <typename T>
class Trigger {
 public:
  virtual ~Trigger() = default;

  /// Comes once the row is in the window.
  virtual Action on_row(const T& /*row*/, TriggerContext& /*context*/) { return Action::kWait; }
  virtual Action on_timer(TriggerContext& /*context*/) { return Action::kFire; }
  virtual Action on_clock_timer(TriggerContext& /*context*/) { return Action::kFire; }

  /// Comes when the window closes, and again after rows that the allowed lateness lets in.
  virtual Action on_end(TriggerContext& /*context*/) { return Action::kFire; }
};

}  // namespace v1
}  // namespace weir

#pragma once

#include <algorithm>
#include <vector>

#include "weir/detail/bytes.h"

namespace weir {
inline namespace v1 {
namespace detail {

/// The protocol's time for no timer.
inline constexpr Timestamp kNever = Timestamp::max();

/// One key's timers of one kind, with at most one for each time.
class Timers {
 public:
  struct Timer {
    Timestamp time;
    /// How many timers have led to this one in a chain that may never end. It is not stored.
    int chain = 0;
  };

  bool empty() const { return first_ == timers_.size(); }
  Timestamp Next() const { return empty() ? kNever : timers_[first_].time; }
  Timer Pop() { return timers_[first_++]; }

  void Clear() {
    timers_.clear();
    first_ = 0;
  }

  void Set(Timer timer) {
    if (empty()) Clear();
    const auto place = PlaceOf(timer.time);
    if (place == timers_.end() || place->time != timer.time) timers_.insert(place, timer);
  }

  void Cancel(Timestamp time) {
    const auto place = PlaceOf(time);
    if (place != timers_.end() && place->time == time) timers_.erase(place);
  }

  void Read(Cursor& in) {
    for (std::size_t left = in.GetCount(); left > 0; --left) timers_.push_back({in.Get<Timestamp>()});
  }

  void Write(Buffer& out) const {
    out.PutVarint(timers_.size() - first_);
    for (std::size_t i = first_; i < timers_.size(); ++i) out.Put(timers_[i].time);
  }

 private:
  std::vector<Timer>::iterator PlaceOf(Timestamp time) {
    return std::partition_point(timers_.begin() + static_cast<std::ptrdiff_t>(first_), timers_.end(),
                                [time](const Timer& timer) { return timer.time < time; });
  }

  // Ascending. Those before `first_` have fired.
  std::vector<Timer> timers_;
  std::size_t first_ = 0;
};

}  // namespace detail
}  // namespace v1
}  // namespace weir

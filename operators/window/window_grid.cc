#include "operators/window/window_grid.h"

namespace weir {
namespace {

// Any recent instant does, as zones have differed by whole hours since long before.
constexpr Micros kYear2020 = 1'577'836'800 * kSecond;

}  // namespace

WindowGrid::WindowGrid(const proto::Window& settings)
    : global_(settings.shape() == proto::Window::GLOBAL || settings.shape() == proto::Window::GROUP),
      cumulates_(settings.cumulates()),
      size_(settings.size()),
      every_(settings.every_micros()),
      offset_(settings.offset_micros()),
      zone_(TimeZone::Named(settings.timezone())) {
  // Windows whose step divides an hour keep their length when the clocks change, so the hour that comes twice stays
  // two.
  if (settings.shape() == proto::Window::ALIGNED && kHour % every_ == 0) {
    offset_ -= zone_.ToLocal(kYear2020) - kYear2020;
    zone_ = {};
  }
}

WindowGrid::Slice WindowGrid::SliceAt(Micros grid_time) const {
  if (global_) return {kBeginningOfTime, kEndOfTime, kEndOfTime, kEndOfTime};
  const Micros last_start = FloorTo(grid_time - offset_, every_) + offset_;
  const Micros first_window = WindowAfter(grid_time);
  if (cumulates_) return {last_start, first_window, first_window, StartOf(first_window) + size_};
  return {std::max(last_start, first_window - every_), std::min(last_start + every_, first_window), first_window,
          last_start + size_};
}

Micros WindowGrid::StartOf(Micros window) const {
  if (global_) return kBeginningOfTime;
  return cumulates_ ? FloorTo(window - 1 - offset_, size_) + offset_ : window - size_;
}

Micros WindowGrid::WindowAfter(Micros grid_time) const {
  if (global_) return grid_time < kEndOfTime ? kEndOfTime : INT64_MAX;
  return FloorTo(grid_time - offset_ - size_, every_) + every_ + offset_ + size_;
}

void WindowGrid::Describe(Micros window, proto::Due& due) const {
  due.set_time(global_ ? kEndOfTime : ToInstant(window));
  if (!global_) due.set_window_start(ToInstant(StartOf(window)));
}

}  // namespace weir

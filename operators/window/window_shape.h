#pragma once

#include <string>

#include "operators/aggregate/distinct_members.h"
#include "operators/window/window.pb.h"

namespace weir {

constexpr std::int64_t kMaxWindowsPerRow = 10'000;

inline bool HasBounds(const proto::Window& window) {
  return window.shape() == proto::Window::ALIGNED || window.shape() == proto::Window::SESSION;
}
inline bool UsesEventTime(const proto::Window& window) { return HasBounds(window) && !window.processing_time(); }

/// The shape, and the options that stored state depends on, in words.
std::string DescribeShape(const proto::Window& window);

/// A group that expires has to take all its values with it, so it keeps them in its bag.
inline bool KeepsDistinctMembers(const proto::Window& window) {
  return window.shape() == proto::Window::GROUP && window.time_to_live_micros() == 0 &&
         DistinctMembers::AreKeptFor(window.aggregates());
}

}  // namespace weir

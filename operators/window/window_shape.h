#pragma once

#include <string>

#include "operators/window/window.pb.h"

namespace weir {

constexpr std::int64_t kMaxWindowsPerRow = 10'000;

inline bool HasBounds(const proto::Window& window) {
  return window.shape() == proto::Window::ALIGNED || window.shape() == proto::Window::SESSION;
}
inline bool UsesEventTime(const proto::Window& window) { return HasBounds(window) && !window.processing_time(); }

/// The shape, and the options that stored state depends on, in words.
std::string DescribeShape(const proto::Window& window);

}  // namespace weir

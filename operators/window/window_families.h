#pragma once

#include <cstdint>

namespace weir {

// The ids of the families of tables that windows store, which can never change.

/// A tumbling, sliding or global window's slices, a count window's open rows, each key's sessions, or a group's totals.
constexpr std::uint8_t kMainFamily = 0;
/// No shape has both of these.
constexpr std::uint8_t kChangedSessionsFamily = 1;
constexpr std::uint8_t kPartlyLateFamily = 1;
constexpr std::uint8_t kEmittedFamily = 2;
constexpr std::uint8_t kChangedFamily = 3;
/// Empty at every barrier.
constexpr std::uint8_t kMergedFamily = 4;
/// The values of large distinct counts, in groups without a window.
constexpr std::uint8_t kMembersFamily = 5;

}  // namespace weir

#pragma once

#include <chrono>
#include <cstdint>
#include <limits>

namespace weir {

/// A span of wall-clock time.
using Duration = std::chrono::microseconds;

/// A point on the monotonic clock.
using Instant = std::chrono::time_point<std::chrono::steady_clock, Duration>;

/// Microseconds since 1970 UTC, or a span of them. A plain integer, because columns hold these by the thousand.
using Micros = std::int64_t;

constexpr Micros kMillisecond = 1000;
constexpr Micros kSecond = 1000 * kMillisecond;
constexpr Micros kMinute = 60 * kSecond;
constexpr Micros kHour = 60 * kMinute;
constexpr Micros kDay = 24 * kHour;

/// Timestamps lie in the years 1 to 9999 and spans are at most 1,000 years, so sums of a few never overflow.
constexpr Micros kMinTimestamp = -62'135'596'800 * kSecond;
constexpr Micros kMaxTimestamp = 253'402'300'800 * kSecond - 1;
constexpr Micros kMaxSpan = 365'250 * kDay;

/// Watermarks before all input and after it. Both leave room to add or take away spans.
constexpr Micros kBeginningOfTime = std::numeric_limits<Micros>::min() / 2;
constexpr Micros kEndOfTime = std::numeric_limits<Micros>::max() / 2;

/// The wall clock, for calls that block. A state machine asks its Executor.
inline Micros SystemTime() {
  return std::chrono::duration_cast<Duration>(std::chrono::system_clock::now().time_since_epoch()).count();
}

constexpr bool IsValidTimestamp(Micros time) { return time >= kMinTimestamp && time <= kMaxTimestamp; }

/// Division that rounds down, also before 1970. Requires `divisor > 0`.
constexpr std::int64_t FloorDiv(std::int64_t value, std::int64_t divisor) {
  return value / divisor - (value % divisor < 0 ? 1 : 0);
}

constexpr std::int64_t FloorTo(std::int64_t value, std::int64_t step) { return FloorDiv(value, step) * step; }

}  // namespace weir

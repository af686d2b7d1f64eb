#pragma once

#include <string_view>

#include "runtime/time/time.h"

namespace weir {

/// The prefix of the counters of `histogram`. The rest of a name is a bucket, in microseconds.
constexpr std::string_view kDelayCounter = "delay ";

/// A delay, rounded up to two digits of the unit that people would say it in.
constexpr Micros DelayBucket(Micros delay) {
  Micros unit = 1;
  for (const Micros larger : {kMillisecond, kSecond, kMinute, kHour, kDay}) unit = delay >= larger ? larger : unit;
  Micros step = unit == 1 ? 1 : unit / 10;
  while (delay > 100 * step) step *= 10;
  return (delay + step - 1) / step * step;
}

}  // namespace weir

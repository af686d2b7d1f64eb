#pragma once

#include <string_view>

#include "runtime/base/bytes.h"
#include "runtime/time/time.h"

namespace weir {

/// A unit of the UTC calendar: a fixed span, or a number of months. Weeks start on Monday.
struct TimeUnit {
  Micros span = 0;
  int months = 0;

  /// Throws an invalid-input error for an unknown name.
  static TimeUnit Named(std::string_view name);

  Micros Floor(Micros time) const;

  /// A day that the month lacks becomes its last. The result may be out of a timestamp's range.
  Int128 Add(Micros time, std::int64_t count) const;

  /// Whole units, toward zero.
  std::int64_t CountBetween(Micros from, Micros to) const;
};

using TimePart = std::int64_t (*)(Micros);

/// What SQL's EXTRACT takes, in lower case. Throws an invalid-input error for an unknown name.
TimePart TimePartNamed(std::string_view name);

}  // namespace weir

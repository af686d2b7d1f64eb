#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "runtime/time/time.h"
#include "runtime/time/time_zone.h"

namespace weir {

struct CivilDate {
  int year;
  int month;
  int day;
};

/// Days since 1970. The date must exist.
std::int32_t ToDays(CivilDate date);
CivilDate ToCivilDate(std::int32_t days);
int DaysInMonth(int year, int month);

/// Reads `+01:00`, `+0100` or `+01`.
std::optional<Micros> ParseUtcOffset(std::string_view text);

/// Reads ISO 8601: a date alone, or with a time and perhaps an offset. With no offset it is local to `zone`.
std::optional<Micros> ParseIsoTimestamp(std::string_view text, const TimeZone& zone = {});

/// Appends `2026-01-01T10:00:00.000Z`, with six digits where they are needed.
void AppendIsoTimestamp(std::string& out, Micros time);
void AppendIsoDate(std::string& out, std::int32_t days);
std::string FormatTimestamp(Micros time);

/// How a source spells its timestamps. Thread-safe.
class TimestampFormat {
 public:
  /// ISO 8601, in UTC.
  TimestampFormat() = default;

  /// Takes `epoch_seconds`, `epoch_millis`, `epoch_micros`, a strftime pattern, or nothing for ISO 8601.
  /// Throws an invalid-input error for anything else.
  TimestampFormat(std::string_view format, TimeZone zone);

  std::optional<Micros> Parse(std::string_view text) const;

  /// Why Parse refused `text`, and what to change.
  std::string Complaint(std::string_view text) const;

 private:
  std::string name_;
  std::string pattern_;
  int epoch_digits_ = -1;  // Decimal places from the unit down to microseconds; negative if not an epoch format.
  TimeZone zone_;
};

}  // namespace weir

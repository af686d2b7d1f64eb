#include "coordinator/why/phrases.h"

#include <fmt/core.h>

#include <cmath>

#include "runtime/base/text.h"
#include "runtime/time/duration.h"

namespace weir {

std::string Roughly(Micros span) {
  const Micros step = span >= kDay ? kHour : span >= kHour ? kMinute : span >= kSecond ? kSecond : kMillisecond;
  return FormatDuration(FloorTo(std::max<Micros>(span, 0) + step / 2, step));
}

std::string Percent(double share) { return fmt::format("{:.0f}%", share * 100); }

std::string RowsASecond(double rate) {
  if (rate > 0 && rate < 0.95) return fmt::format("{:.1f} rows a second", rate);
  return Plural(std::llround(rate), "row") + " a second";
}

std::string Bytes(double bytes) {
  if (bytes < 1024) return fmt::format("{:.0f} B", bytes);
  for (const char* unit : {"KB", "MB", "GB"}) {
    bytes /= 1024;
    if (bytes < 1024) return fmt::format("{:.1f} {}", bytes, unit);
  }
  return fmt::format("{:.1f} TB", bytes / 1024);
}

}  // namespace weir

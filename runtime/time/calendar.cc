#include "runtime/time/calendar.h"

#include <algorithm>
#include <map>

#include "runtime/base/text.h"
#include "runtime/time/timestamp.h"

namespace weir {
namespace {

constexpr Micros kWeek = 7 * kDay;
constexpr Micros kFirstMonday = 4 * kDay;

std::int32_t DaysOf(Micros time) { return static_cast<std::int32_t>(FloorDiv(time, kDay)); }
CivilDate DateOf(Micros time) { return ToCivilDate(DaysOf(time)); }
Micros Within(Micros time, Micros span) { return time - FloorTo(time, span); }
int MonthNumber(Micros time) { return DateOf(time).year * 12 + DateOf(time).month - 1; }
std::int64_t DaysAfterMonday(Micros time) { return Within(time - kFirstMonday, kWeek) / kDay; }
std::int64_t DayOfYear(Micros time) { return DaysOf(time) - ToDays({DateOf(time).year, 1, 1}) + 1; }

// An ISO week belongs to the year of its Thursday.
std::int64_t IsoWeek(Micros time) { return (DayOfYear(time + (3 - DaysAfterMonday(time)) * kDay) - 1) / 7 + 1; }

template <typename T>
T LookUp(const std::map<std::string, T>& table, std::string_view name) {
  const auto found = table.find(AsciiLower(name));
  if (found != table.end()) return found->second;
  std::vector<std::string> names;
  names.reserve(table.size());
  for (const auto& entry : table) names.push_back(entry.first);
  Throw(Fault::kInvalid, "does not know the unit {}{}", Quote(name), Suggest(name, names));
}

}  // namespace

TimeUnit TimeUnit::Named(std::string_view name) {
  static const std::map<std::string, TimeUnit> units{{"microsecond", {1}},  {"millisecond", {kMillisecond}},
                                                     {"second", {kSecond}}, {"minute", {kMinute}},
                                                     {"hour", {kHour}},     {"day", {kDay}},
                                                     {"week", {kWeek}},     {"month", {0, 1}},
                                                     {"quarter", {0, 3}},   {"year", {0, 12}}};
  return LookUp(units, name);
}

Micros TimeUnit::Floor(Micros time) const {
  if (months == 0) return FloorTo(time - kFirstMonday, span) + kFirstMonday;
  const int month = MonthNumber(time) / months * months;
  return ToDays({month / 12, month % 12 + 1, 1}) * kDay;
}

Int128 TimeUnit::Add(Micros time, std::int64_t count) const {
  if (months == 0) return time + Int128{count} * span;
  const Int128 number = MonthNumber(time) + Int128{count} * months;
  if (number < 12 || number >= 120'000) return kEndOfTime;
  const int year = static_cast<int>(number / 12);
  const int month = static_cast<int>(number % 12) + 1;
  return ToDays({year, month, std::min(DateOf(time).day, DaysInMonth(year, month))}) * kDay + Within(time, kDay);
}

std::int64_t TimeUnit::CountBetween(Micros from, Micros to) const {
  if (months == 0) return (to - from) / span;
  if (to < from) return -CountBetween(to, from);
  const int count = (MonthNumber(to) - MonthNumber(from)) / months;
  return Add(from, count) > to ? count - 1 : count;
}

TimePart TimePartNamed(std::string_view name) {
  static const std::map<std::string, TimePart> parts{
      {"year", [](Micros time) -> std::int64_t { return DateOf(time).year; }},
      {"quarter", [](Micros time) -> std::int64_t { return (DateOf(time).month + 2) / 3; }},
      {"month", [](Micros time) -> std::int64_t { return DateOf(time).month; }},
      {"week", IsoWeek},
      {"day", [](Micros time) -> std::int64_t { return DateOf(time).day; }},
      {"doy", DayOfYear},
      {"dow", [](Micros time) { return (DaysAfterMonday(time) + 1) % 7 + 1; }},
      {"isodow", [](Micros time) { return DaysAfterMonday(time) + 1; }},
      {"hour", [](Micros time) { return Within(time, kDay) / kHour; }},
      {"minute", [](Micros time) { return Within(time, kHour) / kMinute; }},
      {"second", [](Micros time) { return Within(time, kMinute) / kSecond; }},
      {"millisecond", [](Micros time) { return Within(time, kSecond) / kMillisecond; }},
      {"microsecond", [](Micros time) { return Within(time, kSecond); }},
      {"epoch", [](Micros time) { return FloorDiv(time, kSecond); }}};
  return LookUp(parts, name);
}

}  // namespace weir

#include "runtime/time/duration.h"

#include <array>
#include <optional>

#include "runtime/base/error.h"
#include "runtime/base/text.h"
#include "runtime/data/decimal.h"

namespace weir {
namespace {

struct Unit {
  Micros span;
  std::string_view symbol;
  std::string_view word;
  std::string_view abbreviation;
};

constexpr std::array<Unit, 7> kUnits{{{7 * kDay, "w", "week", "wk"},
                                      {kDay, "d", "day", "day"},
                                      {kHour, "h", "hour", "hr"},
                                      {kMinute, "m", "minute", "min"},
                                      {kSecond, "s", "second", "sec"},
                                      {kMillisecond, "ms", "millisecond", "milli"},
                                      {1, "us", "microsecond", "micro"}}};

std::optional<Micros> SpanOf(std::string_view spelled) {
  if (spelled == "M") return std::nullopt;  // Too easily meant as a month.
  const std::string name = AsciiLower(spelled);
  const std::string_view singular = std::string_view(name).substr(0, name.size() - (name.ends_with('s') ? 1 : 0));
  for (const Unit& unit : kUnits) {
    if (name == unit.symbol || singular == unit.word || singular == unit.abbreviation) return unit.span;
  }
  return std::nullopt;
}

template <typename Predicate>
std::string_view TakeWhile(std::string_view& text, Predicate matches) {
  std::size_t length = 0;
  while (length < text.size() && matches(text[length])) ++length;
  const std::string_view taken = text.substr(0, length);
  text = Trim(text.substr(length));
  return taken;
}

}  // namespace

Micros ParseDuration(std::string_view text) {
  constexpr int kScale = 6;
  std::string_view rest = Trim(text);
  if (rest == "0") return 0;
  const bool negative = rest.starts_with('-');
  if (negative) rest.remove_prefix(1);
  Int128 total = 0;
  do {
    const std::string_view number = TakeWhile(rest, [](char c) { return IsDigit(c) || c == '.'; });
    const std::string_view unit = TakeWhile(rest, IsLetter);
    Int128 amount = 0;
    if (ParseDecimal(number, 24, kScale, Rounding::kRefuse, amount) != DecimalParse::kOk) {
      Throw(Fault::kInvalid, "{} is not a duration; write one such as 500ms, 10s, 1h30m or 10 minutes", Quote(text));
    }
    if (unit.empty()) {
      Throw(Fault::kInvalid, "{} has no unit; write a duration such as {}s or {}m", Quote(text), number, number);
    }
    const std::optional<Micros> span = SpanOf(unit);
    if (!span) Throw(Fault::kInvalid, "{} is not a unit of time; use us, ms, s, m, h, d or w", Quote(unit));
    total += amount * *span / PowerOfTen(kScale);
    if (total > kMaxSpan) Throw(Fault::kInvalid, "{} is longer than the limit of 1,000 years", Quote(text));
  } while (!rest.empty());
  return static_cast<Micros>(negative ? -total : total);
}

std::string FormatDuration(Micros span) {
  if (span == 0) return "0s";
  std::string text = span < 0 ? "-" : "";
  std::uint64_t rest = span < 0 ? -static_cast<std::uint64_t>(span) : span;
  for (const Unit& unit : kUnits) {
    const auto step = static_cast<std::uint64_t>(unit.span);
    if (unit.span > kDay || rest < step) continue;
    text += fmt::format("{}{}", rest / step, unit.symbol);
    rest %= step;
  }
  return text;
}

}  // namespace weir

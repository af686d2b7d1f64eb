#include "runtime/time/timestamp.h"

#include <array>

#include "runtime/base/bytes.h"
#include "runtime/base/error.h"
#include "runtime/base/text.h"
#include "runtime/data/decimal.h"

namespace weir {
namespace {

// The number in `count` digits at `at`, or -1.
inline int DigitsAt(std::string_view text, std::size_t at, std::size_t count) {
  if (at + count > text.size()) return -1;
  int number = 0;
  for (std::size_t i = at; i < at + count; ++i) {
    if (!IsDigit(text[i])) return -1;
    number = number * 10 + (text[i] - '0');
  }
  return number;
}

bool HasAt(std::string_view text, std::size_t at, char c) { return at < text.size() && text[at] == c; }

// The three numbers of eight bytes such as 10:30:00, with that `separator`. The first is -1 if it is anything else.
inline std::array<int, 3> TripleAt(std::string_view text, std::size_t at, std::uint64_t separator) {
  if (at + sizeof(std::uint64_t) > text.size()) return {-1};
  const std::uint64_t values = Load<std::uint64_t>(&text[at]) ^ (0x3030003030003030 | separator * 0x010000010000);
  // A byte's top bit comes to be set if it is over 9, or in a separator's place over 0.
  if ((((values + 0x76767f76767f7676) | values) & 0x8080808080808080) != 0) return {-1};
  const std::uint64_t pairs = values * 10 + (values >> 8);
  return {static_cast<int>(pairs & 0xff), static_cast<int>(pairs >> 24 & 0xff), static_cast<int>(pairs >> 48 & 0xff)};
}

// Reads hh:mm[:ss[.fraction]] from the front of `text`.
std::optional<Micros> TakeTimeOfDay(std::string_view& text) {
  const bool has_seconds = HasAt(text, 5, ':');
  const auto [hour, minute, second] =
      has_seconds ? TripleAt(text, 0, ':') : std::array{DigitsAt(text, 0, 2), DigitsAt(text, 3, 2), 0};
  if (hour < 0 || hour > 23 || minute < 0 || minute > 59 || second > 60 || text[2] != ':') return std::nullopt;
  Micros time = hour * kHour + minute * kMinute + second * kSecond;
  std::size_t at = has_seconds ? 8 : 5;
  if (has_seconds && (HasAt(text, at, '.') || HasAt(text, at, ','))) {
    static constexpr std::array<Micros, 6> kWeights{100'000, 10'000, 1'000, 100, 10, 1};
    const std::size_t first = ++at;
    for (; at < text.size() && IsDigit(text[at]); ++at) {
      if (at - first < kWeights.size()) time += (text[at] - '0') * kWeights[at - first];
    }
    if (at == first) return std::nullopt;
  }
  text.remove_prefix(at);
  return time;
}

void PutTwoDigits(char* at, std::uint32_t number) {
  at[0] = static_cast<char>('0' + number / 10);
  at[1] = static_cast<char>('0' + number % 10);
}

bool IsNumber(std::string_view text) {
  Int128 ignored = 0;
  return ParseDecimal(text, kMaxDecimalDigits, 0, Rounding::kDown, ignored) != DecimalParse::kNotANumber;
}

}  // namespace

std::int32_t ToDays(CivilDate date) {
  const std::chrono::sys_days days = std::chrono::year(date.year) / date.month / date.day;
  return static_cast<std::int32_t>(days.time_since_epoch().count());
}

CivilDate ToCivilDate(std::int32_t days) {
  const std::chrono::year_month_day date{std::chrono::sys_days(std::chrono::days(days))};
  return {static_cast<int>(date.year()), static_cast<int>(static_cast<unsigned>(date.month())),
          static_cast<int>(static_cast<unsigned>(date.day()))};
}

int DaysInMonth(int year, int month) {
  return static_cast<int>(static_cast<unsigned>((std::chrono::year(year) / month / std::chrono::last).day()));
}

std::optional<Micros> ParseUtcOffset(std::string_view text) {
  if (!text.starts_with('+') && !text.starts_with('-')) return std::nullopt;
  const int hours = DigitsAt(text, 1, 2);
  int minutes = -1;
  if (text.size() == 3) minutes = 0;
  if (text.size() == 5 || (text.size() == 6 && text[3] == ':')) minutes = DigitsAt(text, text.size() - 2, 2);
  if (hours < 0 || hours > 23 || minutes < 0 || minutes > 59) return std::nullopt;
  return (text[0] == '-' ? -1 : 1) * (hours * kHour + minutes * kMinute);
}

std::optional<Micros> ParseIsoTimestamp(std::string_view text, const TimeZone& zone) {
  const auto [year, month, day] = TripleAt(text, 2, '-');
  const CivilDate date{DigitsAt(text, 0, 2) * 100 + year, month, day};
  if (date.year < 1 || date.month < 1 || date.month > 12 || date.day < 1 ||
      (date.day > 28 && date.day > DaysInMonth(date.year, date.month))) {
    return std::nullopt;
  }
  Micros time = ToDays(date) * kDay;
  text.remove_prefix(10);
  if (!text.empty()) {
    if (text[0] != 'T' && text[0] != ' ' && text[0] != 't') return std::nullopt;
    text.remove_prefix(1);
    const std::optional<Micros> time_of_day = TakeTimeOfDay(text);
    if (!time_of_day) return std::nullopt;
    time += *time_of_day;
  }
  if (text.starts_with(' ')) text.remove_prefix(1);
  if (text.empty()) {
    time = zone.FromLocal(time);
  } else if (text != "Z" && text != "z" && text != "UTC") {
    const std::optional<Micros> offset = ParseUtcOffset(text);
    if (!offset) return std::nullopt;
    time -= *offset;
  }
  return IsValidTimestamp(time) ? std::optional(time) : std::nullopt;
}

void AppendIsoDate(std::string& out, std::int32_t days) {
  const CivilDate date = ToCivilDate(days);
  // Only a window's bound can lie outside these years.
  if (date.year < 0 || date.year > 9999) {
    out += fmt::format("{:+05}-{:02}-{:02}", date.year, date.month, date.day);
    return;
  }
  char text[] = "0000-00-00";
  PutTwoDigits(text, date.year / 100);
  PutTwoDigits(text + 2, date.year % 100);
  PutTwoDigits(text + 5, date.month);
  PutTwoDigits(text + 8, date.day);
  out.append(text, sizeof text - 1);
}

void AppendIsoTimestamp(std::string& out, Micros time) {
  const std::int64_t days = FloorDiv(time, kDay);
  const Micros of_day = time - days * kDay;
  AppendIsoDate(out, static_cast<std::int32_t>(days));
  const auto seconds = static_cast<std::uint32_t>(of_day / kSecond);
  const auto micros = static_cast<std::uint32_t>(of_day % kSecond);
  char text[] = "T00:00:00.000000Z";
  PutTwoDigits(text + 1, seconds / 3600);
  PutTwoDigits(text + 4, seconds / 60 % 60);
  PutTwoDigits(text + 7, seconds % 60);
  PutTwoDigits(text + 10, micros / 10'000);
  PutTwoDigits(text + 12, micros / 100 % 100);
  PutTwoDigits(text + 14, micros % 100);
  const std::size_t size = micros % kMillisecond == 0 ? 14 : 17;
  text[size - 1] = 'Z';
  out.append(text, size);
}

std::string FormatTimestamp(Micros time) {
  std::string text;
  AppendIsoTimestamp(text, time);
  return text;
}

TimestampFormat::TimestampFormat(std::string_view format, TimeZone zone) : name_(format), zone_(std::move(zone)) {
  if (format == "epoch_seconds") {
    epoch_digits_ = 6;
  } else if (format == "epoch_millis") {
    epoch_digits_ = 3;
  } else if (format == "epoch_micros") {
    epoch_digits_ = 0;
  } else if (format.find('%') != std::string_view::npos) {
    // cctz has its own spellings for Python's %f, and for an offset that may have a colon.
    pattern_ = ReplaceAll(ReplaceAll(ReplaceAll(format, "%S.%f", "%E*S"), "%f", "%E*f"), "%z", "%Ez");
    if (pattern_.find("%Z") != std::string::npos) {
      Throw(Fault::kInvalid, "%Z is not read, because zone abbreviations are ambiguous; use %z, or set timezone");
    }
  } else if (!format.empty()) {
    Throw(Fault::kInvalid,
          "timestamp format {} is no strftime pattern, such as \"%d/%m/%Y %H:%M\", and no known name{}", Quote(format),
          Suggest(format, {"epoch_seconds", "epoch_millis", "epoch_micros"}));
  }
}

std::optional<Micros> TimestampFormat::Parse(std::string_view text) const {
  if (epoch_digits_ < 0) return pattern_.empty() ? ParseIsoTimestamp(text, zone_) : zone_.Parse(pattern_, text);
  Int128 time = 0;
  if (ParseDecimal(text, 18, epoch_digits_, Rounding::kDown, time) != DecimalParse::kOk) return std::nullopt;
  return IsValidTimestamp(static_cast<Micros>(time)) ? std::optional(static_cast<Micros>(time)) : std::nullopt;
}

std::string TimestampFormat::Complaint(std::string_view text) const {
  if (epoch_digits_ >= 0) {
    return IsNumber(text) ? fmt::format("is outside the years 1 to 9999 as {}; is that the right format?", name_)
                          : fmt::format("is not a number, which format {} needs", name_);
  }
  if (!name_.empty()) return fmt::format("does not match the format {}", Quote(name_));
  if (IsNumber(text)) {
    return "is a bare number; give its unit as {type: timestamp, format: epoch_seconds}, epoch_millis or epoch_micros";
  }
  return "is not an ISO 8601 date or time; declare its spelling, as in {type: timestamp, format: \"%d/%m/%Y %H:%M\"}";
}

}  // namespace weir

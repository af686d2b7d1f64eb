#include "runtime/time/date_pattern.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

#include "runtime/base/error.h"
#include "runtime/base/text.h"

namespace weir {
namespace {

constexpr std::array<std::string_view, 12> kMonths{"January",   "February", "March",    "April",
                                                   "May",       "June",     "July",     "August",
                                                   "September", "October",  "November", "December"};
constexpr std::array<std::string_view, 7> kDaysFromThursday{"Thursday", "Friday",  "Saturday", "Sunday",
                                                            "Monday",   "Tuesday", "Wednesday"};

void AppendPadded(std::string& out, std::int64_t number, int width) {
  const fmt::format_int digits(number);
  if (std::cmp_less(digits.size(), width)) out.append(width - digits.size(), '0');
  out.append(digits.data(), digits.size());
}

std::string_view Shortened(std::string_view name, int count) { return count > 3 ? name : name.substr(0, 3); }

}  // namespace

DatePattern::DatePattern(std::string_view pattern) {
  bool quoted = false;
  for (std::size_t i = 0; i < pattern.size(); ++i) {
    const char c = pattern[i];
    if (c == '\'' && pattern.substr(i, 2) != "''") {
      quoted = !quoted;
    } else if (quoted || !IsLetter(c)) {
      pieces_.push_back({c, 0});
      if (c == '\'') ++i;
    } else if (std::string_view("yYwDMdEHhamsS").find(c) == std::string_view::npos ||
               (i > 0 && pattern[i - 1] == '%')) {
      Throw(Fault::kInvalid, "does not know the letter {} in {}; write a pattern such as 'yyyy-MM-dd HH:mm:ss.SSS'", c,
            Quote(pattern));
    } else {
      const std::size_t end = std::min(pattern.find_first_not_of(c, i), pattern.size());
      pieces_.push_back({c, static_cast<int>(end - i)});
      i = end - 1;
    }
  }
}

void DatePattern::Append(std::string& out, Micros time) const {
  const std::int64_t days = FloorDiv(time, kDay);
  const CivilDate date = ToCivilDate(static_cast<std::int32_t>(days));
  const Micros clock = time - days * kDay;
  // A week of ISO 8601 belongs to the year of its Thursday.
  const auto thursday = static_cast<std::int32_t>(FloorTo(days + 3, 7));
  for (const auto [letter, count] : pieces_) {
    switch (count == 0 ? '\0' : letter) {
      case 'y':
      case 'Y': {
        const int year = letter == 'y' ? date.year : ToCivilDate(thursday).year;
        AppendPadded(out, count == 2 ? year % 100 : year, count);
        break;
      }
      case 'w':
        AppendPadded(out, (thursday - ToDays({ToCivilDate(thursday).year, 1, 1})) / 7 + 1, count);
        break;
      case 'D':
        AppendPadded(out, days - ToDays({date.year, 1, 1}) + 1, count);
        break;
      case 'M':
        count > 2 ? void(out += Shortened(kMonths[date.month - 1], count)) : AppendPadded(out, date.month, count);
        break;
      case 'd':
        AppendPadded(out, date.day, count);
        break;
      case 'E':
        out += Shortened(kDaysFromThursday[days - FloorTo(days, 7)], count);
        break;
      case 'H':
        AppendPadded(out, clock / kHour, count);
        break;
      case 'h':
        AppendPadded(out, (clock / kHour + 11) % 12 + 1, count);
        break;
      case 'a':
        out += clock < 12 * kHour ? "AM" : "PM";
        break;
      case 'm':
        AppendPadded(out, clock % kHour / kMinute, count);
        break;
      case 's':
        AppendPadded(out, clock % kMinute / kSecond, count);
        break;
      case 'S':
        out += fmt::format("{:06}000", clock % kSecond).substr(0, count);
        break;
      default:
        out.push_back(letter);
    }
  }
}

Micros DatePattern::Resolution() const {
  const auto has = [&](std::string_view letters) {
    return std::ranges::any_of(pieces_, [&](const Piece& piece) {
      return piece.count > 0 && letters.find(piece.letter) != std::string_view::npos;
    });
  };
  return has("S") ? 1 : has("s") ? kSecond : has("m") ? kMinute : has("Hha") ? kHour : kDay;
}

std::string DatePattern::ToStrftime() const {
  std::string pattern;
  for (const auto [letter, count] : pieces_) {
    switch (count == 0 ? '\0' : letter) {
      case 'y':
        pattern += count == 2 ? "%y" : "%E4Y";
        break;
      case 'Y':
      case 'w':
      case 'D':
        Throw(Fault::kInvalid, "can write the letter {}, but not read it; a calendar year is yyyy, and a day dd",
              letter);
      case 'M':
        pattern += count > 2 ? "%b" : "%m";
        break;
      case 'd':
        pattern += "%d";
        break;
      case 'E':
        pattern += "%a";
        break;
      case 'H':
        pattern += "%H";
        break;
      case 'h':
        pattern += "%I";
        break;
      case 'a':
        pattern += "%p";
        break;
      case 'm':
        pattern += "%M";
        break;
      case 's':
        pattern += "%S";
        break;
      case 'S':
        pattern += "%E*f";
        break;
      default:
        pattern.append(letter == '%' ? 2 : 1, letter);
    }
  }
  return pattern;
}

}  // namespace weir

#include "runtime/data/decimal.h"

#include <fast_float/fast_float.h>

#include <algorithm>
#include <array>
#include <boost/multiprecision/cpp_int.hpp>

#include "runtime/base/text.h"

namespace weir {
namespace {

// Holds a product of two decimals, or one shifted by twice the greatest scale.
using Wide = boost::multiprecision::int512_t;

constexpr auto kPowersOfTen = [] {
  std::array<Int128, kMaxDecimalDigits + 1> powers{1};
  for (std::size_t i = 1; i < powers.size(); ++i) powers[i] = powers[i - 1] * 10;
  return powers;
}();

Wide WidePower(int exponent) { return boost::multiprecision::pow(Wide(10), exponent); }
Wide Widen(Scaled number, int scale) { return Wide(number.value) * WidePower(scale - number.scale); }

template <typename T>
T DivideRounded(const T& dividend, const T& divisor) {
  const auto magnitude = [](const T& value) { return value < 0 ? T(-value) : value; };
  T quotient = dividend / divisor;
  const T remainder = magnitude(dividend % divisor);
  if (remainder >= magnitude(divisor) - remainder) quotient += (dividend < 0) == (divisor < 0) ? 1 : -1;
  return quotient;
}

std::optional<Int128> Narrow(const Wide& value, int from_scale, int scale) {
  const Wide result = scale >= from_scale ? Wide(value * WidePower(scale - from_scale))
                                          : DivideRounded(value, WidePower(from_scale - scale));
  if (abs(result) >= Wide(kPowersOfTen.back())) return std::nullopt;
  const auto magnitude = static_cast<Int128>(abs(result).convert_to<UInt128>());
  return result < 0 ? -magnitude : magnitude;
}

struct NumberText {
  bool negative = false;
  std::string_view whole;
  std::string_view fraction;
  std::int64_t exponent = 0;
};

bool TakeSign(std::string_view& text) {
  const bool negative = text.starts_with('-');
  if (negative || text.starts_with('+')) text.remove_prefix(1);
  return negative;
}

std::string_view TakeDigits(std::string_view& text) {
  const std::string_view digits(text.begin(), std::ranges::find_if_not(text, IsDigit));
  text.remove_prefix(digits.size());
  return digits;
}

std::optional<NumberText> SplitNumber(std::string_view text) {
  NumberText number;
  number.negative = TakeSign(text);
  number.whole = TakeDigits(text);
  if (text.starts_with('.')) {
    text.remove_prefix(1);
    number.fraction = TakeDigits(text);
  }
  if (number.whole.empty() && number.fraction.empty()) return std::nullopt;
  if (text.starts_with('e') || text.starts_with('E')) {
    text.remove_prefix(1);
    const bool negative = TakeSign(text);
    const std::string_view digits = TakeDigits(text);
    if (digits.empty()) return std::nullopt;
    for (const char digit : digits)
      number.exponent = std::min<std::int64_t>(number.exponent * 10 + digit - '0', INT32_MAX);
    if (negative) number.exponent = -number.exponent;
  }
  return text.empty() ? std::optional(number) : std::nullopt;
}

}  // namespace

Int128 PowerOfTen(int exponent) { return kPowersOfTen[exponent]; }

DecimalParse ParseDecimal(std::string_view text, int precision, int scale, Rounding rounding, Int128& value) {
  const std::optional<NumberText> number = SplitNumber(text);
  if (!number) return DecimalParse::kNotANumber;
  // How many more digits lie left of the result's last place.
  std::int64_t places = std::ssize(number->whole) + number->exponent + scale;
  bool round_up = false;
  bool inexact = false;
  value = 0;
  for (const std::string_view digits : {number->whole, number->fraction}) {
    for (const char digit : digits) {
      if (places > 0) {
        if (value >= kPowersOfTen[precision - 1]) return DecimalParse::kTooLarge;
        value = value * 10 + (digit - '0');
      } else {
        round_up = round_up || (places == 0 && digit >= '5');
        inexact = inexact || digit != '0';
      }
      --places;
    }
  }
  if (places > 0 && value != 0) {
    if (places >= precision || value >= kPowersOfTen[precision - places]) return DecimalParse::kTooLarge;
    value *= kPowersOfTen[places];
  }
  if (inexact && rounding == Rounding::kRefuse) return DecimalParse::kTooPrecise;
  if (rounding == Rounding::kHalfUp ? round_up : inexact && number->negative) ++value;
  if (value >= kPowersOfTen[precision]) return DecimalParse::kTooLarge;
  if (number->negative) value = -value;
  return DecimalParse::kOk;
}

void AppendDecimal(std::string& out, Int128 value, int scale) {
  if (value < 0) out.push_back('-');
  fmt::format_to(std::back_inserter(out), "{:0{}}",
                 value < 0 ? -static_cast<UInt128>(value) : static_cast<UInt128>(value), scale + 1);
  if (scale > 0) out.insert(out.end() - scale, '.');
}

double DecimalToDouble(Int128 value, int scale) {
  // Both operands are exact here, so the quotient is rounded once.
  if (FitsDigits(value, 15) && scale <= 22)
    return static_cast<double>(value) / static_cast<double>(kPowersOfTen[scale]);
  std::string text;
  AppendDecimal(text, value, scale);
  double result = 0;
  fast_float::from_chars(text.data(), text.data() + text.size(), result);
  return result;
}

std::optional<Int128> Rescale(Scaled number, int scale) {
  const int shift = scale - number.scale;
  if (std::abs(shift) > kMaxDecimalDigits) return Narrow(Wide(number.value), number.scale, scale);
  Int128 result = number.value;
  if (shift < 0) result = DivideRounded(number.value, kPowersOfTen[-shift]);
  if (shift > 0 && __builtin_mul_overflow(number.value, kPowersOfTen[shift], &result)) return std::nullopt;
  return FitsDigits(result, kMaxDecimalDigits) ? std::optional(result) : std::nullopt;
}

std::optional<Int128> AddDecimals(Scaled a, Scaled b, int scale) {
  const int common = std::max(a.scale, b.scale);
  const std::optional<Int128> left = Rescale(a, common);
  const std::optional<Int128> right = Rescale(b, common);
  Int128 sum = 0;
  if (left && right && !__builtin_add_overflow(*left, *right, &sum)) return Rescale({sum, common}, scale);
  return Narrow(Widen(a, common) + Widen(b, common), common, scale);
}

std::optional<Int128> MultiplyDecimals(Scaled a, Scaled b, int scale) {
  if (FitsDigits(a.value, 19) && FitsDigits(b.value, 19)) return Rescale({a.value * b.value, a.scale + b.scale}, scale);
  return Narrow(Wide(a.value) * Wide(b.value), a.scale + b.scale, scale);
}

std::optional<Int128> DivideDecimals(Scaled a, Scaled b, int scale) {
  const int dividend_scale = scale + b.scale;
  if (dividend_scale < a.scale) {
    return Narrow(DivideRounded(Wide(a.value), Widen(b, a.scale - scale)), scale, scale);
  }
  if (const std::optional<Int128> dividend = Rescale(a, dividend_scale)) return DivideRounded(*dividend, b.value);
  return Narrow(DivideRounded(Widen(a, dividend_scale), Wide(b.value)), scale, scale);
}

std::optional<Int128> DecimalRemainder(Scaled a, Scaled b, int scale) {
  const int common = std::max(a.scale, b.scale);
  return Narrow(Widen(a, common) % Widen(b, common), common, scale);
}

}  // namespace weir

#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "runtime/base/bytes.h"

namespace weir {

constexpr int kMaxDecimalDigits = 38;

/// Requires `0 <= exponent <= 38`.
Int128 PowerOfTen(int exponent);

inline bool FitsDigits(Int128 value, int digits) { return value < PowerOfTen(digits) && value > -PowerOfTen(digits); }

/// What to do with digits past the scale.
enum class Rounding { kRefuse, kHalfUp, kDown };

enum class DecimalParse { kOk, kNotANumber, kTooLarge, kTooPrecise };

/// Reads `-12.5` or `1.2e3` exactly, as an integer scaled by 10^`scale`.
[[nodiscard]] DecimalParse ParseDecimal(std::string_view text, int precision, int scale, Rounding rounding,
                                        Int128& value);

void AppendDecimal(std::string& out, Int128 value, int scale);
double DecimalToDouble(Int128 value, int scale);

/// A decimal with its scale, as an operand.
struct Scaled {
  Int128 value;
  int scale;
};

/// These give the result at `scale`, rounded half away from zero, or nothing if it needs more than 38 digits.
/// A divisor must not be zero.
std::optional<Int128> Rescale(Scaled number, int scale);
std::optional<Int128> AddDecimals(Scaled a, Scaled b, int scale);
std::optional<Int128> MultiplyDecimals(Scaled a, Scaled b, int scale);
std::optional<Int128> DivideDecimals(Scaled a, Scaled b, int scale);
std::optional<Int128> DecimalRemainder(Scaled a, Scaled b, int scale);

}  // namespace weir

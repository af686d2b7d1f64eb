#include "runtime/data/value_parser.h"

#include <fast_float/fast_float.h>

#include <cmath>
#include <limits>

#include "runtime/base/text.h"

namespace weir {
namespace {

std::optional<std::uint8_t> ParseBoolean(std::string_view text) {
  for (const std::string_view word : {"true", "1", "t", "yes", "y"}) {
    if (EqualsIgnoringCase(text, word)) return 1;
  }
  for (const std::string_view word : {"false", "0", "f", "no", "n"}) {
    if (EqualsIgnoringCase(text, word)) return 0;
  }
  return std::nullopt;
}

std::optional<double> ParseDouble(std::string_view text) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  double value = 0;
  const auto [end, error] = fast_float::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  // Digits that came out infinite overflowed; "Infinity" is a value.
  if (std::isinf(value) && !IsLetter(text.back())) return std::nullopt;
  return value;
}

// Plain digits, too few to overflow.
template <typename T>
bool ParseShortInteger(std::string_view text, T& value) {
  const bool negative = text.starts_with('-');
  if (negative) text.remove_prefix(1);
  if (text.empty() || text.size() > std::numeric_limits<T>::digits10) return false;
  T size = 0;
  for (const char c : text) {
    if (!IsDigit(c)) return false;
    size = size * 10 + (c - '0');
  }
  value = negative ? -size : size;
  return true;
}

template <typename T>
bool AppendIfPresent(const std::optional<T>& value, Column& into) {
  if (value) into.Append(*value);
  return value.has_value();
}

}  // namespace

template <typename T>
bool ValueParser::AppendInteger(std::string_view text, Column& into) const {
  T value = 0;
  if (!ParseShortInteger(text, value)) {
    Int128 wide = 0;
    if (ParseDecimal(text, kMaxDecimalDigits, 0, Rounding::kRefuse, wide) != DecimalParse::kOk ||
        wide < std::numeric_limits<T>::min() || wide > std::numeric_limits<T>::max()) {
      return false;
    }
    value = static_cast<T>(wide);
  }
  into.Append(value);
  return true;
}

bool ValueParser::Append(std::string_view text, Column& into) const {
  if (type_.IsVariableWidth()) {
    into.Append(text);
    return true;
  }
  text = Trim(text);
  switch (type_.kind()) {
    case TypeKind::kBoolean:
      return AppendIfPresent(ParseBoolean(text), into);
    case TypeKind::kInt:
      return AppendInteger<std::int32_t>(text, into);
    case TypeKind::kBigInt:
      return AppendInteger<std::int64_t>(text, into);
    case TypeKind::kDouble:
      return AppendIfPresent(ParseDouble(text), into);
    case TypeKind::kDecimal: {
      Int128 value = 0;
      if (ParseDecimal(text, type_.precision(), type_.scale(), rounding_, value) != DecimalParse::kOk) return false;
      into.Append(value);
      return true;
    }
    case TypeKind::kTimestamp:
      return AppendIfPresent(format_.Parse(text), into);
    case TypeKind::kDate: {
      const std::optional<Micros> time = format_.Parse(text);
      if (!time || (rounding_ == Rounding::kRefuse && *time % kDay != 0)) return false;
      into.Append(static_cast<std::int32_t>(FloorDiv(*time, kDay)));
      return true;
    }
    default:
      return false;
  }
}

std::string ValueParser::Complaint(std::string_view text) const {
  text = Trim(text);
  if (type_.kind() == TypeKind::kTimestamp || type_.kind() == TypeKind::kDate) {
    if (format_.Parse(text)) return Quote(text) + " has a time of day, which a date would lose; use the type timestamp";
    return Quote(text) + " " + format_.Complaint(text);
  }
  if (!type_.IsNumeric()) return fmt::format("{} is not a {}", Quote(text), type_.ToString());
  Int128 ignored = 0;
  switch (ParseDecimal(text, kMaxDecimalDigits, type_.scale(), Rounding::kRefuse, ignored)) {
    case DecimalParse::kNotANumber:
      return fmt::format("{} is not a number, which {} needs{}", Quote(text), type_.ToString(),
                         text.find(',') == std::string_view::npos ? "" : "; write numbers as in 1234.5, with no comma");
    case DecimalParse::kTooPrecise:
      return fmt::format("{} has more decimal places than {} holds", Quote(text), type_.ToString());
    default:
      return fmt::format("{} overflows {}", Quote(text), type_.ToString());
  }
}

}  // namespace weir

#pragma once

#include <string>
#include <string_view>

#include "runtime/data/column.h"
#include "runtime/data/decimal.h"
#include "runtime/time/timestamp.h"

namespace weir {

/// Turns text into values of one type that is not nested. Spaces around anything but a string are ignored.
/// Thread-safe.
class ValueParser {
 public:
  /// With Rounding::kRefuse a number is taken only if nothing is lost.
  explicit ValueParser(Type type, TimestampFormat format = {}, Rounding rounding = Rounding::kRefuse)
      : type_(std::move(type)), format_(std::move(format)), rounding_(rounding) {}

  /// Appends the value and returns true, or leaves `into` alone.
  [[nodiscard]] bool Append(std::string_view text, Column& into) const;

  /// Why Append refused `text`, as a clause that starts with the text.
  std::string Complaint(std::string_view text) const;

 private:
  template <typename T>
  bool AppendInteger(std::string_view text, Column& into) const;

  Type type_;
  TimestampFormat format_;
  Rounding rounding_;
};

}  // namespace weir

#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "runtime/time/timestamp.h"

namespace weir {

/// A pattern such as `yyyy-MM-dd HH:mm`, as Flink's SQL functions take it. Names are English. Thread-safe.
class DatePattern {
 public:
  /// Throws an invalid-input error for a letter that it does not know.
  explicit DatePattern(std::string_view pattern);

  void Append(std::string& out, Micros time) const;

  /// All times in one such span, counted from midnight, give the same text.
  Micros Resolution() const;

  /// The same pattern, for reading with TimestampFormat.
  std::string ToStrftime() const;

 private:
  /// `count` times the letter, or one plain character if `count` is 0.
  struct Piece {
    char letter;
    int count;
  };

  std::vector<Piece> pieces_;
};

}  // namespace weir

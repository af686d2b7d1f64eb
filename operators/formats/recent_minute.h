#pragma once

#include <array>

#include "operators/formats/digits.h"
#include "runtime/time/time.h"

namespace weir {

/// Reads an ISO 8601 timestamp that differs from one that was read before only in its seconds and their fraction.
/// For a zone whose offset does not change within a minute.
class RecentMinute {
 public:
  /// How many bytes of the text Read looks at.
  static constexpr std::size_t kBytes = 32;

  /// `text` was read as `time`, and kBytes readable bytes start with it. The byte after it has to come again too.
  void Remember(std::string_view text, Micros time) {
    size_ = 0;
    if (text.size() < kFractionAt - 1 || text.size() >= kBytes || text[0] == ' ' || text[13] != ':' ||
        text[16] != ':' || text[kSecondsAt] > '5')
      return;
    const int digits =
        text.size() > kFractionAt && text[kFractionAt - 1] == '.' ? LeadingDigits(&text[kFractionAt]).second : 0;
    if (digits > kMostDigits) return;
    std::array<char, kBytes> compared{};
    std::fill_n(compared.begin(), text.size() + 1, -1);
    std::fill_n(&compared[kSecondsAt], 2, 0);
    std::fill_n(&compared[kFractionAt], digits, 0);
    compared_ = Load<Words>(compared.data());
    expected_ = Load<Words>(text.data());
    digits_ = digits;
    size_ = text.size();
    minute_ = time - SecondsIn(text.data());
  }

  /// The size of the timestamp that `text` starts with, which is put in `time`, or 0 if it is not such a one.
  std::size_t Read(const char* text, Micros& time) const {
    const auto word = [&](std::size_t i) { return (Load<std::uint64_t>(text + 8 * i) ^ expected_[i]) & compared_[i]; };
    const bool is_number = LeadingDigits(text + kSecondsAt).second >= 2 && text[kSecondsAt] <= '5' &&
                           LeadingDigits(text + kFractionAt).second >= digits_;
    if ((word(0) | word(1) | word(2) | word(3)) != 0 || !is_number) return 0;
    time = minute_ + SecondsIn(text);
    return size_;
  }

 private:
  using Words = std::array<std::uint64_t, kBytes / 8>;
  static constexpr std::size_t kSecondsAt = 17;
  static constexpr std::size_t kFractionAt = 20;
  static constexpr int kMostDigits = 6;

  Micros SecondsIn(const char* text) const {
    const std::uint64_t fraction = LeadingDigits(text + kFractionAt).first & ((std::uint64_t{1} << 8 * digits_) - 1);
    return ((text[kSecondsAt] - '0') * 10 + text[kSecondsAt + 1] - '0') * kSecond + NumberOf(fraction, kMostDigits);
  }

  Words expected_{};
  Words compared_{};
  std::size_t size_ = 0;
  int digits_ = 0;
  Micros minute_ = 0;
};

}  // namespace weir

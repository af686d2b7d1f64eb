#pragma once

#include <compare>
#include <concepts>
#include <string>
#include <string_view>

#include "weir/types.h"

namespace weir {
inline namespace v1 {

/// An exact number of `Digits` digits, of which `Places` follow the point: SQL's decimal(Digits, Places).
/// Whatever does not fit throws.
template <int Digits, int Places>
class Decimal {
  static_assert(Digits >= 1 && Digits <= 38 && Places >= 0 && Places <= Digits,
                "a Decimal has 1 to 38 digits, and no more places than digits");

 public:
  __extension__ using Units = __int128;

  Decimal() = default;
  Decimal(std::integral auto whole) : Decimal(Product(whole, PowerOfTen(Places))) {}

  /// From text such as "-12.50".
  explicit Decimal(std::string_view text) {
    const auto refusal = [&] { return Error('"' + std::string(text) + "\" is not a " + Name()); };
    const std::string_view number = text.substr(text.starts_with('-') || text.starts_with('+') ? 1 : 0);
    const std::string_view whole = number.substr(0, number.find('.'));
    std::string fraction(number.substr(whole.size() + (whole.size() < number.size() ? 1 : 0)));
    if (whole.empty() && fraction.empty()) throw refusal();
    if (fraction.find_first_not_of('0', Places) != std::string::npos) throw refusal();
    fraction.resize(Places, '0');
    for (const char digit : std::string(whole) + fraction) {
      if (digit < '0' || digit > '9' || units_ >= PowerOfTen(Digits - 1)) throw refusal();
      units_ = units_ * 10 + (digit - '0');
    }
    if (text.starts_with('-')) units_ = -units_;
  }

  /// From a count of its last place, such as cents.
  static Decimal from_units(Units units) {
    constexpr Units kBound = PowerOfTen(Digits);
    if (units >= kBound || units <= -kBound) Overflow();
    Decimal made;
    made.units_ = units;
    return made;
  }

  Units units() const { return units_; }
  double to_double() const { return static_cast<double>(units_) / static_cast<double>(PowerOfTen(Places)); }

  std::string to_string() const {
    std::string text;
    for (Units rest = units_ < 0 ? -units_ : units_; rest > 0 || text.size() <= Places; rest /= 10) {
      text.insert(text.begin(), static_cast<char>('0' + rest % 10));
    }
    if (Places > 0) text.insert(text.end() - Places, '.');
    return units_ < 0 ? '-' + text : text;
  }

  friend std::strong_ordering operator<=>(const Decimal&, const Decimal&) = default;
  friend Decimal operator-(Decimal value) { return from_units(-value.units_); }
  friend Decimal operator-(Decimal left, Decimal right) { return left + -right; }
  friend Decimal operator*(Decimal left, std::integral auto times) { return Product(left.units_, times); }
  friend Decimal operator+(Decimal left, Decimal right) {
    Units sum = 0;
    if (__builtin_add_overflow(left.units_, right.units_, &sum)) Overflow();
    return from_units(sum);
  }
  Decimal& operator+=(Decimal other) { return *this = *this + other; }
  Decimal& operator-=(Decimal other) { return *this = *this - other; }

 private:
  static constexpr Units PowerOfTen(int exponent) { return exponent == 0 ? 1 : 10 * PowerOfTen(exponent - 1); }
  static std::string Name() { return "decimal(" + std::to_string(Digits) + "," + std::to_string(Places) + ")"; }
  [[noreturn]] static void Overflow() { throw Error("a number is too large for a " + Name()); }

  static Decimal Product(Units left, Units right) {
    Units product = 0;
    if (__builtin_mul_overflow(left, right, &product)) Overflow();
    return from_units(product);
  }

  Units units_ = 0;
};

}  // namespace v1
}  // namespace weir

#pragma once

#include <charconv>
#include <initializer_list>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "weir/detail/type.h"

namespace weir {
inline namespace v1 {

/// Named texts: a function's `params`, or the variables of `--set`.
class Params {
 public:
  Params() = default;
  Params(std::initializer_list<std::pair<const std::string, std::string>> texts) : texts_(texts) {}
  /// `noun` is what errors call one of them.
  Params(std::map<std::string, std::string> texts, std::string noun)
      : texts_(std::move(texts)), noun_(std::move(noun)) {}

  /// Reads one as a std::string, bool, integer, double, Decimal or Duration. Throws if it is missing, or is none.
  template <typename T = std::string>
  T get(const std::string& name) const {
    const auto found = texts_.find(name);
    if (found == texts_.end()) throw Error("the " + noun_ + " " + detail::Quoted(name) + " is not set");
    const std::string& text = found->second;
    const auto refusal = [&](const std::string& wanted) {
      return Error("the " + noun_ + " " + detail::Quoted(name) + " is " + detail::Quoted(text) + ", but must be " +
                   wanted);
    };
    if constexpr (std::is_same_v<T, std::string>) {
      return text;
    } else if constexpr (std::is_same_v<T, bool>) {
      if (text != "true" && text != "false") throw refusal("true or false");
      return text == "true";
    } else if constexpr (std::is_arithmetic_v<T>) {
      T number{};
      const auto [end, fault] = std::from_chars(text.data(), text.data() + text.size(), number);
      if (fault == std::errc() && end == text.data() + text.size()) return number;
      throw refusal(std::is_integral_v<T> ? "a whole number of " + std::to_string(8 * sizeof(T)) + " bits"
                                          : "a number");
    } else if constexpr (std::is_same_v<T, Duration>) {
      if (const std::optional<Duration> duration = ParseDuration(text)) return *duration;
      throw refusal("a duration such as 500ms, 10s, 2m, 1h30m or 1d");
    } else {
      static_assert(detail::kIsDecimal<T>, "a parameter is a std::string, bool, integer, double, Decimal or Duration");
      try {
        return T(text);
      } catch (const Error&) {
        throw refusal("a " + detail::TypeOf<T>().spelling);
      }
    }
  }

  template <typename T = std::string>
  T get(const std::string& name, std::type_identity_t<T> fallback) const {
    return texts_.contains(name) ? get<T>(name) : std::move(fallback);
  }

 private:
  static std::optional<Duration> ParseDuration(std::string_view text) {
    using namespace std::chrono_literals;
    constexpr std::pair<std::string_view, Duration> kUnits[] = {
        {"ms", 1ms}, {"s", 1s}, {"m", 1min}, {"h", 1h}, {"d", 24h}};
    Duration sum{};
    if (text == "0") return sum;
    do {
      std::int64_t count = 0;
      const auto [end, fault] = std::from_chars(text.data(), text.data() + text.size(), count);
      text.remove_prefix(end - text.data());
      const auto* unit = std::begin(kUnits);
      while (unit != std::end(kUnits) && !text.starts_with(unit->first)) ++unit;
      if (fault != std::errc() || unit == std::end(kUnits)) return std::nullopt;
      if (count < 0 || count > (detail::kLongestDuration - sum) / unit->second) return std::nullopt;
      text.remove_prefix(unit->first.size());
      sum += count * unit->second;
    } while (!text.empty());
    return sum;
  }

  std::map<std::string, std::string> texts_;
  std::string noun_ = "parameter";
};

}  // namespace v1
}  // namespace weir

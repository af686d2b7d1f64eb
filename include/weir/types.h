#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <stdexcept>
#include <tuple>
#include <vector>

/// Lists a struct's fields, inside the struct. They are the columns of its rows, and what is stored of it in a state.
///
/// A field is a bool, std::int32_t, std::int64_t, double, std::string, Bytes, Timestamp, Date or Decimal; or a
/// std::optional, std::vector or std::map<std::string, T> of those; or another such struct. Only a std::optional can be
/// NULL. Outside states it may be a std::string_view, which lasts for the call that it is given to.
#define WEIR_FIELDS(...)                                       \
  auto weir_fields() { return ::std::tie(__VA_ARGS__); }       \
  auto weir_fields() const { return ::std::tie(__VA_ARGS__); } \
  static const char* weir_field_names() { return #__VA_ARGS__; }

namespace weir {
inline namespace v1 {

using Duration = std::chrono::microseconds;
using Timestamp = std::chrono::sys_time<Duration>;
using Date = std::chrono::sys_days;
using Bytes = std::vector<std::byte>;

/// The watermark before all input, and after it.
inline constexpr Timestamp kStartOfTime{Duration{-(std::int64_t{1} << 62)}};
inline constexpr Timestamp kEndOfTime{Duration{(std::int64_t{1} << 62) - 1}};

/// The key of rows that have none. A KeyedProcess or a window with it has one state for all rows, in one task.
using NoKey = std::tuple<>;

/// What this library throws. Like any other exception, it fails the job with its message.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace v1
}  // namespace weir

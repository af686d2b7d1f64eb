#pragma once

#include <boost/json/value.hpp>
#include <optional>
#include <string>
#include <string_view>

namespace weir {

// Boost reads a number with a fraction, or one beyond 64 bits, as a double, and not even as the nearest.
// In these documents such a number is a string that keeps its spelling, and only WriteExactJson tells it from others.

/// Empty if it is malformed, or deeper than 128 levels.
std::optional<boost::json::value> ParseExactJson(std::string_view text);

std::string WriteExactJson(const boost::json::value& value);

/// The same, but a string has no quotes or escapes.
std::string PlainTextOf(const boost::json::value& value);

}  // namespace weir

#pragma once

#include <cstdint>
#include <span>
#include <string_view>

namespace weir {

/// The offsets of all brackets, colons, commas and starts of values in a block of JSON lines, from simdjson's first
/// stage. None if any line is not UTF-8 or leaves a string open. They are valid until this thread's next call.
std::span<const std::uint32_t> IndexJson(std::string_view text);

}  // namespace weir

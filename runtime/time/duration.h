#pragma once

#include <string>
#include <string_view>

#include "runtime/time/time.h"

namespace weir {

/// Reads `500ms`, `1h30m`, `10 minutes` or `-5h`. Throws an invalid-input error that says how to write it.
Micros ParseDuration(std::string_view text);

/// The shortest exact spelling that ParseDuration reads.
std::string FormatDuration(Micros span);

}  // namespace weir

#pragma once

#include <string>

#include "runtime/config/setting.h"

namespace weir {

constexpr std::size_t kMaxJobBytes = 1 << 20;

/// Reads one YAML document. `file` is for the places. Throws an invalid-input error with a place.
Setting ReadYaml(std::string text, const std::string& file);

}  // namespace weir

#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace weir {

std::string ToBase64(std::string_view bytes);
std::optional<std::string> FromBase64(std::string_view text);

}  // namespace weir

#pragma once

#include <string>
#include <string_view>

namespace weir {

/// Both give 32 bytes.
std::string Sha256(std::string_view bytes);
std::string HmacSha256(std::string_view key, std::string_view text);

}  // namespace weir

#pragma once

#include <string_view>

namespace weir {

/// Makes this process the child that runs a user's library, as docs/user-code.md describes.
[[noreturn]] void HostLibrary(std::string_view language);

}  // namespace weir

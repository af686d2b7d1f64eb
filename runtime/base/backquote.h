#pragma once

#include "runtime/base/text.h"

namespace weir {

/// Any name, as an expression or a type must spell it.
inline std::string Backquote(std::string_view name) { return "`" + ReplaceAll(name, "`", "``") + "`"; }

}  // namespace weir

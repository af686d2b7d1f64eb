#pragma once

#include <string_view>

#include "runtime/data/type.h"
#include "runtime/expr/tokens.h"

namespace weir {

/// How deep arrays, maps and rows may nest in a type.
constexpr int kMaxTypeDepth = 16;

/// Reads a type as a job file or SQL spells it. Throws a TextError.
Type ParseType(Tokens& tokens);
Type ParseType(std::string_view text);

}  // namespace weir

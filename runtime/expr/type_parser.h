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

/// A time zone's name as a type holds it, which for UTC is empty. Throws a TextError at `offset` for an unknown one.
std::string CheckedZone(const std::string& name, std::size_t offset);

}  // namespace weir

#pragma once

#include <functional>
#include <optional>
#include <string>

#include "runtime/config/setting.h"

namespace weir {

/// Gives the value of `${NAME}`, if it has one.
using Variables = std::function<std::optional<std::string>(const std::string& name)>;

/// Puts values in for `${NAME}` and `${NAME:-default}` in all texts of a tree. `$${` stands for `${`. A value is
/// never searched again, and never changes the tree's shape. Secrets become references, as secret.h has them.
void SubstituteVariables(Setting& tree, const Variables& variables);

}  // namespace weir

#pragma once

#include "runtime/expr/binder.h"
#include "runtime/expr/function.h"
#include "runtime/user/libraries.h"

namespace weir {

/// Whether a value converts by itself to what a user's function takes, which is where nothing is lost.
bool ConvertsForUser(const Type& from, const Type& to);

/// The arguments of a call, as the function takes them. Throws a TextError.
std::vector<Bound> FitArguments(const Syntax& call, const NamedFunction& function, std::vector<Bound> arguments);

/// The kernel of a user's scalar function. It blocks while the function runs.
Overload UserOverload(const proto::UserFunction& function, const Signature& signature);

}  // namespace weir

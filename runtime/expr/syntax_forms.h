#pragma once

#include "runtime/expr/syntax.h"

/// Builds syntax, and spells some of SQL's calls in terms of others.
namespace weir::syntax {

/// Throws a TextError if the call then nests too deep.
void AddArgument(Syntax& call, Syntax argument);

template <typename... Arguments>
Syntax Call(std::string function, std::size_t offset, Arguments... arguments) {
  Syntax call{.kind = Syntax::Kind::kCall, .text = std::move(function), .offset = offset};
  (AddArgument(call, std::move(arguments)), ...);
  return call;
}

Syntax Text(std::string text, std::size_t offset);
Syntax Cast(Syntax value, Type target, std::size_t offset);

/// For a call that gives an instant.
Syntax InLocalZone(Syntax call, const Tokens& tokens);

/// Of a timestamp or a text.
Syntax TimeOfDay(Syntax value);

/// A call as it is written, or else what it stands for.
Syntax InPlainTerms(Syntax call, const Tokens& tokens);

}  // namespace weir::syntax

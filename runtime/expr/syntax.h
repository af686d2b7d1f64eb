#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "runtime/data/type.h"
#include "runtime/expr/tokens.h"

namespace weir {

/// How deep an expression may nest. Chains of AND, OR and IN do not nest.
constexpr int kMaxExpressionDepth = 200;

/// An expression as written. Operators and special forms are calls too: `a + b` calls "+".
struct Syntax {
  enum class Kind { kName, kNumber, kString, kNull, kStar, kCall };

  Kind kind = Kind::kNull;
  /// The name, the literal, or the function in lower case.
  std::string text;
  std::size_t offset = 0;
  std::vector<Syntax> arguments;
  /// What a cast casts to.
  Type target;
  /// For an aggregate: DISTINCT, and the condition of FILTER (WHERE ...) if it has one.
  bool distinct = false;
  std::vector<Syntax> filter;
  int depth = 1;

  bool IsCall(std::string_view function) const { return kind == Kind::kCall && text == function; }
};

/// Reads one expression, and leaves the tokens after it. Throws a TextError.
Syntax ParseExpression(Tokens& tokens);

/// Reads a text that is one expression.
Syntax ParseExpression(std::string_view text);

}  // namespace weir

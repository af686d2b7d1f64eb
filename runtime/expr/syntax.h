#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/data/type.h"
#include "runtime/expr/tokens.h"

namespace weir {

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
  /// The bytes of the text that it stands for, where it is a whole expression or an operand of AND or OR.
  std::size_t begin = 0;
  std::size_t end = 0;
  /// For a subquery, or a call with OVER: the number that the QueryHooks gave it.
  std::optional<std::size_t> attachment;

  bool IsCall(std::string_view function) const { return kind == Kind::kCall && text == function; }
};

/// Reads the parts of an expression that only a whole query can have, and returns a number for each.
class QueryHooks {
 public:
  virtual ~QueryHooks() = default;
  /// After an opening bracket. It becomes a call of "subquery", "exists" or "in subquery".
  virtual std::size_t ReadSubquery() = 0;
  /// After OVER.
  virtual std::size_t ReadWindow() = 0;
};

/// Reads one expression, and leaves the tokens after it. Throws a TextError.
Syntax ParseExpression(Tokens& tokens, QueryHooks* hooks = nullptr);

/// Reads a text that is one expression.
Syntax ParseExpression(std::string_view text);

}  // namespace weir

#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/base/error.h"

namespace weir {

/// A mistake at a byte of some SQL text. Whoever knows where the text stands turns the offset into a place.
class TextError : public Error {
 public:
  TextError(std::size_t offset, const std::string& cause) : Error(Fault::kInvalid, cause), offset_(offset) {}
  std::size_t offset() const { return offset_; }

 private:
  std::size_t offset_;
};

/// How deep an expression may nest. Chains of AND, OR and IN do not nest.
constexpr int kMaxExpressionDepth = 200;

[[noreturn]] void FailTooDeep(std::size_t offset);

struct Token {
  enum class Kind { kWord, kQuotedName, kString, kNumber, kSymbol, kEnd };

  Kind kind = Kind::kEnd;
  /// Without quotes and escapes.
  std::string text;
  std::size_t offset = 0;
  std::size_t end = 0;

  /// Whether this is the symbol `spelling`, or that word in any case.
  bool Is(std::string_view spelling) const;
  bool IsName() const { return kind == Kind::kWord || kind == Kind::kQuotedName; }
};

/// SQL text as tokens, for a parser to consume. Every failure is a TextError.
class Tokens {
 public:
  /// `in_query` is for whole statements, where Flink's defaults hold.
  explicit Tokens(std::string_view text, bool in_query = false);

  bool in_query() const { return in_query_; }

  /// The session's time zone, which TIMESTAMP_LTZ and the clock have from here on. Empty is UTC.
  const std::string& local_zone() const { return local_zone_; }
  void SetLocalZone(std::string zone) { local_zone_ = std::move(zone); }

  /// Past the last token, the end.
  const Token& Peek(std::size_t ahead = 0) const;
  const Token& Next();

  /// Consumes the next token if it Is `spelling`.
  bool Accept(std::string_view spelling);
  void Expect(std::string_view spelling);
  const Token& ExpectName(std::string_view what);
  int ExpectInteger(int least, int most, std::string_view what);
  void ExpectEnd() const;

  /// Where the last token that was consumed ends.
  std::size_t ConsumedEnd() const { return next_ == 0 ? 0 : tokens_[std::min(next_, tokens_.size()) - 1].end; }

  /// Lets each text in quotes be rewritten before it is parsed.
  void EditStrings(const std::function<void(Token&)>& edit);

  /// Runs `parse` one level deeper. All parsers of one text share the limit, so that none overflows the stack.
  template <typename Parse>
  auto Nested(Parse parse) {
    if (++nesting_ > kMaxExpressionDepth) FailTooDeep(Peek().offset);
    auto parsed = parse();
    --nesting_;
    return parsed;
  }

  /// "expected <what>, but found <the next token>"
  [[noreturn]] void FailExpecting(std::string_view what) const;

 private:
  std::vector<Token> tokens_;
  std::size_t next_ = 0;
  int nesting_ = 0;
  bool in_query_;
  std::string local_zone_;
};

}  // namespace weir

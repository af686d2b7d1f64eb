#include "runtime/expr/tokens.h"

#include <algorithm>
#include <charconv>

#include "runtime/base/text.h"

namespace weir {
namespace {

// Text that is pasted from a web page has these.
constexpr std::string_view kNoBreakSpace = "\xc2\xa0";

bool StartsWord(char c) { return IsLetter(c) || c == '_' || static_cast<unsigned char>(c) >= 0x80; }

class Lexer {
 public:
  explicit Lexer(std::string_view text) : text_(text) {}

  std::size_t at() const { return at_; }

  Token Next() {
    SkipSpaceAndComments();
    const std::size_t start = at_;
    const auto token = [&](Token::Kind kind) {
      return Token{kind, std::string(text_.substr(start, at_ - start)), start};
    };
    if (at_ == text_.size()) return token(Token::Kind::kEnd);
    if (Char() == '\'') return {Token::Kind::kString, Quoted(), start};
    if (Char() == '`') return {Token::Kind::kQuotedName, Quoted(), start};
    if (Char() == '"') throw TextError(at_, "write text in 'single quotes', and an odd name in `backticks`");
    if (StartsWord(Char())) {
      while (AtWord() || IsDigit(Char()) || Char() == '$') ++at_;
      return token(Token::Kind::kWord);
    }
    if (IsDigit(Char()) || (Char() == '.' && IsDigit(Char(1)))) {
      SkipNumber();
      return token(Token::Kind::kNumber);
    }
    SkipSymbol();
    return token(Token::Kind::kSymbol);
  }

 private:
  char Char(std::size_t ahead = 0) const { return at_ + ahead < text_.size() ? text_[at_ + ahead] : '\0'; }
  bool At(std::string_view prefix) const { return text_.substr(at_).starts_with(prefix); }
  bool AtWord() const { return StartsWord(Char()) && !At(kNoBreakSpace); }

  // Of all hints, only this one changes what a query means. The others stay comments.
  bool AtOptionsHint() const { return At("/*+") && AsciiLower(Trim(text_.substr(at_ + 3, 40))).starts_with("options"); }

  void SkipSpaceAndComments() {
    while (true) {
      if (IsSpace(Char())) {
        ++at_;
      } else if (At(kNoBreakSpace)) {
        at_ += kNoBreakSpace.size();
      } else if (At("--")) {
        at_ = std::min(text_.find('\n', at_), text_.size());
      } else if (At("/*") && !AtOptionsHint()) {
        const std::size_t end = text_.find("*/", at_ + 2);
        if (end == std::string_view::npos) throw TextError(at_, "this comment is never closed; end it with */");
        at_ = end + 2;
      } else {
        return;
      }
    }
  }

  std::string Quoted() {
    const std::size_t start = at_++;
    const char quote = text_[start];
    std::string value;
    for (; at_ < text_.size(); ++at_) {
      if (Char() == quote && (++at_, Char() != quote)) return value;
      value.push_back(Char());
    }
    throw TextError(start, fmt::format("this {0} is never closed; add another {0}", quote));
  }

  void SkipDigits() {
    while (IsDigit(Char())) ++at_;
  }

  void SkipNumber() {
    const std::size_t start = at_;
    SkipDigits();
    if (Char() == '.') ++at_;
    SkipDigits();
    const std::size_t sign = Char(1) == '+' || Char(1) == '-' ? 1 : 0;
    if ((Char() == 'e' || Char() == 'E') && IsDigit(Char(1 + sign))) at_ += 1 + sign;
    SkipDigits();
    if (AtWord()) {
      throw TextError(start,
                      "a number runs into a word; write a span as INTERVAL '5' MINUTE, and a name that starts with a "
                      "digit in `backticks`");
    }
  }

  void SkipSymbol() {
    if (At("==")) throw TextError(at_, "write = to compare, not ==");
    if (At("&&")) throw TextError(at_, "write AND, not &&");
    if (At("/*+")) {
      at_ += 3;
    } else if (At("<=") || At(">=") || At("<>") || At("!=") || At("||") || At("=>")) {
      at_ += 2;
    } else if (std::string_view("+-*/%=<>(),.[];{}?:|").find(Char()) != std::string_view::npos) {
      ++at_;
    } else {
      throw TextError(at_, fmt::format("unexpected character {}", Quote(text_.substr(at_, 1))));
    }
  }

  std::string_view text_;
  std::size_t at_ = 0;
};

}  // namespace

bool Token::Is(std::string_view spelling) const {
  return (kind == Kind::kWord || kind == Kind::kSymbol) && EqualsIgnoringCase(text, spelling);
}

Tokens::Tokens(std::string_view text, bool in_query) : in_query_(in_query) {
  Lexer lexer(text);
  do {
    tokens_.push_back(lexer.Next());
    tokens_.back().end = lexer.at();
  } while (tokens_.back().kind != Token::Kind::kEnd);
}

void FailTooDeep(std::size_t offset) {
  throw TextError(offset, fmt::format("the expression nests deeper than the limit of {} levels", kMaxExpressionDepth));
}

void Tokens::EditStrings(const std::function<void(Token&)>& edit) {
  for (Token& token : tokens_) {
    if (token.kind == Token::Kind::kString) edit(token);
  }
}

const Token& Tokens::Peek(std::size_t ahead) const { return tokens_[std::min(next_ + ahead, tokens_.size() - 1)]; }

const Token& Tokens::Next() {
  const Token& token = Peek();
  ++next_;
  return token;
}

bool Tokens::Accept(std::string_view spelling) {
  const bool found = Peek().Is(spelling);
  if (found) ++next_;
  return found;
}

void Tokens::Expect(std::string_view spelling) {
  if (!Accept(spelling)) FailExpecting(Quote(spelling));
}

const Token& Tokens::ExpectName(std::string_view what) {
  if (!Peek().IsName()) FailExpecting(what);
  return Next();
}

int Tokens::ExpectInteger(int least, int most, std::string_view what) {
  const std::string& text = Peek().text;
  int value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size() || value < least || value > most) {
    FailExpecting(fmt::format("{} from {} to {}", what, least, most));
  }
  Next();
  return value;
}

void Tokens::ExpectEnd() const {
  if (Peek().kind != Token::Kind::kEnd) FailExpecting("an operator or the end");
}

void Tokens::FailExpecting(std::string_view what) const {
  const Token& token = Peek();
  throw TextError(token.offset, fmt::format("expected {}, but found {}", what,
                                            token.kind == Token::Kind::kEnd ? "the end" : Quote(token.text)));
}

}  // namespace weir

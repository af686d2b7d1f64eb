#include "runtime/expr/syntax.h"

#include <algorithm>

#include "runtime/base/text.h"
#include "runtime/expr/syntax_forms.h"
#include "runtime/expr/type_parser.h"

namespace weir {
namespace {

using Kind = Syntax::Kind;
using syntax::AddArgument, syntax::Call, syntax::Cast, syntax::InLocalZone, syntax::InPlainTerms, syntax::Text,
    syntax::TimeOfDay;

Syntax NegatedIf(bool negated, Syntax test) {
  const std::size_t offset = test.offset;
  return negated ? Call("not", offset, std::move(test)) : std::move(test);
}

bool IsReserved(const Token& token) {
  constexpr std::string_view kWords[] = {"and",  "or",   "not",  "in", "is",   "like",  "between",
                                         "when", "then", "else", "as", "from", "where", "select"};
  return std::ranges::any_of(kWords, [&](std::string_view word) { return token.Is(word); });
}

bool AreAlike(const Syntax& a, const Syntax& b) {
  return a.kind == b.kind && a.text == b.text && std::ranges::equal(a.arguments, b.arguments, AreAlike);
}

// Recursive descent, from the loosest operator to the tightest.
class Parser {
 public:
  Parser(Tokens& tokens, QueryHooks* hooks) : tokens_(tokens), hooks_(hooks) {}

  Syntax Expression() {
    return Nested([&] { return Chain("or", &Parser::Conjunction); });
  }

 private:
  std::size_t Here() const { return tokens_.Peek().offset; }

  template <typename Parse>
  Syntax Nested(Parse parse) {
    return tokens_.Nested(parse);
  }

  Syntax Chain(const std::string& word, Syntax (Parser::*operand)()) {
    const std::size_t begin = Here();
    Syntax first = Spanning(begin, (this->*operand)());
    if (!tokens_.Peek().Is(word)) return first;
    Syntax chain = Call(word, Here(), std::move(first));
    while (tokens_.Accept(word)) {
      const std::size_t next = Here();
      AddArgument(chain, Spanning(next, (this->*operand)()));
    }
    return Spanning(begin, std::move(chain));
  }

  Syntax Spanning(std::size_t begin, Syntax syntax) const {
    syntax.begin = begin;
    syntax.end = tokens_.ConsumedEnd();
    return syntax;
  }

  bool AtSubquery() const {
    return hooks_ != nullptr &&
           (tokens_.Peek().Is("select") || tokens_.Peek().Is("with") || tokens_.Peek().Is("values"));
  }

  Syntax WithSubquery(Syntax call) {
    call.attachment = hooks_->ReadSubquery();
    tokens_.Expect(")");
    return call;
  }

  Syntax Conjunction() { return Chain("and", &Parser::Negation); }

  Syntax Negation() {
    const std::size_t offset = Here();
    if (tokens_.Accept("not")) return Call("not", offset, Nested([&] { return Negation(); }));
    Syntax left = Comparison();
    while (tokens_.Peek().Is("is")) left = IsTest(std::move(left));
    return left;
  }

  Syntax IsTest(Syntax value) {
    const std::size_t offset = tokens_.Next().offset;
    const bool negated = tokens_.Accept("not");
    for (const std::string word : {"null", "true", "false"}) {
      if (tokens_.Accept(word)) return NegatedIf(negated, Call("is " + word, offset, std::move(value)));
    }
    if (tokens_.Accept("unknown")) return NegatedIf(negated, Call("is null", offset, std::move(value)));
    if (tokens_.Accept("json")) return NegatedIf(negated, Call("is json", offset, std::move(value)));
    if (!tokens_.Accept("distinct")) tokens_.FailExpecting("NULL, TRUE, FALSE or DISTINCT FROM");
    tokens_.Expect("from");
    return NegatedIf(negated, Call("is distinct from", offset, std::move(value), Comparison()));
  }

  Syntax Comparison() {
    Syntax left = Sum();
    const std::size_t offset = Here();
    for (const std::string symbol : {"=", "<>", "!=", "<", "<=", ">", ">="}) {
      if (tokens_.Accept(symbol)) return Call(symbol == "!=" ? "<>" : symbol, offset, std::move(left), Sum());
    }
    const bool negated = tokens_.Accept("not");
    if (tokens_.Accept("between")) {
      Syntax between = Call("between", offset, std::move(left), Sum());
      tokens_.Expect("and");
      AddArgument(between, Sum());
      return NegatedIf(negated, std::move(between));
    }
    if (tokens_.Accept("in")) {
      Syntax in = Call("in", offset, std::move(left));
      tokens_.Expect("(");
      if (AtSubquery())
        return NegatedIf(negated, WithSubquery(Call("in subquery", offset, std::move(in.arguments[0]))));
      List(in, ")");
      return NegatedIf(negated, std::move(in));
    }
    if (tokens_.Accept("like")) {
      Syntax like = Call("like", offset, std::move(left), Sum());
      if (tokens_.Accept("escape")) AddArgument(like, Sum());
      return NegatedIf(negated, std::move(like));
    }
    if (tokens_.Peek().Is("similar") && tokens_.Peek(1).Is("to"))
      throw TextError(Here(), "SIMILAR TO is not supported; use LIKE, or REGEXP(text, pattern)");
    if (negated) tokens_.FailExpecting("IN, LIKE or BETWEEN");
    return left;
  }

  Syntax Sum() {
    Syntax left = Product();
    while (tokens_.Peek().Is("+") || tokens_.Peek().Is("-") || tokens_.Peek().Is("||")) {
      const Token& symbol = tokens_.Next();
      Syntax right = Product();
      if (right.IsCall("interval") && right.arguments.size() == 2 && symbol.text != "||" &&
          IsCalendarUnit(right.arguments[0].text)) {
        // Months have no fixed length, so they are added on the calendar.
        Syntax count = Cast(std::move(right.arguments[1]), TypeKind::kBigInt, right.offset);
        if (symbol.text == "-") count = Call("negate", symbol.offset, std::move(count));
        left = Call("timestampadd", symbol.offset, std::move(right.arguments[0]), std::move(count), std::move(left));
      } else {
        left = Call(symbol.text, symbol.offset, std::move(left), std::move(right));
      }
    }
    return left;
  }

  static bool IsCalendarUnit(std::string_view unit) { return unit == "month" || unit == "quarter" || unit == "year"; }

  Syntax Product() {
    Syntax left = Signed();
    while (tokens_.Peek().Is("*") || tokens_.Peek().Is("/") || tokens_.Peek().Is("%")) {
      const Token& symbol = tokens_.Next();
      left = Call(symbol.text, symbol.offset, std::move(left), Signed());
    }
    return left;
  }

  Syntax Signed() {
    const std::size_t offset = Here();
    if (tokens_.Accept("+")) return Nested([&] { return Signed(); });
    if (!tokens_.Accept("-")) return Postfix();
    if (tokens_.Peek().kind == Token::Kind::kNumber)
      return {.kind = Kind::kNumber, .text = "-" + tokens_.Next().text, .offset = offset};
    return Call("negate", offset, Nested([&] { return Signed(); }));
  }

  Syntax Postfix() {
    Syntax value = Primary();
    while (true) {
      const std::size_t offset = Here();
      if (tokens_.Peek().Is(".") && tokens_.Peek(1).Is("*")) {
        tokens_.Next();
        value = Call(".", offset, std::move(value), Syntax{.kind = Kind::kStar, .offset = tokens_.Next().offset});
      } else if (tokens_.Accept(".")) {
        const Token& name = tokens_.ExpectName("a field's name");
        value = Call(".", name.offset, std::move(value), Text(name.text, name.offset));
      } else if (tokens_.Accept("[")) {
        value = Call("[]", offset, std::move(value), Expression());
        tokens_.Expect("]");
      } else {
        return value;
      }
    }
  }

  Syntax Primary() {
    if (tokens_.Accept("(")) {
      if (AtSubquery()) return WithSubquery(Call("subquery", Here()));
      Syntax inner = Expression();
      if (tokens_.Accept(",")) {
        Syntax row = Call("row", Here(), std::move(inner));
        List(row, ")");
        return row;
      }
      tokens_.Expect(")");
      return inner;
    }
    const Token& token = tokens_.Peek();
    if (token.kind == Token::Kind::kSymbol || token.kind == Token::Kind::kEnd || IsReserved(token)) {
      tokens_.FailExpecting("a column, a value or a function");
    }
    tokens_.Next();
    if (token.kind == Token::Kind::kWord) return Word(token);
    const Kind kind = token.kind == Token::Kind::kString   ? Kind::kString
                      : token.kind == Token::Kind::kNumber ? Kind::kNumber
                                                           : Kind::kName;
    return {.kind = kind, .text = token.text, .offset = token.offset};
  }

  Syntax Word(const Token& word) {
    if (word.Is("null")) return {.kind = Kind::kNull, .offset = word.offset};
    if (word.Is("true") || word.Is("false")) return Cast(Text(word.text, word.offset), TypeKind::kBoolean, word.offset);
    if (word.Is("case")) return Case(word.offset);
    if (tokens_.Accept("("))
      return word.Is("exists") && AtSubquery() ? WithSubquery(Call("exists", word.offset)) : Function(word);
    if (word.Is("current_timestamp") || word.Is("localtimestamp"))
      return InLocalZone(Call("now", word.offset), tokens_);
    if (word.Is("current_date"))
      return Cast(InLocalZone(Call("now", word.offset), tokens_), TypeKind::kDate, word.offset);
    if (hooks_ != nullptr && (word.Is("current_time") || word.Is("localtime")))
      return TimeOfDay(InLocalZone(Call("now", word.offset), tokens_));
    if ((word.Is("array") || (word.Is("map") && hooks_ != nullptr)) && tokens_.Accept("[")) {
      Syntax collection = Call(AsciiLower(word.text), word.offset);
      List(collection, "]");
      return collection;
    }
    const Token& next = tokens_.Peek();
    if (next.kind == Token::Kind::kString && (word.Is("date") || word.Is("timestamp"))) {
      return Cast(Text(tokens_.Next().text, next.offset), ParseType(word.text), next.offset);
    }
    if (next.kind == Token::Kind::kString && word.Is("time") && hooks_ != nullptr)
      return TimeOfDay(Text(tokens_.Next().text, next.offset));
    if (word.Is("interval") && (next.kind == Token::Kind::kString || next.kind == Token::Kind::kNumber)) {
      Syntax amount = Text(tokens_.Next().text, next.offset);
      Syntax interval = Call("interval", word.offset, Unit(), std::move(amount));
      if (tokens_.Accept("(")) {
        tokens_.ExpectInteger(0, 9, "a precision");
        tokens_.Expect(")");
      }
      if (tokens_.Peek().Is("to"))
        throw TextError(Here(), "an interval has one unit; add two, as in INTERVAL '1' DAY + INTERVAL '2' HOUR");
      return interval;
    }
    return {.kind = Kind::kName, .text = word.text, .offset = word.offset};
  }

  Syntax Unit() {
    const Token& word = tokens_.Peek().kind == Token::Kind::kString
                            ? tokens_.Next()
                            : tokens_.ExpectName("a unit of time, such as MINUTE");
    std::string unit = AsciiLower(word.text);
    if (unit.ends_with('s')) unit.pop_back();
    return Text(unit, word.offset);
  }

  // The arguments are a condition and a value for each WHEN, then the value of ELSE.
  Syntax Case(std::size_t offset) {
    Syntax choice = Call("case", offset);
    if (!tokens_.Peek().Is("when")) choice = Call("case of", offset, Expression());
    tokens_.Expect("when");
    do {
      AddArgument(choice, Expression());
      tokens_.Expect("then");
      AddArgument(choice, Expression());
    } while (tokens_.Accept("when"));
    AddArgument(choice, tokens_.Accept("else") ? Expression() : Syntax{.offset = offset});
    tokens_.Expect("end");
    return choice;
  }

  void List(Syntax& call, std::string_view close) {
    do {
      AddArgument(call, Expression());
    } while (tokens_.Accept(","));
    tokens_.Expect(close);
  }

  Syntax Function(const Token& name) {
    Syntax call = Call(AsciiLower(name.text), name.offset);
    if (!SpecialArguments(call)) PlainArguments(call);
    tokens_.Expect(")");
    if (tokens_.Peek().Is("filter") && tokens_.Peek(1).Is("(")) {
      for (const std::string_view word : {"filter", "(", "where"}) tokens_.Expect(word);
      call.depth = std::max(call.depth, call.filter.emplace_back(Expression()).depth + 1);
      if (call.depth > kMaxExpressionDepth) FailTooDeep(call.offset);
      tokens_.Expect(")");
    }
    if (hooks_ != nullptr && tokens_.Accept("over")) call.attachment = hooks_->ReadWindow();
    return InPlainTerms(std::move(call), tokens_);
  }

  void PlainArguments(Syntax& call) {
    call.distinct = tokens_.Accept("distinct");
    if (tokens_.Peek().Is("*")) return AddArgument(call, {.kind = Kind::kStar, .offset = tokens_.Next().offset});
    if (tokens_.Peek().Is(")")) return;
    const bool substring = call.text == "substring" || call.text == "overlay";
    do {
      AddArgument(call, Expression());
    } while (tokens_.Accept(",") ||
             (substring && (tokens_.Accept("placing") || tokens_.Accept("from") || tokens_.Accept("for"))));
    if (call.text == "json_value") JsonValueOptions(call);
    if ((call.text == "floor" || call.text == "ceil") && call.arguments.size() == 1 && tokens_.Accept("to")) {
      call = Call(call.text == "floor" ? "date_trunc" : "date_ceil", call.offset, Unit(), std::move(call.arguments[0]));
    }
  }

  // A default becomes a third argument.
  void JsonValueOptions(Syntax& call) {
    if (tokens_.Accept("returning")) call.target = ParseType(tokens_);
    while (tokens_.Peek().Is("default") || tokens_.Peek().Is("null")) {
      const std::size_t offset = Here();
      Syntax fallback = tokens_.Accept("default") ? Expression() : Syntax{.offset = tokens_.Next().offset};
      tokens_.Expect("on");
      if (!tokens_.Accept("empty")) tokens_.Expect("error");
      if (call.arguments.size() < 3) AddArgument(call, fallback);
      if (!AreAlike(call.arguments.back(), fallback))
        throw TextError(offset, "ON EMPTY and ON ERROR are not told apart, so they need the same default");
    }
  }

  // The functions whose arguments SQL separates with words.
  bool SpecialArguments(Syntax& call) {
    if (call.text == "cast" || call.text == "try_cast") {
      AddArgument(call, Expression());
      tokens_.Expect("as");
      const bool is_time = tokens_.Peek().Is("time");
      call.target = ParseType(tokens_);
      if (is_time)
        call = Call(call.text == "cast" ? "time of day" : "try time of day", call.offset, std::move(call.arguments[0]));
    } else if (call.text == "extract" || call.text == "timestampadd" || call.text == "timestampdiff") {
      AddArgument(call, Unit());
      tokens_.Expect(call.text == "extract" ? "from" : ",");
      PlainArguments(call);
    } else if (call.text == "position") {
      AddArgument(call, Nested([&] { return Sum(); }));
      if (!tokens_.Accept(",")) tokens_.Expect("in");
      AddArgument(call, Expression());
    } else if (call.text == "trim") {
      TrimArguments(call);
    } else if ((call.text == "json_object" || call.text == "json_objectagg") && !tokens_.Peek().Is(")")) {
      do {
        if (tokens_.Peek().Is("key") && !tokens_.Peek(1).Is("value")) tokens_.Next();
        AddArgument(call, Expression());
        if (!tokens_.Accept(":") && !tokens_.Accept(",")) tokens_.Expect("value");
        AddArgument(call, Expression());
      } while (tokens_.Accept(","));
    } else {
      return false;
    }
    return true;
  }

  void TrimArguments(Syntax& call) {
    if (tokens_.Accept("leading")) {
      call.text = "ltrim";
    } else if (tokens_.Accept("trailing")) {
      call.text = "rtrim";
    } else {
      tokens_.Accept("both");
    }
    tokens_.Accept("from");
    PlainArguments(call);
    if (!tokens_.Accept("from")) return;
    AddArgument(call, Expression());
    std::ranges::reverse(call.arguments);
  }

  Tokens& tokens_;
  QueryHooks* hooks_;
};

}  // namespace

Syntax ParseExpression(Tokens& tokens, QueryHooks* hooks) { return Parser(tokens, hooks).Expression(); }

Syntax ParseExpression(std::string_view text) {
  Tokens tokens(text);
  Syntax expression = ParseExpression(tokens);
  tokens.ExpectEnd();
  return expression;
}

}  // namespace weir

// How a QueryParser reads FROM, with its joins, window functions and MATCH_RECOGNIZE.

#include "planner/sql/query_parser.h"
#include "runtime/base/text.h"

namespace weir::sql {
namespace {

constexpr int kMaxRepeats = 1'000'000;

bool IsWindowFunction(const Token& token) {
  return token.Is("tumble") || token.Is("hop") || token.Is("cumulate") || token.Is("session");
}

}  // namespace

std::vector<FromItem> QueryParser::From() {
  std::vector<FromItem> items{Item()};
  while (std::optional<FromItem> next = NextJoin()) items.push_back(std::move(*next));
  return items;
}

std::optional<FromItem> QueryParser::NextJoin() {
  using proto::Join;
  if (tokens_.Accept(",") || AcceptAll({"cross", "join"})) return Item();
  const bool natural = tokens_.Accept("natural");
  const Join::Type type = tokens_.Accept("left")    ? Join::LEFT
                          : tokens_.Accept("right") ? Join::RIGHT
                          : tokens_.Accept("full")  ? Join::FULL
                                                    : Join::INNER;
  const bool named = type == Join::INNER ? tokens_.Accept("inner") : (tokens_.Accept("outer"), true);
  for (const char* word : {"semi", "anti"})
    Refuse(word, "write a semi join as WHERE EXISTS (...), and an anti join as WHERE NOT EXISTS (...)");
  if (!natural && !named && !tokens_.Peek().Is("join")) return std::nullopt;
  tokens_.Expect("join");
  FromItem item = Item();
  item.join = type;
  item.natural = natural;
  if (natural) return item;
  if (tokens_.Accept("using")) {
    item.using_columns = Names();
  } else {
    if (!tokens_.Accept("on")) tokens_.FailExpecting("ON or USING");
    item.on = Expression();
  }
  return item;
}

FromItem QueryParser::Item() {
  FromItem item{.lateral = tokens_.Accept("lateral")};
  Source(item);
  if (AcceptAll({"for", "system_time", "as", "of"})) item.as_of = Expression();
  if (tokens_.Peek().Is("match_recognize")) item.match = Match();
  item.alias = Alias();
  if (!item.alias.empty() && tokens_.Peek().Is("(")) item.column_names = Names();
  return item;
}

void QueryParser::Source(FromItem& item) {
  item.name.offset = tokens_.Peek().offset;
  if (AcceptAll({"table", "("})) {
    if (!tokens_.Peek(1).Is("(")) tokens_.FailExpecting("TUMBLE, HOP, CUMULATE, SESSION or a table function");
    if (IsWindowFunction(tokens_.Peek())) {
      WindowFunction(item);
    } else {
      // A table function is one that gives an array.
      item.kind = FromItem::Kind::kUnnest;
      item.arguments = {Expression()};
    }
    tokens_.Expect(")");
  } else if (IsWindowFunction(tokens_.Peek()) && tokens_.Peek(1).Is("(")) {
    WindowFunction(item);
  } else if (AcceptAll({"unnest", "("})) {
    item.kind = FromItem::Kind::kUnnest;
    item.arguments = {Expression()};
    tokens_.Expect(")");
    Refuse("with", "UNNEST WITH ORDINALITY is not supported");
  } else if (tokens_.Accept("(")) {
    if (!AtQuery()) tokens_.FailExpecting("a query; to join in another order, write one with SELECT * FROM");
    item.kind = FromItem::Kind::kSubquery;
    item.query = ReadSubquery();
    tokens_.Expect(")");
  } else if (tokens_.Peek().kind == Token::Kind::kString) {
    item.kind = FromItem::Kind::kFile;
    item.name.text = tokens_.Next().text;
  } else {
    item.name = script_.tables_read.emplace_back(TableName());
    item.hints = Hints();
  }
}

// Its arguments may be named, but keep their order.
void QueryParser::WindowFunction(FromItem& item) {
  const auto skip_name = [&] {
    if (tokens_.Peek(1).Is("=>")) ExpectAll({tokens_.Peek().text, "=>"});
  };
  item.kind = FromItem::Kind::kWindow;
  item.name = Name("a window function");
  item.name.text = AsciiLower(item.name.text);
  tokens_.Expect("(");
  skip_name();
  if (!tokens_.Peek().Is("(")) tokens_.Expect("table");
  item.input = std::make_shared<FromItem>();
  tokens_.Nested([&] { return Source(*item.input), true; });
  if (AcceptAll({"partition", "by"})) {
    Syntax keys = Expression();
    item.partition = keys.IsCall("row") ? std::move(keys.arguments) : std::vector{keys};
    while (!tokens_.Peek(1).Is("descriptor") && !tokens_.Peek(2).Is("=>") && tokens_.Accept(","))
      item.partition.push_back(Expression());
  }
  tokens_.Expect(",");
  skip_name();
  ExpectAll({"descriptor", "("});
  item.time_column = Expression();
  tokens_.Expect(")");
  const Words parameters = item.name.text == "session" ? Words{"gap"}
                           : item.name.text == "tumble"
                               ? Words{"size", "offset"}
                               : Words{item.name.text == "hop" ? "slide" : "step", "size", "offset"};
  while (tokens_.Accept(",")) {
    if (tokens_.Peek(1).Is("=>") &&
        (item.arguments.size() >= parameters.size() || !tokens_.Peek().Is(parameters[item.arguments.size()])))
      tokens_.FailExpecting("the arguments in the order " + weir::Join(parameters));
    skip_name();
    item.arguments.push_back(Expression());
  }
  tokens_.Expect(")");
}

MatchClause QueryParser::Match() {
  MatchClause match{.offset = tokens_.Next().offset};
  tokens_.Expect("(");
  if (AcceptAll({"partition", "by"})) match.partition = Expressions();
  ExpectAll({"order", "by"});
  match.order = SortItems();
  for (bool more = tokens_.Accept("measures"); more; more = tokens_.Accept(",")) {
    if (!tokens_.Accept("final")) tokens_.Accept("running");
    SelectItem& measure = match.measures.emplace_back(SelectItem{Expression()});
    tokens_.Expect("as");
    measure.alias = Name("a name for the measure");
  }
  Refuse("all", "ALL ROWS PER MATCH is not supported");
  AcceptAll({"one", "row", "per", "match"});
  if (AcceptAll({"after", "match", "skip"})) {
    if (AcceptAll({"past", "last", "row"})) {
      match.skip = "past";
    } else if (!AcceptAll({"to", "next", "row"})) {
      tokens_.Expect("to");
      match.skip = tokens_.Accept("first") ? "first" : (tokens_.Accept("last"), "last");
      match.skip_variable = Name("a variable of the pattern");
    }
  }
  ExpectAll({"pattern", "("});
  const std::size_t start = tokens_.Peek().offset;
  do {
    match.pattern.push_back(PatternElement());
  } while (!tokens_.Peek().Is(")"));
  match.written_pattern = script_.TextOf({.begin = start, .end = tokens_.ConsumedEnd()});
  tokens_.Next();
  if (tokens_.Accept("within")) match.within = Expression();
  Refuse("subset", "SUBSET is not supported");
  for (bool more = tokens_.Accept("define"); more; more = tokens_.Accept(",")) {
    const Word variable = Name("a variable of the pattern");
    tokens_.Expect("as");
    match.definitions.push_back({Expression(), variable});
  }
  tokens_.Expect(")");
  return match;
}

MatchClause::Element QueryParser::PatternElement() {
  for (const char* word : {"(", "|", "permute"})
    Refuse(word,
           "groups, alternatives and PERMUTE are not supported; a pattern is a row of variables with quantifiers");
  MatchClause::Element element{Name("a variable of the pattern")};
  const auto count = [&](std::uint32_t fallback) -> std::uint32_t {
    return tokens_.Peek().kind == Token::Kind::kNumber ? tokens_.ExpectInteger(0, kMaxRepeats, "a number of rows")
                                                       : fallback;
  };
  if (tokens_.Accept("{")) {
    element.least = count(0);
    element.most = tokens_.Accept(",") ? count(UINT32_MAX) : element.least;
    if (element.most < element.least || element.most == 0)
      throw TextError(element.variable.offset, "this quantifier allows no row");
    tokens_.Expect("}");
  } else if (tokens_.Peek().Is("*") || tokens_.Peek().Is("+") || tokens_.Peek().Is("?")) {
    element.least = tokens_.Peek().Is("+") ? 1 : 0;
    element.most = tokens_.Next().Is("?") ? 1 : UINT32_MAX;
  } else {
    return element;
  }
  element.reluctant = tokens_.Accept("?");
  return element;
}

}  // namespace weir::sql

#include "planner/sql/query_parser.h"

#include <algorithm>

#include "runtime/base/text.h"

namespace weir::sql {
namespace {

constexpr std::size_t kMaxGroupingSets = 4096;

bool EndsItem(const Token& token) {
  constexpr std::string_view kWords[] = {
      "from",   "where",           "group",   "having",    "window", "order",  "limit",
      "offset", "fetch",           "union",   "intersect", "except", "on",     "using",
      "join",   "inner",           "left",    "right",     "full",   "cross",  "natural",
      "for",    "match_recognize", "qualify", "end",       "insert", "select", "with"};
  return std::ranges::any_of(kWords, [&](std::string_view word) { return token.Is(word); });
}

}  // namespace

bool QueryParser::AtQuery(std::size_t ahead) const {
  while (tokens_.Peek(ahead).Is("(")) ++ahead;
  return tokens_.Peek(ahead).Is("select") || tokens_.Peek(ahead).Is("with") || tokens_.Peek(ahead).Is("values");
}

Word QueryParser::Name(std::string_view what) {
  const Token& token = tokens_.ExpectName(what);
  if (token.text.empty()) throw TextError(token.offset, "a name cannot be empty");
  return {token.text, token.offset};
}

Word QueryParser::TableName() {
  Word name = Name("a table's name");
  while (tokens_.Accept(".")) name = Name("a table's name");
  return name;
}

std::vector<Word> QueryParser::Names() {
  std::vector<Word> names;
  tokens_.Expect("(");
  do {
    names.push_back(Name("a column's name"));
  } while (tokens_.Accept(","));
  tokens_.Expect(")");
  return names;
}

Option QueryParser::OneOption() {
  const auto text = [&](std::string_view what) {
    if (tokens_.Peek().kind != Token::Kind::kString) tokens_.FailExpecting(what);
    const Token& token = tokens_.Next();
    return Word{token.text, token.offset};
  };
  Option option{text("an option's name in 'single quotes'")};
  tokens_.Expect("=");
  option.value = text("its value in 'single quotes'");
  return option;
}

std::vector<Option> QueryParser::Options() {
  std::vector<Option> options;
  tokens_.Expect("(");
  while (!tokens_.Accept(")")) {
    if (!options.empty()) tokens_.Expect(",");
    options.push_back(OneOption());
  }
  return options;
}

std::vector<Option> QueryParser::Hints() {
  if (!AcceptAll({"/*+", "options"})) return {};
  std::vector<Option> options = Options();
  ExpectAll({"*", "/"});
  return options;
}

bool QueryParser::AcceptAll(std::initializer_list<std::string_view> words) {
  std::size_t ahead = 0;
  if (!std::ranges::all_of(words, [&](std::string_view word) { return tokens_.Peek(ahead++).Is(word); })) return false;
  ExpectAll(words);
  return true;
}

void QueryParser::ExpectAll(std::initializer_list<std::string_view> words) {
  for (const std::string_view word : words) tokens_.Expect(word);
}

void QueryParser::Refuse(std::string_view word, std::string_view cause) const {
  if (tokens_.Peek().Is(word)) throw TextError(tokens_.Peek().offset, std::string(cause));
}

std::size_t QueryParser::Add(Query query) {
  script_.queries.push_back(std::move(query));
  return script_.queries.size() - 1;
}

std::size_t QueryParser::ReadSubquery() {
  return tokens_.Nested([&] {
    std::vector<NamedQuery> with;
    std::vector<std::ptrdiff_t> read_before;
    for (bool more = tokens_.Accept("with"); more; more = tokens_.Accept(",")) {
      Refuse("recursive", "WITH RECURSIVE is not supported");
      NamedQuery named{Name("a name for the query")};
      if (tokens_.Peek().Is("(")) named.column_names = Names();
      ExpectAll({"as", "("});
      named.query = ReadSubquery();
      tokens_.Expect(")");
      with.push_back(std::move(named));
      read_before.push_back(std::ssize(script_.tables_read));
    }
    Query query = SetOperation({"union", "except"}, &QueryParser::Intersection);
    Ending(query);
    // From its definition on, a name of WITH is no table's.
    std::vector<Word>& read = script_.tables_read;
    for (std::size_t i = with.size(); i-- > 0;)
      read.erase(std::ranges::remove(read.begin() + read_before[i], read.end(), with[i].name.text, &Word::text).begin(),
                 read.end());
    query.with = std::move(with);
    return Add(std::move(query));
  });
}

Query QueryParser::SetOperation(std::initializer_list<std::string_view> operations, Query (QueryParser::*operand)()) {
  const auto at_operation = [&] {
    return std::ranges::any_of(operations, [&](std::string_view word) { return tokens_.Peek().Is(word); });
  };
  Query first = (this->*operand)();
  if (!at_operation()) return first;
  Query combined{.offset = first.offset};
  combined.terms.push_back({.query = Add(std::move(first))});
  while (at_operation()) {
    const Token& operation = tokens_.Next();
    const bool all = tokens_.Accept("all");
    if (!all) tokens_.Accept("distinct");
    combined.terms.push_back({{AsciiLower(operation.text), operation.offset}, all, Add((this->*operand)())});
  }
  return combined;
}

Query QueryParser::Primary() {
  Query query{.offset = tokens_.Peek().offset};
  if (tokens_.Accept("(")) {
    query.terms.push_back({.query = ReadSubquery()});
    tokens_.Expect(")");
  } else if (tokens_.Accept("values")) {
    for (Syntax& row : Expressions()) {
      if (row.IsCall("row") && row.arguments.empty()) throw TextError(row.offset, "a row needs at least one value");
      query.values.push_back(row.IsCall("row") ? std::move(row.arguments) : std::vector{row});
    }
  } else {
    if (!tokens_.Accept("select")) tokens_.FailExpecting("SELECT, VALUES or a query in brackets");
    query.select = SelectBody();
  }
  return query;
}

std::uint64_t QueryParser::RowCount() {
  const int count = tokens_.ExpectInteger(0, INT32_MAX, "a number of rows");
  if (!tokens_.Accept("rows")) tokens_.Accept("row");
  return count;
}

void QueryParser::Ending(Query& query) {
  if (AcceptAll({"order", "by"})) query.order = SortItems();
  if (tokens_.Accept("limit")) query.limit = RowCount();
  if (tokens_.Accept("offset")) query.skipped = RowCount();
  if (AcceptAll({"fetch", "first"}) || AcceptAll({"fetch", "next"})) {
    query.limit = RowCount();
    tokens_.Expect("only");
  }
}

Select QueryParser::SelectBody() {
  Select select{.distinct = tokens_.Accept("distinct")};
  tokens_.Accept("all");
  do {
    SelectItem& item = select.items.emplace_back();
    item.value =
        tokens_.Peek().Is("*") ? Syntax{.kind = Syntax::Kind::kStar, .offset = tokens_.Next().offset} : Expression();
    item.alias = Alias();
  } while (tokens_.Accept(","));
  if (tokens_.Accept("from")) select.from = From();
  if (tokens_.Accept("where")) select.where = Expression();
  if (AcceptAll({"group", "by"})) GroupBy(select);
  if (tokens_.Accept("having")) select.having = Expression();
  for (bool more = tokens_.Accept("window"); more; more = tokens_.Accept(",")) {
    const Word name = Name("a name for the window");
    tokens_.Expect("as");
    select.windows.emplace_back(name, ReadWindow());
  }
  if (tokens_.Accept("qualify")) select.qualify = Expression();
  return select;
}

// The sets of GROUP BY's parts are combined, each with each.
void QueryParser::GroupBy(Select& select) {
  select.grouping_sets = {{}};
  do {
    const std::size_t offset = tokens_.Peek().offset;
    const bool rollup = AcceptAll({"rollup", "("});
    const bool cube = AcceptAll({"cube", "("});
    const bool listed = AcceptAll({"grouping", "sets", "("});
    std::vector<Selection> sets;
    if (rollup || cube) sets.emplace_back();
    do {
      const Selection keys = GroupingSet(select);
      if (!rollup && !cube) sets.push_back(keys);
      for (std::size_t i = rollup ? sets.size() - 1 : 0, end = sets.size(); (rollup || cube) && i < end; ++i) {
        Selection longer = sets[i];
        longer.insert(longer.end(), keys.begin(), keys.end());
        sets.push_back(std::move(longer));
      }
      if (sets.size() * select.grouping_sets.size() > kMaxGroupingSets)
        throw TextError(offset, fmt::format("a query has at most {} grouping sets", WithCommas(kMaxGroupingSets)));
    } while ((rollup || cube || listed) && tokens_.Accept(","));
    if (rollup || cube || listed) tokens_.Expect(")");
    for (const Selection& before : std::exchange(select.grouping_sets, {})) {
      for (const Selection& set : sets) {
        Selection& both = select.grouping_sets.emplace_back(before);
        both.insert(both.end(), set.begin(), set.end());
      }
    }
  } while (tokens_.Accept(","));
}

Selection QueryParser::GroupingSet(Select& select) {
  if (AcceptAll({"(", ")"})) return {};
  const bool in_brackets = tokens_.Peek().Is("(");
  Syntax key = Expression();
  const std::size_t first = select.group_keys.size();
  if (in_brackets && key.IsCall("row")) {
    std::ranges::move(key.arguments, std::back_inserter(select.group_keys));
  } else {
    select.group_keys.push_back(std::move(key));
  }
  return RowRange(first, select.group_keys.size() - first);
}

Word QueryParser::Alias() {
  if (tokens_.Accept("as")) return Name("a name");
  if ((tokens_.Peek().Is("semi") || tokens_.Peek().Is("anti")) && tokens_.Peek(1).Is("join")) return {};
  return tokens_.Peek().IsName() && !EndsItem(tokens_.Peek()) ? Name("a name") : Word();
}

std::vector<Syntax> QueryParser::Expressions() {
  std::vector<Syntax> list;
  do {
    list.push_back(Expression());
  } while (tokens_.Accept(","));
  return list;
}

// As in Flink, NULL is the least value.
std::vector<SortItem> QueryParser::SortItems() {
  std::vector<SortItem> items;
  do {
    SortItem& item = items.emplace_back(SortItem{Expression()});
    item.descending = !tokens_.Accept("asc") && tokens_.Accept("desc");
    item.nulls_last = AcceptAll({"nulls", "last"}) || (!AcceptAll({"nulls", "first"}) && item.descending);
  } while (tokens_.Accept(","));
  return items;
}

std::size_t QueryParser::ReadWindow() {
  WindowSpec spec{.written = {.offset = tokens_.Peek().offset}};
  if (!tokens_.Accept("(")) {
    spec.name = Name("a window in brackets, or its name");
  } else {
    if (AcceptAll({"partition", "by"})) spec.partition = Expressions();
    if (AcceptAll({"order", "by"})) spec.order = SortItems();
    spec.range = !tokens_.Accept("rows");
    if (!spec.range || tokens_.Accept("range")) {
      const bool between = tokens_.Accept("between");
      spec.preceding = FrameStart();
      if (between && !AcceptAll({"and", "current", "row"}))
        throw TextError(tokens_.Peek(1).offset, "a frame must end with CURRENT ROW");
    }
    tokens_.Expect(")");
  }
  spec.written.text = script_.text.substr(spec.written.offset, tokens_.ConsumedEnd() - spec.written.offset);
  script_.windows.push_back(std::move(spec));
  return script_.windows.size() - 1;
}

std::optional<Syntax> QueryParser::FrameStart() {
  if (AcceptAll({"unbounded", "preceding"})) return std::nullopt;
  if (AcceptAll({"current", "row"}))
    return Syntax{.kind = Syntax::Kind::kNumber, .text = "0", .offset = tokens_.Peek().offset};
  Syntax distance = Expression();
  tokens_.Expect("preceding");
  return distance;
}

}  // namespace weir::sql

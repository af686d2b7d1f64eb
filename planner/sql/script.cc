#include "planner/sql/script.h"

#include <algorithm>
#include <set>

#include "planner/sql/query_parser.h"
#include "runtime/base/secret.h"
#include "runtime/base/text.h"
#include "runtime/expr/type_parser.h"

namespace weir::sql {
namespace {

const Words kFeaturesOfLike{"constraints", "generated", "metadata", "options", "partitions", "watermarks"};

class StatementParser {
 public:
  StatementParser(Tokens& tokens, Script& script) : tokens_(tokens), script_(script), parser_(tokens, script) {}

  void ReadAll() {
    while (tokens_.Peek().kind != Token::Kind::kEnd) {
      if (tokens_.Accept(";") || Delimits()) continue;
      const bool explain = tokens_.Accept("explain");
      if (explain) parser_.AcceptAll({"plan", "for"});
      Statement statement = Read();
      statement.explain = explain;
      script_.statements.push_back(std::move(statement));
      if (tokens_.Peek().kind != Token::Kind::kEnd && !tokens_.Peek().Is(";"))
        tokens_.FailExpecting("the end of the statement, or \";\"");
    }
  }

 private:
  // All INSERTs are one job, so the bounds of a statement set mean nothing.
  bool Delimits() {
    return parser_.AcceptAll({"begin", "statement", "set"}) || parser_.AcceptAll({"statement", "set", "begin"}) ||
           tokens_.Accept("execute") || tokens_.Accept("end");
  }

  Statement Read() {
    using Kind = Statement::Kind;
    if (parser_.AtQuery())
      return {.kind = Kind::kSelect, .subject = {{"", tokens_.Peek().offset}, {}, parser_.ReadSubquery()}};
    if (tokens_.Accept("set")) return Set();
    if (tokens_.Accept("show")) {
      const Word word{"", tokens_.Peek().offset};
      if (!tokens_.Accept("views")) tokens_.Expect("tables");
      return {.kind = Kind::kShowTables, .subject = {word}};
    }
    if (tokens_.Accept("describe") || tokens_.Accept("desc"))
      return {.kind = Kind::kDescribe, .subject = {parser_.TableName()}};
    if (tokens_.Accept("insert")) return Insert();
    const bool creates = tokens_.Accept("create");
    if (!creates && !tokens_.Accept("drop")) {
      const Token& word = tokens_.Peek();
      if (word.kind != Token::Kind::kWord) tokens_.FailExpecting("a statement");
      throw TextError(word.offset, fmt::format("{} is not a statement that Weir supports{}", Quote(word.text),
                                               Suggest(word.text, {"SELECT", "INSERT", "CREATE", "SET", "DROP",
                                                                   "EXPLAIN", "SHOW", "DESCRIBE"})));
    }
    tokens_.Accept("temporary");
    if (tokens_.Accept("function") || parser_.AcceptAll({"system", "function"})) return Function(creates);
    const bool is_view = tokens_.Accept("view");
    if (!is_view && !tokens_.Accept("table"))
      tokens_.FailExpecting("TABLE, VIEW or FUNCTION, as there are no catalogs or databases to make");
    Statement statement{.kind = !creates ? Kind::kDrop : is_view ? Kind::kCreateView : Kind::kCreateTable};
    statement.lenient = parser_.AcceptAll({"if", "not", "exists"}) || parser_.AcceptAll({"if", "exists"});
    statement.subject.name = parser_.TableName();
    if (statement.kind == Kind::kCreateTable) statement.table = Table(statement.subject.name);
    statement.as_query = statement.kind == Kind::kCreateTable && tokens_.Peek().Is("as");
    if (statement.kind != Kind::kCreateView && !statement.as_query) return statement;
    if (tokens_.Peek().Is("(")) statement.subject.column_names = parser_.Names();
    SkipComment();
    tokens_.Expect("as");
    statement.subject.query = parser_.ReadSubquery();
    return statement;
  }

  // The library's name tells its language.
  Statement Function(bool creates) {
    const auto text = [&](const std::string& what) {
      if (tokens_.Peek().kind != Token::Kind::kString) tokens_.FailExpecting(what + ", in quotes");
      return Word{tokens_.Peek().text, tokens_.Next().offset};
    };
    Statement statement{.kind = creates ? Statement::Kind::kCreateFunction : Statement::Kind::kDropFunction};
    statement.lenient = parser_.AcceptAll({"if", "not", "exists"}) || parser_.AcceptAll({"if", "exists"});
    statement.subject.name = parser_.Name("a function's name");
    if (!creates) return statement;
    statement.symbol = tokens_.Accept("as") ? text("its name in the library") : statement.subject.name;
    if (tokens_.Accept("language") && !tokens_.Accept("cpp") && !tokens_.Accept("python"))
      tokens_.FailExpecting("CPP or PYTHON, the languages that Weir runs");
    if (!parser_.AcceptAll({"using", "library"}) && !parser_.AcceptAll({"using", "jar"}))
      tokens_.FailExpecting("USING LIBRARY, and the path of a shared library or a file of Python");
    statement.library = text("the library's path");
    if (tokens_.Accept("with")) statement.options = parser_.Options();
    return statement;
  }

  // Older scripts write it without quotes.
  Statement Set() {
    const auto up_to = [&](std::string_view symbol) {
      const std::size_t offset = tokens_.Peek().offset;
      if (tokens_.Peek().kind == Token::Kind::kString) return Word{tokens_.Next().text, offset};
      if (tokens_.Peek().Is(symbol) || tokens_.Peek().kind == Token::Kind::kEnd)
        tokens_.FailExpecting("'name' = 'value'");
      while (!tokens_.Peek().Is(symbol) && !tokens_.Peek().Is(";") && tokens_.Peek().kind != Token::Kind::kEnd)
        tokens_.Next();
      return Word{script_.text.substr(offset, std::max(tokens_.ConsumedEnd(), offset) - offset), offset};
    };
    Option option{up_to("=")};
    tokens_.Expect("=");
    option.value = up_to(";");
    if (option.key.text == "table.local-time-zone")
      tokens_.SetLocalZone(CheckedZone(option.value.text, option.value.offset));
    return {.kind = Statement::Kind::kSet, .options = {option}};
  }

  Statement Insert() {
    parser_.Refuse("overwrite", "INSERT OVERWRITE is not supported; use INSERT INTO, and run the job with --fresh");
    tokens_.Expect("into");
    Statement statement{.kind = Statement::Kind::kInsert, .subject = {parser_.TableName()}, .options = parser_.Hints()};
    parser_.Refuse("partition", "a static PARTITION is not supported; select its value as a column");
    if (!parser_.AtQuery()) statement.subject.column_names = parser_.Names();
    statement.subject.query = parser_.ReadSubquery();
    return statement;
  }

  void SkipComment() {
    if (tokens_.Peek(1).kind == Token::Kind::kString && tokens_.Accept("comment")) tokens_.Next();
  }

  TableDefinition Table(const Word& name) {
    TableDefinition table{.name = name, .local_zone = tokens_.local_zone()};
    if (tokens_.Accept("(")) {
      do {
        TablePart(table);
      } while (tokens_.Accept(","));
      tokens_.Expect(")");
    }
    SkipComment();
    if (parser_.AcceptAll({"partitioned", "by"})) table.partitions = parser_.Names();
    if (tokens_.Accept("with")) table.options = parser_.Options();
    if (tokens_.Accept("like")) Like(table);
    return table;
  }

  void TablePart(TableDefinition& table) {
    if (parser_.AcceptAll({"watermark", "for"})) {
      table.time_column = parser_.Name("a column's name");
      parser_.Refuse(".", "a watermark needs a column of its own; add one, as in \"ts AS payload.ts\"");
      tokens_.Expect("as");
      table.watermark = parser_.Expression();
      return;
    }
    if (tokens_.Accept("constraint")) parser_.Name("a name for the constraint");
    if (parser_.AcceptAll({"primary", "key"})) {
      table.primary_key = parser_.Names();
      parser_.AcceptAll({"not", "enforced"});
      return;
    }
    TableDefinition::Column& column =
        table.columns.emplace_back(TableDefinition::Column{parser_.Name("a column's name")});
    tokens_.Accept("as") ? void(column.computed = parser_.Expression()) : void(column.type = ParseType(tokens_));
    tokens_.Accept("null");
    if (tokens_.Accept("metadata")) {
      column.metadata = column.name;
      if (tokens_.Accept("from")) column.metadata = {tokens_.Peek().text, tokens_.Next().offset};
      column.is_virtual = tokens_.Accept("virtual");
    }
    if (parser_.AcceptAll({"primary", "key"})) table.primary_key = {column.name};
    parser_.AcceptAll({"not", "enforced"});
    SkipComment();
  }

  void Like(TableDefinition& table) {
    table.like = parser_.TableName();
    table.likeness = kFeaturesOfLike;
    for (bool more = tokens_.Accept("("); more; more = !tokens_.Accept(")")) {
      const bool excludes = tokens_.Accept("excluding");
      if (!excludes && !tokens_.Accept("overwriting")) tokens_.Expect("including");
      const Word feature = parser_.Name("what to take from the other table");
      const Words named = EqualsIgnoringCase(feature.text, "all") ? kFeaturesOfLike : Words{AsciiLower(feature.text)};
      if (std::ranges::find(kFeaturesOfLike, named[0]) == kFeaturesOfLike.end())
        throw TextError(feature.offset,
                        fmt::format("LIKE has no {}{}", Quote(feature.text), Suggest(named[0], kFeaturesOfLike)));
      for (const std::string& each : named)
        excludes ? void(std::erase(table.likeness, each)) : table.likeness.push_back(each);
      tokens_.Accept(",");
    }
  }

  Tokens& tokens_;
  Script& script_;
  QueryParser parser_;
};

}  // namespace

Script Script::Parse(std::string text, const Variables& variables) {
  Script script{.text = std::move(text)};
  Tokens tokens(script.text, true);
  std::set<std::size_t> secrets;
  if (variables) {
    tokens.EditStrings([&](Token& token) {
      Setting value{.shape = Setting::Shape::kText, .text = token.text};
      try {
        SubstituteVariables(value, variables);
      } catch (const Error& error) {
        throw TextError(token.offset, std::string(error.what()).substr(value.place.ToString().size() + 2));
      }
      if (std::exchange(token.text, value.text) != value.text) script.substituted.push_back(token);
      if (HasSecret(token.text)) secrets.insert(token.offset);
    });
  }
  StatementParser(tokens, script).ReadAll();
  for (const Statement& statement : script.statements) {
    for (const Option& option : statement.table.options) secrets.erase(option.value.offset);
  }
  if (!secrets.empty()) throw TextError(*secrets.begin(), std::string(kTakesNoSecret));
  return script;
}

std::string Script::TextOf(const Syntax& syntax) const {
  std::string line;
  for (const char c : std::string_view(text).substr(syntax.begin, syntax.end - syntax.begin)) {
    if (!IsSpace(c) || !line.ends_with(' ')) line.push_back(IsSpace(c) ? ' ' : c);
  }
  return line;
}

std::string Script::SourceOf(const Syntax& syntax) const {
  std::string source;
  std::size_t at = syntax.begin;
  for (const Token& token : substituted) {
    if (token.offset < syntax.begin || token.end > syntax.end) continue;
    source += fmt::format("{}'{}'", text.substr(at, token.offset - at), ReplaceAll(token.text, "'", "''"));
    at = token.end;
  }
  return source + text.substr(at, syntax.end - at);
}

}  // namespace weir::sql

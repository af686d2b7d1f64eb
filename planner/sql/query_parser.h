#pragma once

#include "planner/sql/script.h"

namespace weir::sql {

/// Reads queries, and the parts that statements share with them, into a script. Every failure is a TextError.
class QueryParser final : public QueryHooks {
 public:
  QueryParser(Tokens& tokens, Script& script) : tokens_(tokens), script_(script) {}

  std::size_t ReadSubquery() override;
  std::size_t ReadWindow() override;
  bool AtQuery(std::size_t ahead = 0) const;

  Syntax Expression() { return ParseExpression(tokens_, this); }
  Word Name(std::string_view what);
  /// A catalog and a database before it are dropped, as there is one of each.
  Word TableName();
  /// In brackets.
  std::vector<Word> Names();
  Option OneOption();
  std::vector<Option> Options();
  std::vector<Option> Hints();

  /// Consumes all of these words, or none.
  bool AcceptAll(std::initializer_list<std::string_view> words);
  void ExpectAll(std::initializer_list<std::string_view> words);
  /// Fails if the next token is this word.
  void Refuse(std::string_view word, std::string_view cause) const;

 private:
  std::size_t Add(Query query);
  Query SetOperation(std::initializer_list<std::string_view> operations, Query (QueryParser::*operand)());
  Query Intersection() { return SetOperation({"intersect"}, &QueryParser::Primary); }
  Query Primary();
  void Ending(Query& query);
  std::uint64_t RowCount();
  Select SelectBody();
  void GroupBy(Select& select);
  Selection GroupingSet(Select& select);
  Word Alias();
  std::vector<Syntax> Expressions();
  std::vector<SortItem> SortItems();
  std::optional<Syntax> FrameStart();

  // These are in from_parser.cc.
  std::vector<FromItem> From();
  std::optional<FromItem> NextJoin();
  FromItem Item();
  void Source(FromItem& item);
  void WindowFunction(FromItem& item);
  MatchClause Match();
  MatchClause::Element PatternElement();

  Tokens& tokens_;
  Script& script_;
};

}  // namespace weir::sql

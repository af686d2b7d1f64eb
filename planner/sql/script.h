#pragma once

#include <deque>
#include <memory>
#include <optional>

#include "operators/join/join.pb.h"
#include "planner/variables.h"
#include "runtime/data/column.h"
#include "runtime/expr/syntax.h"

/// SQL as it is written. Queries and windows refer to each other by their numbers in the Script.
namespace weir::sql {

/// A name or a text, with its place. Empty where none is written.
struct Word {
  std::string text;
  std::size_t offset = 0;

  bool empty() const { return text.empty(); }
};

struct Option {
  Word key;
  Word value;
};

struct SortItem {
  Syntax value;
  bool descending = false;
  bool nulls_last = false;
};

/// What follows OVER.
struct WindowSpec {
  /// A window of the WINDOW clause, in place of all the rest.
  Word name;
  std::vector<Syntax> partition;
  std::vector<SortItem> order;
  bool range = true;
  /// Absent for UNBOUNDED.
  std::optional<Syntax> preceding;
  /// As it is written.
  Word written;
};

struct SelectItem {
  Syntax value;
  Word alias;
};

struct MatchClause {
  struct Element {
    Word variable;
    std::uint32_t least = 1;
    std::uint32_t most = 1;
    bool reluctant = false;
  };

  std::size_t offset = 0;
  std::vector<Syntax> partition;
  std::vector<SortItem> order;
  std::vector<SelectItem> measures;
  /// "next", "past", "first" or "last".
  std::string skip = "next";
  Word skip_variable;
  std::vector<Element> pattern;
  std::string written_pattern;
  std::optional<Syntax> within;
  std::vector<SelectItem> definitions;
};

/// One part of FROM, and how it is joined to all before it.
struct FromItem {
  enum class Kind { kTable, kFile, kSubquery, kWindow, kUnnest };

  Kind kind = Kind::kTable;
  /// The table, the file or the window function.
  Word name;
  std::vector<Option> hints;
  std::size_t query = 0;
  bool lateral = false;

  /// For a window function. UNNEST has one argument.
  std::shared_ptr<FromItem> input;
  std::vector<Syntax> partition;
  Syntax time_column;
  std::vector<Syntax> arguments;

  std::optional<Syntax> as_of;
  std::optional<MatchClause> match;
  Word alias;
  std::vector<Word> column_names;

  proto::Join::Type join = proto::Join::INNER;
  std::optional<Syntax> on;
  std::vector<Word> using_columns;
  bool natural = false;
};

struct Select {
  bool distinct = false;
  std::vector<SelectItem> items;
  std::vector<FromItem> from;
  std::optional<Syntax> where;
  std::vector<Syntax> group_keys;
  /// Each is some of `group_keys`. None without GROUP BY.
  std::vector<Selection> grouping_sets;
  std::optional<Syntax> having;
  std::optional<Syntax> qualify;
  std::vector<std::pair<Word, std::size_t>> windows;
};

struct NamedQuery {
  Word name;
  std::vector<Word> column_names;
  std::size_t query = 0;
};

struct Query {
  /// The first has no operation.
  struct Term {
    Word operation;
    bool all = false;
    std::size_t query = 0;
  };

  std::size_t offset = 0;
  std::vector<NamedQuery> with;
  /// It has one of these three.
  std::optional<Select> select;
  std::vector<std::vector<Syntax>> values;
  std::vector<Term> terms;

  std::vector<SortItem> order;
  std::optional<std::uint64_t> limit;
  std::uint64_t skipped = 0;

  bool CutsRows() const { return limit || skipped > 0; }
};

struct TableDefinition {
  struct Column {
    Word name;
    Type type;
    std::optional<Syntax> computed;
    Word metadata;
    bool is_virtual = false;

    bool IsWrittenMetadata() const {
      return !is_virtual && (metadata.text == "timestamp" || metadata.text == "headers");
    }
  };

  Word name;
  std::vector<Column> columns;
  Word time_column;
  Syntax watermark;
  std::vector<Word> primary_key;
  std::vector<Word> partitions;
  std::vector<Option> options;
  Word like;
  /// What LIKE takes: "constraints", "generated", "metadata", "options", "partitions" and "watermarks".
  Words likeness;
  /// As it was set when the table was declared.
  std::string local_zone;
};

struct Statement {
  /// Those from kInsert on give rows.
  enum class Kind {
    kSet,
    kCreateTable,
    kCreateView,
    kDrop,
    kCreateFunction,
    kDropFunction,
    kInsert,
    kSelect,
    kShowTables,
    kDescribe
  };

  Kind kind = Kind::kSelect;
  bool explain = false;
  /// IF EXISTS or IF NOT EXISTS.
  bool lenient = false;
  /// The view, the table to drop or to insert into, with the query if there is one.
  NamedQuery subject;
  TableDefinition table;
  /// For CREATE TABLE: whether the subject's query gives its columns, and fills it.
  bool as_query = false;
  /// For SET, one. For INSERT, its hints. For CREATE FUNCTION, its params.
  std::vector<Option> options;
  /// For CREATE FUNCTION: its name in its library, and that library.
  Word symbol;
  Word library;
};

struct Script {
  /// Throws a TextError. `variables` may be null.
  static Script Parse(std::string text, const Variables& variables);

  std::string text;
  std::vector<Statement> statements;
  std::deque<Query> queries;
  std::deque<WindowSpec> windows;
  /// All that FROM names, but for the queries of WITH.
  std::vector<Word> tables_read;
  /// The texts in quotes that variables have changed, in their order.
  std::vector<Token> substituted;

  /// On one line.
  std::string TextOf(const Syntax& syntax) const;
  /// To be parsed again: as it is written, with the values of its variables.
  std::string SourceOf(const Syntax& syntax) const;
};

}  // namespace weir::sql

#pragma once

#include "operators/connectors/postgres/postgres_connection.h"
#include "operators/source/source.pb.h"
#include "runtime/data/batch.h"
#include "runtime/expr/function.h"

namespace weir {

// Rows travel as JSON both ways, so that no value is ever part of a statement.

/// A table's columns that a source reads, and how their text becomes a JSON object.
class RowsFromTable {
 public:
  RowsFromTable(const proto::Source& source, const TableFacts& table);

  const std::vector<TableFacts::Column>& columns() const { return columns_; }
  /// For a SELECT from the table as `t`. It starts with a comma, unless it is empty.
  std::string SelectList() const;

  /// `value_of` gives the text of each of `columns`.
  std::string ToJson(const std::function<std::optional<std::string_view>(std::size_t)>& value_of) const;

 private:
  Schema fields_;
  std::vector<TableFacts::Column> columns_;
};

/// A batch's columns as a set of rows in a statement, whose first value they are.
class RowsToTable {
 public:
  /// `columns` of the batch go to `targets`.
  RowsToTable(const Schema& schema, Selection columns, std::vector<TableFacts::Column> targets);

  /// For FROM. It has the column `n`, the row's number in the batch.
  const std::string& from() const { return from_; }
  const std::vector<TableFacts::Column>& targets() const { return targets_; }
  /// An expression for each target.
  const Words& values() const { return values_; }
  /// That each target of the table as `t` equals its value.
  std::string Condition() const;

  std::string ToJson(const Batch& batch, Rows rows) const;

 private:
  Selection columns_;
  std::vector<TableFacts::Column> targets_;
  std::string from_;
  Words values_;
};

/// Tries `rows`, then each half of those that fail for their values, and so on. `attempt` must leave nothing behind if
/// it throws. Adds the single rows that fail to `errors`.
void Bisect(Rows rows, const std::function<void(Rows)>& attempt, RowErrors& errors);

}  // namespace weir

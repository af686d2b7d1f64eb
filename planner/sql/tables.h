#pragma once

#include "planner/sql/graph_writer.h"

namespace weir::sql {

/// Adds a table's source. `idle_after` is the job's setting, and may be null.
Relation ReadTable(GraphWriter& writer, const TableDefinition& table, const Word* idle_after);

/// Adds a source from settings as a YAML job has them.
Relation ReadSource(GraphWriter& writer, Setting settings);

/// The rows as the table's columns. With `columns`, the others are NULL.
Relation FitToTable(Relation rows, const TableDefinition& table, const std::vector<Word>& columns, std::size_t offset);

/// Adds a table's sink, and returns it.
std::size_t WriteTable(GraphWriter& writer, const TableDefinition& table, Relation rows);

/// A relation with a stream's own columns.
Relation RelationOf(std::vector<JobGraph::Port> ports, const Stream& stream);

}  // namespace weir::sql

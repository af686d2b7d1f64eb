#pragma once

#include "planner/sql/graph_writer.h"

namespace weir::sql {

/// MATCH_RECOGNIZE. The result has the partition's columns, and then the measures.
Relation PlanMatch(GraphWriter& writer, Relation input, const MatchClause& clause);

}  // namespace weir::sql

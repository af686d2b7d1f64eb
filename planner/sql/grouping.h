#pragma once

#include "planner/sql/graph_writer.h"

namespace weir::sql {

bool IsAggregate(const Syntax& syntax);

/// Adds the aggregates that a call needs, and returns its value over them, of the type that Flink gives it.
Bound AddAggregate(AggregateCollector& aggregates, const Syntax& call, const AggregateCollector::ArgumentBinder& bind);

/// GROUP BY. `uses` are all expressions over the groups, and the result has a column for each part of them that is a
/// key or an aggregate. `further_keys` are keys too.
Relation PlanGroups(GraphWriter& writer, Relation input, const Select& select,
                    const std::vector<const Syntax*>& further_keys, const std::vector<const Syntax*>& uses,
                    std::size_t offset);

Relation PlanDistinct(GraphWriter& writer, Relation input, std::size_t offset);

}  // namespace weir::sql

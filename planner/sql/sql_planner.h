#pragma once

#include "planner/planner.h"
#include "planner/variables.h"

namespace weir {

// These throw an invalid-input error with a place.

/// What `SET 'pipeline.name'` gives, or else a name made from the file's.
std::string SqlJobName(const std::string& text, const std::string& file, const Variables& variables);

/// Plans a file of SQL statements as one job.
PlannedJob PlanSqlJob(const std::string& text, const std::string& file, const std::string& name,
                      const Variables& variables, const JobOptions& options);

/// Plans the `sql` operator of a YAML job, and returns its last node. `find_node` plans the node of a name.
std::size_t PlanSqlOperator(const Setting& node, JobGraph& graph, const JobOptions& options,
                            const std::function<std::optional<JobGraph::Port>(const std::string&)>& find_node);

}  // namespace weir

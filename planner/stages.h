#pragma once

#include "planner/job_graph.h"
#include "runtime/proto/plan.pb.h"

namespace weir {

/// Adds a graph's nodes to `plan`, with their helpers. It chains them into stages, which end at each shuffle and
/// union, and marks the columns that anything reads.
void LayOutStages(const JobGraph& graph, proto::Plan& plan);

}  // namespace weir

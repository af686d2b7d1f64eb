#pragma once

#include "planner/job_graph.h"
#include "runtime/proto/plan.pb.h"

namespace weir {

struct PlannedJob {
  JobGraph graph;
  proto::Plan plan;

  /// What `weir check` warns of.
  Words Warnings() const;
};

/// The name in a job's settings, or else one made from its file's.
std::string JobNameOf(const Setting& job, const std::string& file);

/// Checks and types a job, and lays it out. Throws an invalid-input error with a place.
PlannedJob PlanJob(const Setting& job, const std::string& name, const JobOptions& options);

}  // namespace weir

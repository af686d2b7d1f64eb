#pragma once

#include "planner/job_graph.h"
#include "runtime/proto/plan.pb.h"

namespace weir {

struct PlannedJob {
  JobGraph graph;
  proto::Plan plan;
  /// Its statements ask for its plan, and not to be run.
  bool only_explains = false;

  /// What `weir check` warns of.
  Words Warnings() const;
};

/// The name in a job's settings, or else one made from its file's.
std::string JobNameOf(const Setting& job, const std::string& file);

/// A file's name without its folder and extension.
std::string FileStem(const std::string& file);
/// With all that a job's name cannot have replaced.
std::string ToJobName(const std::string& text);

/// Makes the plan of a job whose graph is built. `job` has the settings that are about all of it.
void LayOutJob(const Setting& job, const std::string& name, const JobOptions& options, PlannedJob& planned);

/// Checks and types a job, and lays it out. Throws an invalid-input error with a place.
PlannedJob PlanJob(const Setting& job, const std::string& name, const JobOptions& options);

}  // namespace weir

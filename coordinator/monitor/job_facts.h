#pragma once

#include "coordinator/job_status.h"
#include "coordinator/monitor/job_history.h"

namespace weir {

/// All that is known of a job at one moment. It points into the job's runner, so use it at once.
struct JobFacts {
  struct PendingCheckpoint {
    enum class Phase { kTasks, kMetadata, kCommit };

    std::uint64_t id = 0;
    Micros age = 0;
    Phase phase = Phase::kTasks;
  };

  JobStatus status;
  const JobHistory& history;
  /// Null unless its tasks run.
  const JobActivity* activity = nullptr;
  std::optional<PendingCheckpoint> pending;
  bool cluster_has_workers = false;
  Instant now;
  Micros wall_clock = 0;
};

}  // namespace weir

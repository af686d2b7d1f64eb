#pragma once

#include <map>
#include <optional>

#include "coordinator/job_folder.h"
#include "runtime/time/time.h"

namespace weir {

struct JobStatus {
  StoredJob job;
  /// The folder of its checkpoints.
  std::string checkpoint_path;
  /// Why it last restarted.
  std::string last_failure;
  /// Set while it waits for a service outside Weir.
  std::optional<Micros> outage_since;
  /// It began from a checkpoint of an earlier call, or had finished before this one.
  bool resumed = false;
  bool done_already = false;
  /// From the last checkpoint's barrier to its commit.
  std::optional<Duration> checkpoint_took;
  /// While it runs.
  std::optional<proto::Ledger> live;
  std::optional<Micros> watermark;
  std::map<std::string, std::int64_t> lag;
  std::vector<std::string> workers;

  const proto::Plan& plan() const { return job.record.plan(); }
  const proto::Checkpoint& checkpoint() const {
    return job.checkpoint ? *job.checkpoint : proto::Checkpoint::default_instance();
  }
  const proto::Ledger& LatestLedger() const { return live ? *live : checkpoint().ledger(); }
};

}  // namespace weir

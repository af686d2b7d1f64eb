#pragma once

#include <optional>
#include <string>
#include <vector>

#include "runtime/proto/plan.pb.h"
#include "runtime/user/code.h"

namespace weir {

/// What a user can ask of a job that runs. Each is done at a checkpoint that is taken for it.
struct JobChange {
  /// Where to copy that checkpoint, or empty.
  std::string savepoint;
  bool stop = false;
  /// With `stop`: first close all windows.
  bool drain = false;

  /// An upgrade.
  std::optional<proto::Plan> plan;
  std::vector<std::string> drop_state;
  CodeSet code;
  /// A rescaling, or 0.
  std::uint32_t parallelism = 0;

  bool replans() const { return plan || parallelism > 0; }
};

}  // namespace weir

#pragma once

#include <string>
#include <vector>

#include "runtime/proto/checkpoint.pb.h"
#include "runtime/time/time.h"

namespace weir {

/// What a user should know of the rows so far, each with the setting to change.
std::vector<std::string> Findings(const proto::Checkpoint& checkpoint, Micros now);

}  // namespace weir

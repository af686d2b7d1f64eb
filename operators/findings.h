#pragma once

#include <string>
#include <vector>

#include "runtime/proto/checkpoint.pb.h"
#include "runtime/time/time.h"

namespace weir {

/// For a split that HasWildTimestamp: two clauses.
struct WildTimestamp {
  std::string fact;
  std::string remedy;
};
WildTimestamp DescribeWildTimestamp(const proto::Split& split, Micros now);

/// What a user should know of the rows so far, each with the setting to change.
std::vector<std::string> Findings(const proto::Checkpoint& checkpoint, Micros now);

}  // namespace weir

#pragma once

#include "operators/connectors/file/file.pb.h"
#include "runtime/expr/program.h"

namespace weir {

/// Tells when a partition is complete, and so gets its success file. Not thread-safe.
class PartitionTimes {
 public:
  explicit PartitionTimes(proto::SuccessFile settings);

  /// For the partition of this row. If it has no time, the result is empty and `cause` says why.
  std::optional<Micros> DueOf(const Batch& batch, std::uint32_t row, Micros now, std::string& cause);

 private:
  Micros EndOfSpan(Micros time);

  proto::SuccessFile settings_;
  std::optional<Program> time_;
  Projection levels_;
};

}  // namespace weir

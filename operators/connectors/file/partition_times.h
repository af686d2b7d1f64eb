#pragma once

#include "operators/connectors/file/file.pb.h"
#include "operators/node_draft.h"
#include "runtime/expr/program.h"

namespace weir {

/// Reads a file sink's key `success_file`, after its partitions.
void ReadSuccessFile(const NodeRequest& request, proto::FileSink& files);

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

#pragma once

#include <map>
#include <random>
#include <string>

#include "runtime/data/batch.h"
#include "runtime/proto/activity.pb.h"

namespace weir {

/// Finds the commonest key of a stream, from at most 800 rows a second. Not thread-safe.
class KeySampler {
 public:
  /// Requires a row.
  void Offer(const Batch& batch, Rows key, Instant now);

  /// Tells of the rows since the last call.
  void Report(proto::NodeActivity& activity);

 private:
  std::map<std::string, std::int64_t> counts_;
  Instant next_;
  // Rows at even steps would find a hot key in any input that takes its keys in turn.
  std::minstd_rand random_;
};

}  // namespace weir

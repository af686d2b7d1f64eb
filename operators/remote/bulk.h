#pragma once

#include <functional>

#include "runtime/expr/function.h"

namespace weir {

/// One row, as a service takes it in a request of many.
struct BulkEntry {
  std::uint32_t row = 0;
  std::string text;
  /// What counts against the request's limit.
  std::size_t size = 0;
};

struct BulkVerdict {
  enum class Kind { kTaken, kAgain, kRefused };

  Kind kind = Kind::kTaken;
  std::string cause;
};

struct BulkLimits {
  std::size_t entries = 0;
  std::size_t bytes = 0;
};

/// Sends all entries, in requests within the limits, and again those that the service turns away for now. `send` gives
/// a verdict for each. Adds those that are refused to `errors`, and sorts them. It throws an outage error only when
/// none has been taken for kPatience, so throttling just slows it. Blocks.
void SendInBulk(std::vector<BulkEntry> entries, BulkLimits limits,
                const std::function<std::vector<BulkVerdict>(std::span<const BulkEntry>)>& send, RowErrors& errors);

}  // namespace weir

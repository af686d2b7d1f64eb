#pragma once

#include <vector>

#include "runtime/task/flow_meter.h"
#include "runtime/time/watermark_merger.h"

namespace weir {

/// Tells which of a task's senders have run ahead in event time, so that the task can let the last one catch up. What
/// is ahead only swells the state. Not thread-safe.
///
/// Only sources with a backlog take part, and only while they move. So no live row waits, and nothing waits for ever.
class SenderRace {
 public:
  /// A sender that has not moved for this long is not waited for.
  static constexpr Duration kPatience{100 * kMillisecond};

  /// A sender races against those that are in the same heat.
  void Enter(std::uint32_t heat) { senders_.push_back({heat}); }

  void Advance(std::size_t sender, Progress progress, Instant now);

  /// A sender that is more than about a second's reading ahead has other times to read, and holding it back would
  /// leave a core idle. That is done only where `short_of_memory`.
  std::vector<bool> Ahead(Instant now, bool short_of_memory) const;

 private:
  struct Sender {
    std::uint32_t heat;
    Progress progress;
    Instant moved;
    FlowMeter pace;
  };

  std::vector<Sender> senders_;
};

}  // namespace weir

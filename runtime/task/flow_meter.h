#pragma once

#include <algorithm>
#include <cmath>

#include "runtime/time/time.h"

namespace weir {

/// Measures the recent rate of a flow, to say how much of it may wait in a queue. A barrier then waits about as long
/// behind a slow sink as behind a fast one. Not thread-safe.
class FlowMeter {
 public:
  void Add(Instant now, std::int64_t amount) {
    per_second_ = PerSecond(now) + static_cast<double>(amount);
    measured_ = now;
  }

  /// What passes in `span`, kept between `least` and `most`. While the queue is what limits the flow, this grows with
  /// each pass through it.
  std::int64_t AmountIn(Instant now, Duration span, std::int64_t least, std::int64_t most) const {
    return std::max(static_cast<std::int64_t>(std::min(PerSecond(now) * Seconds(span), static_cast<double>(most))),
                    least);
  }

 private:
  static double Seconds(Duration span) { return std::chrono::duration<double>(span).count(); }

  // An amount counts for less by a factor of e each second, so the sum is a rate.
  double PerSecond(Instant now) const { return per_second_ * std::exp(-Seconds(now - measured_)); }

  double per_second_ = 0;
  Instant measured_;
};

/// How much of its reader's time a channel, or a sink's queue of writes, holds.
constexpr Duration kQueuedWork(100 * kMillisecond);

}  // namespace weir

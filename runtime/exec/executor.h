#pragma once

#include <functional>

#include "runtime/time/time.h"

namespace weir {

using Action = std::function<void()>;

/// Where work that is off a state machine's own thread runs.
enum class Lane {
  kCompute,   ///< It keeps a core busy, and does not wait.
  kBlocking,  ///< It may wait for a disk or a pipe.
};

/// All that a state machine knows of clocks and threads. Posted actions run one at a time, in order.
/// Thread-safe. Actions must not throw; Scope sees to that.
class Executor {
 public:
  virtual ~Executor() = default;

  virtual Instant Now() const = 0;
  virtual Micros WallClock() const = 0;

  virtual void Post(Action action) = 0;
  virtual void PostAfter(Duration delay, Action action) = 0;

  /// Runs `work` on another thread, in no order.
  virtual void RunAside(Lane lane, Action work) = 0;
};

}  // namespace weir

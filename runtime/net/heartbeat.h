#pragma once

#include "runtime/time/time.h"

namespace weir {

// Silence is counted in the listener's own beats, not in time, so a listener that was paused blames nobody.
constexpr Duration kHeartbeatInterval(500 * kMillisecond);
constexpr int kBeatsUntilWorkerIsLost = 6;
constexpr int kBeatsUntilCoordinatorIsLost = 20;
// Where there is another to turn to.
constexpr int kBeatsUntilLeaderIsLost = 6;

}  // namespace weir

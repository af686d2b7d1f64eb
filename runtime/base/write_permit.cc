#include "runtime/base/write_permit.h"

#include <atomic>
#include <ctime>

#include "runtime/base/error.h"

namespace weir {
namespace {

using std::chrono::nanoseconds;

constinit std::atomic<nanoseconds> permit_end{nanoseconds::max()};

}  // namespace

nanoseconds TimeSinceBoot() {
  timespec now{};
  clock_gettime(CLOCK_BOOTTIME, &now);
  return std::chrono::seconds(now.tv_sec) + nanoseconds(now.tv_nsec);
}

void PermitWritesUntil(nanoseconds time_since_boot) {
  for (nanoseconds end = permit_end; TimeSinceBoot() < end;) {
    if (permit_end.compare_exchange_weak(end, time_since_boot)) return;
  }
}

bool HasWritePermit() { return TimeSinceBoot() < permit_end.load(); }

void CheckWritePermit() {
  if (!HasWritePermit()) throw Error(Fault::kTransient, "this coordinator is no longer the leader");
}

}  // namespace weir

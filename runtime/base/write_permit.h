#pragma once

#include <chrono>

namespace weir {

// An elected coordinator may change what is stored or published only while its lease lasts. The permit is the whole
// process's, since sinks make their own connections. A process that never sets one may always write. Thread-safe.

/// Unlike the steady clock, it goes on while the machine is suspended.
std::chrono::nanoseconds TimeSinceBoot();

/// Sets the permit's end. One that has run out stays so.
void PermitWritesUntil(std::chrono::nanoseconds time_since_boot);

bool HasWritePermit();

/// Throws a transient error without it. Call it after the reads that a change rests on, and just before the change.
void CheckWritePermit();

}  // namespace weir

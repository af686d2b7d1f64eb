#pragma once

#include <cstdint>

namespace weir {

/// The memory that this process has in RAM.
std::int64_t ResidentBytes();

/// Whether both are processes of this machine, and the one started the other.
bool IsChildOf(std::int64_t pid, std::int64_t parent);

}  // namespace weir

#pragma once

namespace weir {

/// The kinds of code that a kernel comes in. Each must give what the plain one gives.
enum class Instructions { kPlain, kAvx2 };

/// The fastest that this processor runs.
inline Instructions BestInstructions() {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi")) return Instructions::kAvx2;
#endif
  return Instructions::kPlain;
}

}  // namespace weir

#pragma once

#include <bit>
#include <utility>

#include "runtime/base/bytes.h"

namespace weir {

/// Eight bytes, of which each digit has become its value, and how many digits they start with.
inline std::pair<std::uint64_t, int> LeadingDigits(const char* text) {
  const std::uint64_t values = Load<std::uint64_t>(text) ^ 0x3030303030303030;
  return {values, std::countr_zero(((values + 0x7676767676767676) | values) & 0x8080808080808080) / 8};
}

/// The number in the first one to eight of those. Neighbours are joined into twos, then fours, then all.
inline std::int64_t NumberOf(std::uint64_t values, int count) {
  values <<= 64 - 8 * count;
  values = (values * 10 + (values >> 8)) & 0x00ff00ff00ff00ff;
  values = (values * 100 + (values >> 16)) & 0x0000ffff0000ffff;
  return static_cast<std::int64_t>((values * 10'000 + (values >> 32)) & 0xffffffff);
}

}  // namespace weir

#pragma once

#include <cstddef>

#ifdef __x86_64__
#include <immintrin.h>
#endif

namespace weir {

// Two ways to look through a line of JSON, which give the same answers. kMostAhead readable bytes follow the line.

constexpr std::size_t kMostAhead = 96;

struct PlainScan {
  /// The first quote, backslash, control character or byte beyond ASCII.
  static const char* FindSpecial(const char* at) {
    while (*at != '"' && *at != '\\' && static_cast<signed char>(*at) >= ' ') ++at;
    return at;
  }

  /// `lead` has no line feed, and is followed by kMostAhead readable bytes.
  static bool StartsWith(const char* at, const char* lead, std::size_t size) {
    std::size_t same = 0;
    while (same < size && at[same] == lead[same]) ++same;
    return same == size;
  }
};

#ifdef __x86_64__
struct Avx2Scan {
  // Far enough at once that the length of a common text is no branch to guess.
  [[gnu::target("avx2,bmi")]] static const char* FindSpecial(const char* at) {
    for (;; at += kMostAhead) {
      const auto near = _tzcnt_u64(SpecialBytes(at) | SpecialBytes(at + 32) << 32);
      const auto found = near + (_tzcnt_u32(SpecialBytes(at + 64)) & -(near / 64));
      if (found < kMostAhead) return at + found;
    }
  }

  [[gnu::target("avx2,bmi")]] static bool StartsWith(const char* at, const char* lead, std::size_t size) {
    for (;; size -= 32, at += 32, lead += 32) {
      const std::size_t same = _tzcnt_u32(~_mm256_movemask_epi8(_mm256_cmpeq_epi8(BytesAt(at), BytesAt(lead))));
      if (same >= size || same < 32) return same >= size;
    }
  }

 private:
  [[gnu::target("avx2")]] static __m256i BytesAt(const char* at) {
    return _mm256_loadu_si256(reinterpret_cast<const __m256i*>(at));
  }

  // Bytes beyond ASCII are negative.
  [[gnu::target("avx2")]] static unsigned long long SpecialBytes(const char* at) {
    const __m256i bytes = BytesAt(at);
    const __m256i marks = _mm256_or_si256(_mm256_cmpeq_epi8(bytes, _mm256_set1_epi8('"')),
                                          _mm256_cmpeq_epi8(bytes, _mm256_set1_epi8('\\')));
    return static_cast<unsigned>(
        _mm256_movemask_epi8(_mm256_or_si256(marks, _mm256_cmpgt_epi8(_mm256_set1_epi8(' '), bytes))));
  }
};
#endif

}  // namespace weir

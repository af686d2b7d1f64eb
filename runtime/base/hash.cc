#include "runtime/base/hash.h"

#define XXH_INLINE_ALL
#include <sys/random.h>
#include <xxhash.h>

#include "runtime/base/error.h"

namespace weir {

std::uint64_t Hash(std::string_view bytes) { return XXH3_64bits(bytes.data(), bytes.size()); }

[[gnu::flatten]] void HashEach(const char* bytes, const std::uint32_t* offsets, std::span<std::uint64_t> hashes) {
  for (std::size_t i = 0; i < hashes.size(); ++i)
    hashes[i] = XXH3_64bits(bytes + offsets[i], offsets[i + 1] - offsets[i]);
}

std::uint64_t HashPieces(const std::function<std::string_view()>& next) {
  XXH3_state_t state{};
  XXH3_64bits_reset(&state);
  for (std::string_view piece = next(); !piece.empty(); piece = next()) {
    XXH3_64bits_update(&state, piece.data(), piece.size());
  }
  return XXH3_64bits_digest(&state);
}

std::string RandomHex(std::size_t bytes) {
  std::string random(bytes, '\0');
  if (getrandom(random.data(), bytes, 0) != std::ssize(random)) ThrowErrno("read", "random bytes");
  return ToHex(random);
}

std::string ToHex(std::string_view bytes) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string hex;
  for (const unsigned char byte : bytes) hex.append({kDigits[byte >> 4], kDigits[byte & 15]});
  return hex;
}

}  // namespace weir

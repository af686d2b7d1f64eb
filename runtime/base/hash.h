#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>

namespace weir {

/// XXH3, 64 bits, seed 0. Stored state depends on it, so it can never change.
std::uint64_t Hash(std::string_view bytes);

/// Sets each of `hashes` to the Hash of the `bytes` between an offset and the next.
void HashEach(const char* bytes, const std::uint32_t* offsets, std::span<std::uint64_t> hashes);

/// The Hash of all that `next` returns, up to its first empty piece.
std::uint64_t HashPieces(const std::function<std::string_view()>& next);

/// `bytes` unpredictable bytes, in hexadecimal.
std::string RandomHex(std::size_t bytes);

/// Makes names that nothing else has. The simulator's come from its seed.
using IdSource = std::function<std::string()>;
inline std::string RandomId() { return RandomHex(8); }

std::string ToHex(std::string_view bytes);

}  // namespace weir

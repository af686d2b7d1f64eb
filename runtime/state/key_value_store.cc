#include "runtime/state/key_value_store.h"

namespace weir {
namespace {

constexpr std::uint64_t kSignBit = std::uint64_t{1} << 63;

}  // namespace

KeyPrefix KeyPrefix::Of(std::string_view stored_key) {
  ByteReader in(stored_key);
  return {__builtin_bswap16(in.Read<std::uint16_t>()), in.Read<std::uint8_t>(),
          static_cast<std::int64_t>(__builtin_bswap64(in.Read<std::uint64_t>()) ^ kSignBit)};
}

std::string KeyPrefix::Encode() const {
  std::string bytes(kSize, '\0');
  Store(bytes.data(), __builtin_bswap16(static_cast<std::uint16_t>(group)));
  Store(&bytes[2], family);
  Store(&bytes[3], __builtin_bswap64(static_cast<std::uint64_t>(number) ^ kSignBit));
  return bytes;
}

}  // namespace weir

#include "runtime/state/key_value_store.h"

#include <algorithm>

namespace weir {
namespace {

constexpr std::uint64_t kSignBit = std::uint64_t{1} << 63;

}  // namespace

void WriteSet::Put(std::string_view prefix, std::string_view key, std::string_view fixed, std::string_view tail) {
  Delete(prefix, key);
  writes_.back().value_size = fixed.size() + tail.size();
  bytes_.Append(fixed);
  bytes_.Append(tail);
}

void WriteSet::Delete(std::string_view prefix, std::string_view key) {
  writes_.push_back({bytes_.size(), prefix.size() + key.size(), std::nullopt});
  bytes_.Append(prefix);
  bytes_.Append(key);
}

void WriteSet::ForEach(const std::function<void(std::string_view, std::optional<std::string_view>)>& visit) {
  const auto key_of = [&](const Write& write) {
    return std::string_view(bytes_.data() + write.offset, write.key_size);
  };
  std::ranges::sort(writes_, {}, key_of);
  for (const Write& write : writes_) {
    std::optional<std::string_view> value;
    if (write.value_size) value = bytes_.view().substr(write.offset + write.key_size, *write.value_size);
    visit(key_of(write), value);
  }
}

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

#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

#include "runtime/base/error.h"

namespace weir {

static_assert(std::endian::native == std::endian::little, "stored formats and frames are little-endian");

using Int128 = __int128;
using UInt128 = unsigned __int128;

/// Reads a T at any alignment.
template <typename T>
T Load(const void* from) {
  T value;
  std::memcpy(&value, from, sizeof value);
  return value;
}

template <typename T>
void Store(void* to, const T& value) {
  std::memcpy(to, &value, sizeof value);
}

template <typename T>
std::string_view BytesOf(const T& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

/// Returns the end of the copy. GCC 12's std::ranges::copy would go byte by byte.
inline char* CopyBytes(std::string_view from, char* to) { return to + from.copy(to, from.size()); }

/// As `a == b`, but without a call for the sizes that keys mostly have.
inline bool SameBytes(std::string_view a, std::string_view b) {
  const std::size_t size = a.size();
  if (size != b.size()) return false;
  if (size < 8 || size > 48) return a == b;
  std::uint64_t difference = Load<std::uint64_t>(&a[size - 8]) ^ Load<std::uint64_t>(&b[size - 8]);
  for (std::size_t at = 0; at + 8 < size; at += 8)
    difference |= Load<std::uint64_t>(&a[at]) ^ Load<std::uint64_t>(&b[at]);
  return difference == 0;
}

template <typename T>
void AppendRaw(std::string& out, const T& value) {
  out.append(BytesOf(value));
}

/// Appends a 32-bit length, then the bytes.
inline void AppendSized(std::string& out, std::string_view bytes) {
  AppendRaw(out, static_cast<std::uint32_t>(bytes.size()));
  out.append(bytes);
}

/// Reads what AppendRaw and AppendSized wrote, and throws rather than read past the end.
class ByteReader {
 public:
  explicit ByteReader(std::string_view bytes) : rest_(bytes) {}

  std::string_view Take(std::size_t size) {
    if (size > rest_.size()) throw Error(Fault::kPermanent, "encoded data is cut short");
    const std::string_view taken(rest_.data(), size);
    rest_.remove_prefix(size);
    return taken;
  }

  template <typename T>
  T Read() {
    return Load<T>(Take(sizeof(T)).data());
  }

  std::string_view ReadSized() { return Take(Read<std::uint32_t>()); }
  std::string_view rest() const { return rest_; }
  bool empty() const { return rest_.empty(); }

 private:
  std::string_view rest_;
};

}  // namespace weir

#pragma once

#include <bit>
#include <cstring>
#include <string>
#include <string_view>
#include <vector>

#include "weir/types.h"

namespace weir {
inline namespace v1 {
namespace detail {

static_assert(std::endian::native == std::endian::little, "Weir's frames and states are little-endian");

/// Bytes that grow at their end. Unlike a std::string's, its appends are inlined.
class Buffer {
 public:
  std::size_t size() const { return size_; }
  std::string_view View() const { return {storage_.data(), size_}; }
  char* At(std::size_t offset) { return storage_.data() + offset; }
  void Truncate(std::size_t size = 0) { size_ = size; }

  char* Extend(std::size_t count) {
    if (size_ + count > storage_.size()) Grow(count);
    size_ += count;
    return At(size_ - count);
  }

  void Append(std::string_view bytes) {
    if (!bytes.empty()) std::memcpy(Extend(bytes.size()), bytes.data(), bytes.size());
  }

  void Fill(std::size_t count, char byte) {
    if (count > 0) std::memset(Extend(count), byte, count);
  }

  template <typename T>
  void Put(T value) {
    std::memcpy(Extend(sizeof value), &value, sizeof value);
  }

  void PutVarint(std::size_t value) {
    for (; value >= 0x80; value >>= 7) Put(static_cast<std::uint8_t>(value | 0x80));
    Put(static_cast<std::uint8_t>(value));
  }

  void PutSized(std::string_view bytes) {
    PutVarint(bytes.size());
    Append(bytes);
  }

 private:
  [[gnu::noinline]] void Grow(std::size_t count) { storage_.resize(2 * (size_ + count) + 64); }

  std::vector<char> storage_;
  std::size_t size_ = 0;
};

/// Reads what a Buffer was given, and throws rather than pass its end.
class Cursor {
 public:
  explicit Cursor(std::string_view bytes) : rest_(bytes) {}

  bool AtEnd() const { return rest_.empty(); }
  std::string_view Rest() const { return rest_; }

  std::string_view Take(std::size_t count) {
    if (count > rest_.size()) Damaged();
    const std::string_view taken(rest_.data(), count);
    rest_.remove_prefix(count);
    return taken;
  }

  template <typename T>
  T Get() {
    T value;
    std::memcpy(&value, Take(sizeof value).data(), sizeof value);
    return value;
  }

  std::size_t GetVarint() {
    std::size_t value = 0;
    for (int shift = 0; shift < 64; shift += 7) {
      const auto byte = Get<std::uint8_t>();
      value |= static_cast<std::size_t>(byte & 0x7f) << shift;
      if (byte < 0x80) return value;
    }
    Damaged();
  }

  /// The number of the items that follow, each of which takes at least a byte.
  std::size_t GetCount() {
    const std::size_t count = GetVarint();
    if (count > rest_.size()) Damaged();
    return count;
  }

  std::string_view GetSized() { return Take(GetVarint()); }

  [[noreturn]] static void Damaged() { throw Error("a stored state, or a message from the engine, is damaged"); }

 private:
  std::string_view rest_;
};

}  // namespace detail
}  // namespace v1
}  // namespace weir

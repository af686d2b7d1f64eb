#pragma once

#include <cstdlib>
#include <cstring>
#include <string_view>
#include <utility>

namespace weir {

/// Growable bytes, aligned for any value. Unlike a vector, it does not clear what it adds.
class Buffer {
 public:
  /// This many more bytes follow its capacity, so that short values are copied in one move of a fixed size.
  static constexpr std::size_t kSlack = 32;

  Buffer() = default;
  Buffer(const Buffer& other) { Append(other.view()); }
  Buffer(Buffer&& other) noexcept { Swap(other); }
  Buffer& operator=(Buffer other) noexcept {
    Swap(other);
    return *this;
  }
  ~Buffer() { std::free(data_); }

  /// Adds `count` bytes of any value, and returns where they start.
  char* Extend(std::size_t count) {
    if (count > capacity_ - size_) Grow(size_ + count);
    return data_ + std::exchange(size_, size_ + count);
  }

  void Append(std::string_view bytes) {
    if (!bytes.empty()) std::memcpy(Extend(bytes.size()), bytes.data(), bytes.size());
  }

  void Reserve(std::size_t capacity) {
    if (capacity > capacity_) Grow(capacity);
  }

  /// Requires `size <= size()`.
  void Truncate(std::size_t size) { size_ = size; }

  char* data() { return data_; }
  const char* data() const { return data_; }
  std::size_t size() const { return size_; }
  std::size_t capacity() const { return capacity_; }
  std::string_view view() const { return {data_, size_}; }

 private:
  void Grow(std::size_t least_capacity);

  void Swap(Buffer& other) noexcept {
    std::swap(data_, other.data_);
    std::swap(size_, other.size_);
    std::swap(capacity_, other.capacity_);
  }

  char* data_ = nullptr;
  std::size_t size_ = 0;
  std::size_t capacity_ = 0;
};

/// Copies from within one Buffer to within another, and returns the end. It may overwrite kSlack bytes after that.
inline char* CopyBetweenBuffers(std::string_view from, char* to) {
  if (from.size() > Buffer::kSlack) {
    std::memcpy(to, from.data(), from.size());
  } else if (!from.empty()) {
    std::memcpy(to, from.data(), Buffer::kSlack);
  }
  return to + from.size();
}

}  // namespace weir

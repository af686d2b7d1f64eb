#pragma once

#include <array>
#include <bit>

#include "runtime/state/slot.h"

namespace weir {

/// A bit for each entry of a page.
using PageMask = std::uint64_t;

template <typename Visitor>
void ForEachBit(PageMask mask, Visitor visit) {
  for (; mask != 0; mask &= mask - 1) visit(static_cast<std::uint32_t>(std::countr_zero(mask)));
}

/// The keys and values of 64 entries of a table. Its owner knows which are in use.
class StatePage {
 public:
  static constexpr std::uint32_t kEntries = 64;

  /// All values are zeros.
  explicit StatePage(ValueLayout layout);

  /// A copy to edit, while another thread reads the entries in `being_read` here. It takes the other tails with it.
  StatePage Succeed(PageMask being_read);

  std::string_view Key(std::size_t index) const { return {key_bytes_.data() + keys_[index].offset, keys_[index].size}; }
  std::uint64_t HashOf(std::size_t index) const { return keys_[index].hash; }

  /// `key` is within a Buffer. This may move the other keys, and keeps only those `in_use`.
  void SetKey(std::size_t index, std::string_view key, std::uint64_t hash, PageMask in_use) {
    if (key.size() > key_bytes_.capacity() - key_bytes_.size()) MakeRoomForKey(key.size(), in_use);
    keys_[index] = {hash, static_cast<std::uint32_t>(key_bytes_.size()), static_cast<std::uint32_t>(key.size())};
    CopyBetweenBuffers(key, key_bytes_.Extend(key.size()));
  }

  Slot At(std::size_t index) {
    return {fixed_.data() + index * fixed_bytes_, tails_.empty() ? nullptr : &tails_[index]};
  }

  /// The second needs what the first fetches.
  [[gnu::always_inline]] void PrefetchPlaces(std::size_t index) const {
    __builtin_prefetch(&fixed_);
    __builtin_prefetch(&key_bytes_);
    __builtin_prefetch(&keys_[index]);
  }
  [[gnu::always_inline]] void PrefetchEntry(std::size_t index) const {
    __builtin_prefetch(Key(index).data());
    __builtin_prefetch(fixed_.data() + index * fixed_bytes_);
    if (!tails_.empty()) __builtin_prefetch(&tails_[index]);
  }

  /// What it takes, without the tails' own bytes.
  std::size_t ByteSize() const {
    return sizeof(StatePage) + key_bytes_.capacity() + fixed_.size() + tails_.size() * sizeof(std::string);
  }

  std::size_t TailBytes(std::size_t index) const {
    constexpr std::size_t kAllocationOverhead = 16;
    const std::size_t capacity = tails_.empty() ? 0 : tails_[index].capacity();
    return capacity > std::string().capacity() ? capacity + kAllocationOverhead : 0;
  }

 private:
  struct KeyPlace {
    std::uint64_t hash = 0;
    std::uint32_t offset = 0;
    std::uint32_t size = 0;
  };

  void MakeRoomForKey(std::size_t size, PageMask in_use);

  std::size_t fixed_bytes_;
  std::vector<char> fixed_;
  std::vector<std::string> tails_;
  Buffer key_bytes_;
  std::array<KeyPlace, kEntries> keys_;
};

}  // namespace weir

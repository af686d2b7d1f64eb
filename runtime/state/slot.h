#pragma once

#include <deque>
#include <string>
#include <vector>

#include "runtime/data/buffer.h"

namespace weir {

/// The shape of the values in a table: some fixed bytes, and perhaps a tail of any length. A new one is all zeros.
struct ValueLayout {
  std::size_t fixed_bytes = 0;
  bool has_tail = false;
};

/// Where one value is. The fixed bytes have no alignment.
struct Slot {
  char* fixed = nullptr;
  std::string* tail = nullptr;
};

/// Values that belong to no table. They stay in place until Clear.
class SlotArena {
 public:
  explicit SlotArena(ValueLayout layout) : layout_(layout) {}

  /// A new value, all zeros.
  Slot Add() {
    if (blocks_.empty() || blocks_.back().capacity() - blocks_.back().size() < layout_.fixed_bytes) {
      blocks_.emplace_back().Reserve(kBlockValues * layout_.fixed_bytes + 1);
    }
    const Slot slot{blocks_.back().Extend(layout_.fixed_bytes), layout_.has_tail ? &tails_.emplace_back() : nullptr};
    std::memset(slot.fixed, 0, layout_.fixed_bytes);
    return slot;
  }

  /// A value from its stored form: the fixed bytes, then the tail.
  Slot Add(std::string_view stored) {
    const Slot slot = Add();
    stored.copy(slot.fixed, layout_.fixed_bytes);
    if (layout_.has_tail) *slot.tail = stored.substr(layout_.fixed_bytes);
    return slot;
  }

  void Clear() {
    blocks_.clear();
    tails_.clear();
  }

 private:
  static constexpr std::size_t kBlockValues = 256;

  ValueLayout layout_;
  std::vector<Buffer> blocks_;
  std::deque<std::string> tails_;
};

}  // namespace weir

#pragma once

#include "runtime/state/state_table.h"

namespace weir {

/// The places in a list of entries, gathered by entry. Both keep the order in which they first come.
class RowsByEntry {
 public:
  explicit RowsByEntry(std::span<const StateTable::Entry> entries);

  /// How many different entries there are.
  std::size_t size() const { return starts_.size() - 1; }
  std::span<std::uint32_t> operator[](std::size_t i) {
    return std::span(rows_).subspan(starts_[i], starts_[i + 1] - starts_[i]);
  }

 private:
  Selection rows_;
  Selection starts_;
};

}  // namespace weir

#include "runtime/state/rows_by_entry.h"

#include <bit>
#include <numeric>

namespace weir {

RowsByEntry::RowsByEntry(std::span<const StateTable::Entry> entries) : rows_(entries.size()) {
  // A small hash table gives each entry a number, from 1.
  const int bits = static_cast<int>(std::bit_width(entries.size())) + 1;
  Selection buckets(std::size_t{1} << bits);
  std::vector<StateTable::Entry> entry_of(1);
  Selection numbers(entries.size());
  starts_.resize(entries.size() + 2);
  for (std::size_t row = 0; row < entries.size(); ++row) {
    std::size_t at = entries[row] * std::uint64_t{0x9e3779b97f4a7c15} >> (64 - bits);
    while (buckets[at] != 0 && entry_of[buckets[at]] != entries[row]) at = (at + 1) & (buckets.size() - 1);
    if (buckets[at] == 0) {
      buckets[at] = entry_of.size();
      entry_of.push_back(entries[row]);
    }
    numbers[row] = buckets[at];
    ++starts_[numbers[row] + 1];
  }
  starts_.resize(entry_of.size() + 1);
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  for (std::uint32_t row = 0; row < entries.size(); ++row) rows_[starts_[numbers[row]]++] = row;
  starts_.pop_back();
}

}  // namespace weir

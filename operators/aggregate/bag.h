#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/base/bytes.h"

namespace weir {

// A bag is a multiset of byte strings, and holds every aggregate whose state has no fixed size. It is stored as a
// log of items, each the tag of its aggregate, a count and a size (both varints), and the bytes. So adding appends,
// two bags merge by concatenation, and a retraction is a negative count. An item
// without bytes is a tally: it counts different values that are kept elsewhere, by DistinctMembers.

struct BagItem {
  std::uint8_t tag;
  std::string_view bytes;
  std::int64_t count;
};

void AddToBag(std::string& bag, const BagItem& item);

/// Reads one item of the log.
BagItem TakeBagItem(ByteReader& in);

/// Appends the items of `bag`, ordered by tag and bytes, with equal ones summed and those that sum to 0 left out.
void ReadBag(std::string_view bag, std::vector<BagItem>& items);

}  // namespace weir

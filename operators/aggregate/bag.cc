#include "operators/aggregate/bag.h"

#include <algorithm>
#include <array>

namespace weir {
namespace {

char* PutVarint(char* to, std::uint64_t value) {
  for (; value >= 0x80; value >>= 7) *to++ = static_cast<char>(value | 0x80);
  *to = static_cast<char>(value);
  return to + 1;
}

inline std::uint64_t ReadVarint(ByteReader& in) {
  std::uint64_t value = 0;
  for (int shift = 0; shift < 64; shift += 7) {
    const auto byte = in.Read<std::uint8_t>();
    value |= std::uint64_t{byte & 0x7FU} << shift;
    if (byte < 0x80) break;
  }
  return value;
}

bool Before(const BagItem& a, const BagItem& b) { return a.tag != b.tag ? a.tag < b.tag : a.bytes < b.bytes; }

}  // namespace

void AddToBag(std::string& bag, const BagItem& item) {
  std::array<char, 64> start;
  start[0] = static_cast<char>(item.tag);
  char* end = PutVarint(PutVarint(&start[1], static_cast<std::uint64_t>(item.count)), item.bytes.size());
  const bool is_short = std::ssize(item.bytes) <= start.data() + start.size() - end;
  if (is_short) end = CopyBytes(item.bytes, end);
  bag.append(start.data(), end - start.data());
  if (!is_short) bag.append(item.bytes);
}

BagItem TakeBagItem(ByteReader& in) {
  const auto tag = in.Read<std::uint8_t>();
  const auto count = static_cast<std::int64_t>(ReadVarint(in));
  return {tag, in.Take(ReadVarint(in)), count};
}

void ReadBag(std::string_view bag, std::vector<BagItem>& items) {
  const auto start = std::ssize(items);
  for (ByteReader in(bag); !in.empty();) items.push_back(TakeBagItem(in));
  // What was last compacted is in order already.
  const auto unsorted = std::is_sorted_until(items.begin() + start, items.end(), Before);
  std::sort(unsorted, items.end(), Before);
  std::inplace_merge(items.begin() + start, unsorted, items.end(), Before);
  auto kept = items.begin() + start;
  for (auto next = kept; next != items.end();) {
    BagItem sum = *next;
    for (++next; next != items.end() && !Before(sum, *next); ++next) sum.count += next->count;
    if (sum.count != 0) *kept++ = sum;
  }
  items.erase(kept, items.end());
}

}  // namespace weir

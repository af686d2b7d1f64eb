#include "operators/aggregate/bag.h"

#include <algorithm>
#include <tuple>

#include "runtime/base/bytes.h"

namespace weir {
namespace {

void AppendVarint(std::string& out, std::uint64_t value) {
  for (; value >= 0x80; value >>= 7) out.push_back(static_cast<char>(value | 0x80));
  out.push_back(static_cast<char>(value));
}

std::uint64_t ReadVarint(ByteReader& in) {
  std::uint64_t value = 0;
  for (int shift = 0; shift < 64; shift += 7) {
    const auto byte = in.Read<std::uint8_t>();
    value |= std::uint64_t{byte & 0x7FU} << shift;
    if (byte < 0x80) break;
  }
  return value;
}

bool Before(const BagItem& a, const BagItem& b) { return std::tie(a.tag, a.bytes) < std::tie(b.tag, b.bytes); }

}  // namespace

void AddToBag(std::string& bag, const BagItem& item) {
  bag.push_back(static_cast<char>(item.tag));
  AppendVarint(bag, static_cast<std::uint64_t>(item.count));
  AppendVarint(bag, item.bytes.size());
  bag.append(item.bytes);
}

void ReadBag(std::string_view bag, std::vector<BagItem>& items) {
  const auto start = std::ssize(items);
  for (ByteReader in(bag); !in.empty();) {
    const auto tag = in.Read<std::uint8_t>();
    const auto count = static_cast<std::int64_t>(ReadVarint(in));
    items.push_back({tag, in.Take(ReadVarint(in)), count});
  }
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

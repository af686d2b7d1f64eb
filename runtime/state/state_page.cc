#include "runtime/state/state_page.h"

#include <algorithm>

#include "runtime/base/error.h"

namespace weir {
namespace {

constexpr std::size_t kMostSpareKeyBytes = 16 << 10;

}  // namespace

StatePage::StatePage(ValueLayout layout)
    : fixed_bytes_(layout.fixed_bytes), fixed_(kEntries * layout.fixed_bytes), tails_(layout.has_tail ? kEntries : 0) {}

StatePage StatePage::Succeed(PageMask being_read) {
  StatePage successor({fixed_bytes_, !tails_.empty()});
  successor.fixed_ = fixed_;
  successor.key_bytes_ = key_bytes_;
  successor.keys_ = keys_;
  for (std::size_t i = 0; i < tails_.size(); ++i)
    successor.tails_[i] = (being_read >> i & 1) != 0 || TailBytes(i) == 0 ? tails_[i] : std::move(tails_[i]);
  return successor;
}

// There is room afterwards for as many keys of the average size as the page has free entries, and for some more
// where entries come and go.
void StatePage::MakeRoomForKey(std::size_t size, PageMask in_use) {
  std::size_t kept = 0;
  ForEachBit(in_use, [&](std::uint32_t index) { kept += keys_[index].size; });
  const std::size_t needed = kept + size;
  if (needed > INT32_MAX) throw Error(Fault::kPermanent, "64 keys together are over the limit of 2 GiB");
  const std::size_t count = std::popcount(in_use) + 1;
  const std::size_t spare = needed * (kEntries - count) / count + (in_use == 0 ? 0 : needed / 4);
  Buffer packed;
  packed.Reserve(needed + std::min(spare, std::max(needed, kMostSpareKeyBytes)));
  ForEachBit(in_use, [&](std::uint32_t index) {
    const std::string_view key = Key(index);
    keys_[index].offset = static_cast<std::uint32_t>(packed.size());
    packed.Append(key);
  });
  key_bytes_ = std::move(packed);
}

}  // namespace weir

#include "runtime/state/key_index.h"

#include <utility>

namespace weir {
namespace {

constexpr std::uint32_t kSmallBuckets = 1 << 12;
constexpr std::uint32_t kUnshardedBuckets = 1 << 17;

}  // namespace

// Later buckets move back into the hole, so that the index needs no tombstones.
void KeyIndex::Remove(std::uint64_t hash, Entry entry) {
  Shard& shard = ShardOf(static_cast<std::uint32_t>(hash));
  std::vector<Bucket>& buckets = shard.buckets;
  const std::uint32_t mask = shard.mask;
  std::uint32_t hole = hash & mask;
  while (buckets[hole].entry != entry) hole = (hole + 1) & mask;
  for (std::uint32_t at = (hole + 1) & mask; buckets[at].entry != kNoEntry; at = (at + 1) & mask) {
    if (((at - buckets[at].hash) & mask) >= ((at - hole) & mask)) buckets[std::exchange(hole, at)] = buckets[at];
  }
  buckets[hole] = {};
  --shard.used;
  --size_;
}

void KeyIndex::Grow(std::uint32_t hash) {
  const std::vector<Bucket> old = std::move(ShardOf(hash).buckets);
  const auto size = static_cast<std::uint32_t>(old.size() * (old.size() < kSmallBuckets ? 4 : 2));
  bucket_count_ += size - old.size();
  if (shard_mask_ == 0 && size > kUnshardedBuckets) {
    shard_mask_ = UINT32_MAX >> kShardShift;
    shards_.assign(shard_mask_ + 1, Shard(size / (shard_mask_ + 1)));
  } else {
    ShardOf(hash) = Shard(size);
  }
  // Keys may be chosen so that all fall into one shard.
  for (const Bucket& bucket : old) {
    if (bucket.entry == kNoEntry) continue;
    if (ShardOf(bucket.hash).used * 2 > ShardOf(bucket.hash).mask) Grow(bucket.hash);
    Place(bucket);
  }
}

}  // namespace weir

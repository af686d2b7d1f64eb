#pragma once

#include <cstdint>
#include <vector>

namespace weir {

/// Finds the numbers of entries by the hashes of their keys. Open addressing, at most half full.
///
/// A large index is cut into shards that grow one by one, so that growing never stops a task for long.
class KeyIndex {
 public:
  using Entry = std::uint32_t;
  static constexpr Entry kNoEntry = UINT32_MAX;

  /// The entry with this hash of which `has_key` holds, or kNoEntry.
  template <typename Predicate>
  Entry Find(std::uint64_t hash, Predicate has_key) const {
    const auto low = static_cast<std::uint32_t>(hash);
    const Shard& shard = ShardOf(low);
    for (std::uint32_t at = low;; ++at) {
      const Bucket bucket = shard.buckets[at & shard.mask];
      if (bucket.entry == kNoEntry || (bucket.hash == low && has_key(bucket.entry))) return bucket.entry;
    }
  }

  // GCC drops a call that does nothing but prefetch, unless it is inlined first.
  [[gnu::always_inline]] void Prefetch(std::uint64_t hash) const {
    const Shard& shard = ShardOf(static_cast<std::uint32_t>(hash));
    __builtin_prefetch(&shard.buckets[hash & shard.mask]);
  }

  void Add(std::uint64_t hash, Entry entry) {
    const auto low = static_cast<std::uint32_t>(hash);
    if (ShardOf(low).used * 2 > ShardOf(low).mask) Grow(low);
    Place({low, entry});
    ++size_;
  }

  void Remove(std::uint64_t hash, Entry entry);

  std::size_t size() const { return size_; }
  std::size_t ByteSize() const { return bucket_count_ * sizeof(Bucket); }

 private:
  static constexpr std::uint32_t kShardShift = 26;
  static constexpr std::uint32_t kFirstBuckets = 16;

  struct Bucket {
    std::uint32_t hash = 0;
    Entry entry = kNoEntry;
  };

  struct Shard {
    explicit Shard(std::uint32_t size = kFirstBuckets) : buckets(size), mask(size - 1) {}

    std::vector<Bucket> buckets;
    std::uint32_t mask;
    std::uint32_t used = 0;
  };

  const Shard& ShardOf(std::uint32_t hash) const { return shards_[hash >> kShardShift & shard_mask_]; }
  Shard& ShardOf(std::uint32_t hash) { return shards_[hash >> kShardShift & shard_mask_]; }

  void Place(Bucket bucket) {
    Shard& shard = ShardOf(bucket.hash);
    std::uint32_t at = bucket.hash;
    while (shard.buckets[at & shard.mask].entry != kNoEntry) ++at;
    shard.buckets[at & shard.mask] = bucket;
    ++shard.used;
  }

  void Grow(std::uint32_t hash);

  std::vector<Shard> shards_ = std::vector<Shard>(1);
  std::uint32_t shard_mask_ = 0;
  std::size_t size_ = 0;
  std::size_t bucket_count_ = kFirstBuckets;
};

}  // namespace weir

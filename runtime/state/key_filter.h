#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

namespace weir {

/// A Bloom filter of keys' hashes that grows with them. It takes 2 to 6 bytes a key, and about one in a hundred of
/// the keys that were never added passes.
class KeyFilter {
 public:
  bool MayHave(std::uint64_t hash) const {
    const std::uint64_t bits = BitsOf(hash);
    bool found = false;
    for (const Layer& layer : layers_) found |= (layer[WordOf(hash, layer)] & bits) == bits;
    return found;
  }

  [[gnu::always_inline]] void Prefetch(std::uint64_t hash) const {
    for (const Layer& layer : layers_) __builtin_prefetch(&layer[WordOf(hash, layer)]);
  }

  /// If it has to grow, it makes room for at least `expected` more.
  void Add(std::uint64_t hash, std::size_t expected) {
    if (MayHave(hash)) return;
    if (room_ == 0) {
      layers_.emplace_back(std::max(2 * words_, expected / kKeysPerWord + 1));
      words_ += layers_.back().size();
      room_ = layers_.back().size() * kKeysPerWord;
    }
    --room_;
    layers_.back()[WordOf(hash, layers_.back())] |= BitsOf(hash);
  }

  std::size_t ByteSize() const { return words_ * sizeof(std::uint64_t); }

 private:
  using Layer = std::vector<std::uint64_t>;
  static constexpr std::size_t kKeysPerWord = 4;

  static std::size_t WordOf(std::uint64_t hash, const Layer& layer) { return (hash & UINT32_MAX) * layer.size() >> 32; }

  // A task's keys have the same top bits, so the hash is stirred first.
  static std::uint64_t BitsOf(std::uint64_t hash) {
    hash *= 0x9e3779b97f4a7c15;
    const auto bit = [hash](int shift) { return std::uint64_t{1} << (hash >> shift & 63); };
    return bit(58) | bit(52) | bit(46) | bit(40) | bit(34) | bit(28);
  }

  std::vector<Layer> layers_;
  std::size_t words_ = 0;
  std::size_t room_ = 0;
};

}  // namespace weir

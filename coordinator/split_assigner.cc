#include "coordinator/split_assigner.h"

#include <algorithm>

namespace weir {

std::vector<std::vector<proto::Split>> SplitAssigner::Assign(const std::vector<proto::Split>& splits) {
  // Even an empty split costs something to open and to watch.
  constexpr std::int64_t kLeastWeight = 4096;
  std::vector<std::vector<proto::Split>> shares(load_.size());
  for (const proto::Split& split : splits) {
    if (!seen_.insert(split.id()).second) continue;
    std::size_t task = first_task_ % load_.size();
    for (std::size_t i = 1; i < load_.size(); ++i) {
      if (const std::size_t other = (first_task_ + i) % load_.size(); load_[other] < load_[task]) task = other;
    }
    shares[task].push_back(split);
    if (!split.ended()) load_[task] += split.weight() + kLeastWeight;
  }
  return shares;
}

std::uint32_t SplitAssigner::readers() const { return std::max<std::uint32_t>(std::ranges::count(reading_, true), 1); }

}  // namespace weir

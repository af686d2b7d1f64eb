#include "coordinator/monitor/job_history.h"

#include <ranges>

namespace weir {
namespace {

constexpr std::size_t kMaxPoints = 600;
constexpr std::size_t kMaxCheckpoints = 200;
constexpr std::size_t kMaxRestarts = 100;
constexpr std::size_t kMaxSizes = 30;
constexpr std::int64_t kSamplesPerMinute = 60;

template <typename Item>
void Append(std::deque<Item>& items, Item item, std::size_t most) {
  items.push_back(std::move(item));
  if (items.size() > most) items.pop_front();
}

JobHistory::Point Merged(const JobHistory::Point& earlier, JobHistory::Point later) {
  const double share = static_cast<double>(earlier.weight) / static_cast<double>(earlier.weight + later.weight);
  for (const auto rate :
       {&JobHistory::Point::read_rate, &JobHistory::Point::written_rate, &JobHistory::Point::late_rate})
    later.*rate += (earlier.*rate - later.*rate) * share;
  later.watermark_lag = std::max(earlier.watermark_lag, later.watermark_lag);
  later.weight += earlier.weight;
  return later;
}

}  // namespace

void JobHistory::Sample(Micros now, const JobActivity* activity) {
  if (points_.size() == kMaxPoints) ThinOut();
  Point point{.time = now, .state_bytes = points_.empty() ? 0 : points_.back().state_bytes};
  if (activity == nullptr || activity->Watched() == 0) return points_.push_back(point);
  point.read_rate = activity->LatestTotalRate("read");
  point.written_rate = activity->LatestTotalRate("written");
  point.late_rate = activity->LatestTotalRate("late");
  if (const std::optional<Micros> watermark = activity->Watermark()) point.watermark_lag = now - *watermark;
  point.state_bytes = 0;
  const std::map<std::string, std::int64_t> sizes = activity->StateBytes();
  std::erase_if(state_sizes_, [&](const auto& node) { return !sizes.contains(node.first); });
  for (const auto& [node, bytes] : sizes) {
    point.state_bytes += bytes;
    Append(state_sizes_[node].by_second, bytes, kMaxSizes);
    if (samples_ % kSamplesPerMinute == 0) Append(state_sizes_[node].by_minute, bytes, kMaxSizes);
  }
  ++samples_;
  points_.push_back(point);
}

// The later half stays as it is. Of the rest, the two neighbours that span the least for their age become one.
void JobHistory::ThinOut() {
  std::size_t best = 0;
  double least = 2;
  auto age = static_cast<double>(kMaxPoints) / 2;
  for (std::size_t i = kMaxPoints / 2; i > 0; --i) {
    age += static_cast<double>(points_[i].weight);
    const double span = static_cast<double>(points_[i - 1].weight + points_[i].weight) / age;
    if (span > least) continue;
    least = span;
    best = i - 1;
  }
  points_[best + 1] = Merged(points_[best], points_[best + 1]);
  points_.erase(points_.begin() + static_cast<std::ptrdiff_t>(best));
}

void JobHistory::Add(const Checkpoint& checkpoint) {
  if (!checkpoint.phases) ++failed_checkpoints_;
  Append(checkpoints_, checkpoint, kMaxCheckpoints);
}

void JobHistory::Restarting(Micros now, const std::string& reason) { Append(restarts_, {now, reason}, kMaxRestarts); }

void JobHistory::RunningAgain(Micros now) {
  if (!restarts_.empty() && !restarts_.back().recovery) restarts_.back().recovery = now - restarts_.back().time;
}

proto::Ledger JobHistory::WithPeaks(proto::Ledger ledger) const {
  for (const auto& [node, counters] : peaks_.nodes()) {
    for (const auto& [counter, peak] : counters.values()) {
      std::int64_t& count = (*(*ledger.mutable_nodes())[node].mutable_values())[counter];
      count = std::max(count, peak);
    }
  }
  return ledger;
}

const JobHistory::Checkpoint* JobHistory::LastCompleted(std::size_t skipped) const {
  for (const Checkpoint& checkpoint : std::views::reverse(checkpoints_)) {
    if (checkpoint.phases && skipped-- == 0) return &checkpoint;
  }
  return nullptr;
}

}  // namespace weir

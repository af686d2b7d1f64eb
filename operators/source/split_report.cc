#include "operators/source/split_report.h"

#include <algorithm>

#include "operators/source/split_clock.h"

namespace weir {
namespace {

constexpr std::ptrdiff_t kHoldersShown = 8;

void Describe(const SplitFeed& feed, const proto::Source& source, proto::SplitActivity& shown) {
  proto::Split& split = *shown.mutable_split();
  split.set_name(feed.split().name());
  if (feed.split().has_watermark()) split.set_watermark(feed.watermark());
  *split.mutable_leader() = feed.split().leader();
  shown.set_rows(feed.rows());
  shown.set_silent_micros(feed.Silence().count());
  shown.set_idle(IsIdle(feed, source));
  if (const std::optional<std::int64_t> lag = feed.Lag()) shown.set_lag(*lag);
}

}  // namespace

void ReportSplits(const std::vector<std::shared_ptr<SplitFeed>>& feeds, const proto::Source& source, Micros now,
                  proto::NodeActivity& activity) {
  std::vector<const SplitFeed*> all;
  for (const auto& feed : feeds) {
    all.push_back(feed.get());
    if (const std::optional<std::int64_t> lag = feed->Lag()) activity.set_lag(activity.lag() + *lag);
  }
  if (all.empty()) return;
  const auto rest = all.begin() + std::min(std::ssize(all), kHoldersShown);
  std::ranges::partial_sort(all, rest, {},
                            [&](const SplitFeed* feed) { return std::pair(IsIdle(*feed, source), feed->watermark()); });
  std::vector<const SplitFeed*> shown(all.begin(), rest);
  for (const SplitFeed* feed :
       {std::ranges::max(all, {}, &SplitFeed::watermark), std::ranges::max(all, {}, &SplitFeed::rows),
        std::ranges::max(all, {}, &SplitFeed::Lag),
        std::ranges::max(all, {}, [&](const SplitFeed* each) { return HasWildTimestamp(each->split(), now); })}) {
    if (std::ranges::find(shown, feed) == shown.end()) shown.push_back(feed);
  }
  for (const SplitFeed* feed : shown) Describe(*feed, source, *activity.add_splits());
}

}  // namespace weir

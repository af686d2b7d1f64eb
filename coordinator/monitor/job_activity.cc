#include "coordinator/monitor/job_activity.h"

#include <algorithm>
#include <ranges>

namespace weir {

const TaskWatch& JobActivity::MostLoaded(std::uint32_t stage) const {
  return *std::ranges::max_element(stages_[stage], {}, &TaskWatch::Load);
}

std::size_t JobActivity::PlaceOf(std::uint32_t node) const {
  const Selection& chain = plan_.NodesOf(plan_.node(node).stage());
  return std::ranges::find(chain, node) - chain.begin();
}

Micros JobActivity::Watched() const {
  Micros least = INT64_MAX;
  for (const TaskWatch& task : std::views::join(stages_)) least = std::min(least, task.activity().elapsed_micros());
  return least;
}

void JobActivity::AddCountsTo(proto::Ledger& ledger) const {
  for (const TaskWatch& task : std::views::join(stages_)) AddLedger(ledger, task.live().ledger());
}

double JobActivity::CountRate(const std::string& node, const std::string& counter) const {
  double rate = 0;
  for (const TaskWatch& task : std::views::join(stages_))
    rate += task.Rate([&](const proto::Metrics& report) { return CountIn(report.ledger(), node, counter); });
  return std::max(rate, 0.0);
}

double JobActivity::LatestTotalRate(const std::string& counter) const {
  const auto total = [&](const proto::Metrics& report) {
    std::int64_t sum = 0;
    for (const auto& node : report.ledger().nodes()) sum += CountIn(report.ledger(), node.first, counter);
    return sum;
  };
  double rate = 0;
  for (const TaskWatch& task : std::views::join(stages_)) rate += task.LatestRate(total);
  return std::max(rate, 0.0);
}

std::optional<Micros> JobActivity::Watermark() const {
  std::optional<Micros> least;
  for (std::uint32_t stage = 0; stage < plan_.stages(); ++stage) {
    for (const TaskWatch& task : stages_[stage]) {
      if (task.live().has_watermark() && !plan_.HeadOf(stage).inputs().empty())
        least = std::min(least.value_or(kEndOfTime), task.live().watermark());
    }
  }
  return least;
}

std::optional<Micros> JobActivity::InputWatermark(std::uint32_t stage) const {
  const bool is_source = plan_.HeadOf(stage).inputs().empty();
  Micros least = kEndOfTime;
  for (const TaskWatch& task : stages_[stage]) {
    if (task.activity().elapsed_micros() == 0) return std::nullopt;
    const Micros own = task.activity().input_watermark();
    if (!is_source || task.node(0).split_count() > 0 || IsValidTimestamp(own)) least = std::min(least, own);
  }
  return IsValidTimestamp(least) ? std::optional(least) : std::nullopt;
}

std::map<std::string, std::int64_t> JobActivity::Lag() const {
  std::map<std::string, std::int64_t> lag;
  for (std::uint32_t stage = 0; stage < plan_.stages(); ++stage) {
    for (const TaskWatch& task : stages_[stage]) {
      if (task.node(0).has_lag()) lag[plan_.HeadOf(stage).name()] += task.node(0).lag();
    }
  }
  return lag;
}

std::map<std::string, std::int64_t> JobActivity::StateBytes() const {
  std::map<std::string, std::int64_t> bytes;
  for (std::uint32_t stage = 0; stage < plan_.stages(); ++stage) {
    for (const TaskWatch& task : stages_[stage]) {
      if (task.StateBytes() > 0) bytes[plan_.HeadOf(stage).ledger_name()] += task.StateBytes();
    }
  }
  return bytes;
}

}  // namespace weir

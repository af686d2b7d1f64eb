#include "coordinator/monitor/task_watch.h"

#include <algorithm>
#include <map>

namespace weir {
namespace {

constexpr std::size_t kReportsKept = 6;

}  // namespace

std::string_view NameOf(Activity activity) {
  switch (activity) {
    case Activity::kComputing:
    case Activity::kReading:
      return "busy";
    case Activity::kWriting:
    case Activity::kStoring:
      return "waiting";
    case Activity::kBackpressured:
      return "backpressured";
    default:
      return "idle";
  }
}

void TaskWatch::Hear(const proto::Metrics& metrics, Instant now) {
  heard_at_ = now;
  *live_.mutable_ledger() = metrics.ledger();
  metrics.has_watermark() ? live_.set_watermark(metrics.watermark()) : live_.clear_watermark();
  if (!metrics.has_activity()) return;
  if (metrics.activity().input_watermark() != activity().input_watermark())
    watermark_moved_ = metrics.activity().elapsed_micros();
  reports_.push_back(metrics);
  if (reports_.size() > kReportsKept) reports_.pop_front();
}

const proto::NodeActivity& TaskWatch::NodeIn(const proto::Metrics& report, std::size_t place) {
  return std::cmp_less(place, report.activity().nodes_size()) ? report.activity().nodes(static_cast<int>(place))
                                                              : proto::NodeActivity::default_instance();
}

const proto::NodeActivity::Flow& TaskWatch::FlowIn(const proto::NodeActivity& node, std::uint32_t output) {
  return std::cmp_less(output, node.outputs_size()) ? node.outputs(static_cast<int>(output))
                                                    : proto::NodeActivity::Flow::default_instance();
}

double TaskWatch::RateSince(const proto::Metrics& earlier, const Count& count) const {
  const Micros span = activity().elapsed_micros() - earlier.activity().elapsed_micros();
  if (span <= 0) return 0;
  return static_cast<double>(count(reports_.back()) - count(earlier)) * kSecond / static_cast<double>(span);
}

double TaskWatch::RowRate(std::size_t place) const {
  return Rate([place](const proto::Metrics& report) { return NodeIn(report, place).rows(); });
}

double TaskWatch::Share(Activity activity) const {
  const auto micros = [index = static_cast<int>(activity)](const proto::Metrics& report) {
    return index < report.activity().micros_size() ? report.activity().micros(index) : 0;
  };
  return Rate(micros) / kSecond;
}

double TaskWatch::Load() const {
  return Share(Activity::kComputing) + Share(Activity::kReading) + Share(Activity::kWriting) +
         Share(Activity::kStoring);
}

double TaskWatch::ShareBehind(std::uint32_t node, std::uint32_t input) const {
  const auto micros = [&](const proto::Metrics& report) -> std::int64_t {
    for (const proto::TaskActivity::Stall& stall : report.activity().stalls()) {
      if (stall.node() == node && stall.input() == input) return stall.micros();
    }
    return 0;
  };
  return Rate(micros) / kSecond;
}

proto::KeySample TaskWatch::Keys(std::size_t place) const {
  proto::KeySample all;
  std::map<std::string, std::int64_t> counts;
  for (const proto::Metrics& report : reports_) {
    const proto::KeySample& sample = NodeIn(report, place).keys();
    all.set_size(all.size() + sample.size());
    all.set_runner_up_count(all.runner_up_count() + sample.runner_up_count());
    counts[sample.commonest()] += sample.commonest_count();
  }
  const auto& [key, count] = *std::ranges::max_element(counts, {}, [](const auto& each) { return each.second; });
  all.set_commonest(key);
  all.set_commonest_count(count);
  return all;
}

}  // namespace weir

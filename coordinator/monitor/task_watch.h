#pragma once

#include <deque>
#include <functional>

#include "runtime/proto/messages.pb.h"
#include "runtime/task/task_meter.h"

namespace weir {

/// As users see it: busy, waiting, backpressured or idle.
std::string_view NameOf(Activity activity);

/// What one task has reported over the last five seconds. Rates go by the task's own clock, so a report that is
/// delayed does not bend them.
class TaskWatch {
 public:
  using Count = std::function<std::int64_t(const proto::Metrics&)>;

  TaskWatch(std::uint32_t index, std::string worker) : index_(index), worker_(std::move(worker)) {}

  void Hear(const proto::Metrics& metrics, Instant now);

  std::uint32_t index() const { return index_; }
  const std::string& worker() const { return worker_; }
  std::optional<Instant> heard_at() const { return heard_at_; }

  /// The ledger and the watermark, which come more often than the rest.
  const proto::Metrics& live() const { return live_; }
  const proto::TaskActivity& activity() const { return reports_.back().activity(); }
  /// By its place in the stage. All zeros before the first report.
  const proto::NodeActivity& node(std::size_t place) const { return NodeIn(reports_.back(), place); }
  static const proto::NodeActivity& NodeIn(const proto::Metrics& report, std::size_t place);
  static const proto::NodeActivity::Flow& FlowIn(const proto::NodeActivity& node, std::uint32_t output);

  /// How much a count grows in a second: over all that it keeps, and since the report before the last.
  double Rate(const Count& count) const { return RateSince(reports_.front(), count); }
  double LatestRate(const Count& count) const {
    return RateSince(reports_[reports_.size() - std::min<std::size_t>(reports_.size(), 2)], count);
  }
  double RowRate(std::size_t place) const;

  /// These are shares of its time. It is loaded while it neither lacks input nor waits for a later stage.
  double Share(Activity activity) const;
  double Load() const;
  double ShareBehind(std::uint32_t node, std::uint32_t input) const;

  /// How long its input watermark has stood still.
  Micros WatermarkStill() const { return activity().elapsed_micros() - watermark_moved_; }

  /// Its state may be in memory, in its last checkpoint, or in both.
  std::int64_t StateBytes() const { return std::max(activity().state_memory_bytes(), activity().state_stored_bytes()); }

  /// The samples of a node's keys, as one.
  proto::KeySample Keys(std::size_t place) const;

 private:
  double RateSince(const proto::Metrics& earlier, const Count& count) const;

  std::uint32_t index_;
  std::string worker_;
  std::optional<Instant> heard_at_;
  proto::Metrics live_;
  // Those with an activity. The first stands for the task's start, until it is pushed out.
  std::deque<proto::Metrics> reports_{1};
  Micros watermark_moved_ = 0;
};

}  // namespace weir

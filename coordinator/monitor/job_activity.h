#pragma once

#include <map>
#include <optional>

#include "coordinator/monitor/task_watch.h"
#include "runtime/task/plan_view.h"

namespace weir {

/// What the tasks of one attempt have reported. Nodes are named by their index in the plan.
class JobActivity {
 public:
  /// `plan` must outlive it.
  explicit JobActivity(const PlanView& plan) : plan_(plan), stages_(plan.stages()) {}

  /// In the order of their numbers.
  void AddTask(std::uint32_t stage, const std::string& worker) {
    stages_[stage].emplace_back(stages_[stage].size(), worker);
  }
  void Hear(const proto::TaskId& task, const proto::Metrics& metrics, Instant now) {
    stages_.at(task.stage()).at(task.index()).Hear(metrics, now);
  }

  const PlanView& plan() const { return plan_; }
  const std::vector<TaskWatch>& TasksOfStage(std::uint32_t stage) const { return stages_[stage]; }
  const std::vector<TaskWatch>& TasksOf(std::uint32_t node) const { return stages_[plan_.node(node).stage()]; }
  const TaskWatch& MostLoaded(std::uint32_t stage) const;
  std::size_t PlaceOf(std::uint32_t node) const;

  /// How long all tasks have been watched.
  Micros Watched() const;

  void AddCountsTo(proto::Ledger& ledger) const;
  /// How fast a count of the ledger grows: of one node lately, and of all nodes in the last second.
  double CountRate(const std::string& node, const std::string& counter) const;
  double LatestTotalRate(const std::string& counter) const;

  /// Of the stages that go by event time and have a watermark, the least.
  std::optional<Micros> Watermark() const;
  /// The least of a stage's tasks. Nothing unless all that are still open have one.
  std::optional<Micros> InputWatermark(std::uint32_t stage) const;
  /// The records that wait to be read, for each source that can tell.
  std::map<std::string, std::int64_t> Lag() const;
  /// For each of the user's nodes that has state.
  std::map<std::string, std::int64_t> StateBytes() const;

 private:
  const PlanView& plan_;
  std::vector<std::vector<TaskWatch>> stages_;
};

}  // namespace weir

#include "runtime/task/task_meter.h"

namespace weir {

void TaskMeter::Enter(const Pause& pause) {
  const Instant now = scope_.Now();
  const Micros spent = (now - std::exchange(since_, now)).count();
  micros_[static_cast<std::size_t>(present_.activity)] += spent;
  if (present_.activity == Activity::kBackpressured) stalls_[present_.behind] += spent;
  present_ = pause;
}

std::optional<std::size_t> TaskMeter::SwitchTo(std::optional<std::size_t> node) {
  const Instant now = scope_.Now();
  if (node_) node_micros_[*node_] += (now - node_since_).count();
  node_since_ = now;
  return std::exchange(node_, node);
}

void TaskMeter::Report(proto::TaskActivity& activity) {
  Enter(Pause(present_));
  activity.set_elapsed_micros((since_ - started_).count());
  activity.mutable_micros()->Assign(micros_.begin(), micros_.end());
  for (const auto& [behind, micros] : stalls_) {
    proto::TaskActivity::Stall& stall = *activity.add_stalls();
    stall.set_node(behind.first);
    stall.set_input(behind.second);
    stall.set_micros(micros);
  }
  for (int node = 0; node < activity.nodes_size(); ++node)
    activity.mutable_nodes(node)->set_busy_micros(node_micros_[node]);
}

}  // namespace weir

#include "coordinator/monitor/row_sampling.h"

#include <algorithm>
#include <set>

namespace weir {
namespace {

constexpr std::size_t kMaxWaiting = 64;
constexpr std::size_t kRowsWanted = 100;

}  // namespace

proto::SampleRequest RowSampling::Begin(const PlanView& plan, const std::vector<UserGraph::Port>& ports, Done done) {
  if (waiting_.size() >= kMaxWaiting)
    Throw(Fault::kPermanent, "{} samples of this job are being taken already; try again", kMaxWaiting);
  proto::SampleRequest message;
  message.set_id(next_id_++);
  Request& request = waiting_[message.id()] = {.done = std::move(done)};
  std::set<std::uint32_t> stages;
  std::size_t streams = 0;
  for (const UserGraph::Port port : ports) {
    proto::SampleRequest::Port& asked = *message.add_ports();
    asked.set_node(port.node);
    asked.set_output(port.output);
    const std::uint32_t stage = plan.node(port.node).stage();
    streams += plan.TasksOf(stage);
    if (stages.insert(stage).second) request.tasks_left += plan.TasksOf(stage);
  }
  message.set_most_rows(std::max<std::size_t>(kRowsWanted / std::max<std::size_t>(streams, 1), 1));
  return message;
}

void RowSampling::Hear(const proto::ToCoordinator& message) {
  const auto found = waiting_.find(message.sample().id());
  if (found == waiting_.end()) return;
  for (const proto::RowSample::Row& row : message.sample().rows()) {
    found->second.rows.push_back({fmt::format("{}-{}-{}-{}", message.attempt().run(), message.attempt().epoch(),
                                              message.task().index(), row.port()),
                                  row});
  }
  if (--found->second.tasks_left == 0) Finish(message.sample().id());
}

void RowSampling::Finish(std::uint64_t id) {
  auto finished = waiting_.extract(id);
  if (finished.empty()) return;
  std::ranges::stable_sort(finished.mapped().rows, {}, [](const Row& row) { return row.sample.seen(); });
  finished.mapped().done(finished.mapped().rows);
}

}  // namespace weir

// What a Task tells the coordinator about its work.

#include "runtime/task/task.h"

namespace weir {
namespace {

constexpr Duration kMetricsInterval(200 * kMillisecond);
constexpr std::uint64_t kReportsPerActivity = 5;

}  // namespace

proto::Ledger Task::Counts() const {
  proto::Ledger ledger;
  for (const ChainedNode& chained : chain_) chained.context->AddCountsTo(ledger);
  return ledger;
}

void Task::ReportMetrics() {
  scope_.After(kMetricsInterval, [this] {
    for (const ChainedNode& chained : chain_) chained.context->TrimSamples();
    if (const std::optional<std::size_t> writer = writes_.Writer()) chain_[*writer].context->NoteWriting();
    proto::ToCoordinator message;
    *message.mutable_metrics()->mutable_ledger() = Counts();
    const Micros watermark = chain_.front().context->progress().watermark;
    if (IsValidTimestamp(watermark)) message.mutable_metrics()->set_watermark(watermark);
    if (reports_++ % kReportsPerActivity == 0) Measure(*message.mutable_metrics()->mutable_activity());
    report_(std::move(message));
    ReportMetrics();
  });
}

void Task::Measure(proto::TaskActivity& activity) {
  for (const ChainedNode& chained : chain_) chained.context->Report(*activity.add_nodes());
  meter_.Report(activity);
  activity.set_input_watermark(IsSource() ? chain_.front().context->progress().watermark : input_watermark_);
  activity.set_state_memory_bytes(state_ ? state_->cached_bytes() : 0);
  activity.set_state_stored_bytes(stored_bytes_);
  if (!last_snapshot_) return;
  activity.set_checkpoint(last_snapshot_->checkpoint);
  activity.set_stores_state(last_snapshot_->stores_state);
  activity.set_stages_output(last_snapshot_->stages_output);
}

void Task::Sample(const proto::SampleRequest& request) const {
  proto::ToCoordinator message;
  message.mutable_sample()->set_id(request.id());
  const Selection& nodes = spec_.plan->NodesOf(stage());
  bool is_asked = false;
  for (int index = 0; index < request.ports_size(); ++index) {
    const proto::SampleRequest::Port& port = request.ports(index);
    const auto place = std::ranges::find(nodes, port.node());
    if (place == nodes.end()) continue;
    is_asked = true;
    const OperatorContext& context = *chain_[place - nodes.begin()].context;
    context.recent_rows(port.output())
        .Sample(context.OutputSchema(port.output()), request.most_rows(), index, *message.mutable_sample());
  }
  if (is_asked) report_(std::move(message));
}

}  // namespace weir

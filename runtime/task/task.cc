#include "runtime/task/task.h"

#include "runtime/base/log.h"
#include "runtime/base/text.h"

namespace weir {
namespace {

using namespace std::chrono_literals;

// A turn is short, so that tasks share threads fairly and hear of barriers and credits soon.
constexpr int kStepsPerTurn = 8;
constexpr Duration kFlushInterval = 1ms;
constexpr Duration kMetricsInterval = 200ms;
constexpr std::int64_t kLeastQueuedWriteBytes = 1 << 10;
constexpr std::int64_t kMostQueuedWriteBytes = 2 << 20;

// Reports an acknowledgement once the sinks' writes and the state's upload are both done.
struct PendingAcknowledgement {
  proto::ToCoordinator message;
  std::vector<std::shared_ptr<proto::NodeState>> nodes;
  int parts_left = 1;

  void FinishPart(const Task::Reporter& report) {
    if (--parts_left > 0) return;
    for (const auto& node : nodes) *message.mutable_acknowledgement()->add_nodes() = std::move(*node);
    report(std::move(message));
  }
};

}  // namespace

Task::Task(TaskSpec spec, TaskServices services, std::shared_ptr<Executor> executor, std::shared_ptr<Channels> channels,
           Reporter report)
    : spec_(std::move(spec)),
      services_(std::move(services)),
      channels_(std::move(channels)),
      report_(std::move(report)),
      scope_(std::move(executor), [this](const Error& error) { Fail(error); }),
      writes_(scope_,
              [this](std::size_t bytes) {
                written_.Add(scope_.Now(), static_cast<std::int64_t>(bytes));
                Wake();
              }),
      tools_{.plan = *spec_.plan,
             .attempt = spec_.attempt,
             .index = spec_.assignment.id().index(),
             .scope = scope_,
             .writes = writes_,
             .storage = services_.storage,
             .shared_dir = spec_.shared_dir,
             .wake = [this] { Wake(); },
             .state = [this]() -> StateStore& { return State(); },
             .report = report_,
             .threads = services_.threads},
      input_(*spec_.plan, spec_.plan->ChannelsInto(stage(), tools_.index), *channels_) {}

void Task::Prepare() {
  BuildChain();
  ConnectReaders();
  if (state_) input_.KeepSendersInStep(head().NeedsInputsInStep());
  const Action restore_operators = [this] {
    for (const Link& link : chain_) {
      std::vector<proto::NodeState> states;
      for (const proto::NodeState& state : spec_.assignment.restored()) {
        if (state.node() == link.context->node().name()) states.push_back(state);
      }
      link.op->Restore(states);
    }
    proto::SourceUpdate first;
    *first.mutable_splits() = spec_.assignment.splits();
    first.set_readers(spec_.assignment.readers());
    head().Update(first);
    proto::ToCoordinator message;
    message.mutable_ready();
    report_(std::move(message));
  };
  const auto& stores = spec_.assignment.stores();
  state_ ? state_->Restore({stores.begin(), stores.end()}, restore_operators) : restore_operators();
}

void Task::BuildChain() {
  for (const std::uint32_t node : spec_.plan->NodesOf(stage())) {
    auto context = std::make_unique<OperatorContext>(tools_, node);
    std::unique_ptr<Operator> op = services_.make_operator(*context);
    chain_.push_back({std::move(context), std::move(op)});
  }
}

void Task::ConnectReaders() {
  const PlanView& plan = *spec_.plan;
  std::map<std::uint32_t, Link*> links;
  for (std::size_t i = 0; i < chain_.size(); ++i) links[plan.NodesOf(stage())[i]] = &chain_[i];
  for (std::uint32_t node = 0; node < static_cast<std::uint32_t>(plan.plan().nodes_size()); ++node) {
    for (std::uint32_t index = 0; index < static_cast<std::uint32_t>(plan.node(node).inputs_size()); ++index) {
      const proto::Input& input = plan.input(node, index);
      if (!links.contains(input.node())) continue;
      OperatorContext& writer = *links[input.node()]->context;
      if (links.contains(node)) {
        writer.Connect(input.output(), *links[node]->op);
      } else {
        const auto gate =
            outputs_.try_emplace({node, index}, plan, plan.ChannelsFrom(tools_.index, node, index), *channels_).first;
        writer.Connect(input.output(), gate->second);
      }
    }
  }
}

StateStore& Task::State() {
  if (!state_) {
    state_ = std::make_unique<StateStore>(scope_, tools_.wake, services_.make_store(spec_.shared_dir), services_.budget,
                                          spec_.plan->GroupsOf(stage(), tools_.index));
  }
  return *state_;
}

void Task::Start() {
  running_ = true;
  ReportMetrics();
  Wake();
}

void Task::Receive(Delivery delivery) {
  input_.Receive(std::move(delivery));
  Wake();
}

void Task::Grant(const ChannelId& channel, std::int64_t credits) {
  outputs_.at({channel.node, channel.input}).Grant(channel.to, credits);
  Wake();
}

// At once, however congested the task is: the barrier takes its place behind what waits.
void Task::InjectBarrier(Barrier barrier) {
  WEIR_CHECK(IsSource());
  TakeSnapshot(barrier);
}

void Task::Update(const proto::SourceUpdate& update) {
  head().Update(update);
  Wake();
}

void Task::Expect(std::uint64_t checkpoint) {
  head().Expect(checkpoint);
  Wake();
}

void Task::TakeBack(const proto::Rejections& rejections) {
  head().TakeBack(rejections);
  Wake();
}

void Task::Wake() {
  if (!running_ || std::exchange(turn_posted_, true)) return;
  scope_.Post([this] {
    turn_posted_ = false;
    RunTurn();
  });
}

void Task::RunTurn() {
  bool more = true;
  bool overdue = false;
  for (int step = 0; more && !overdue && step < kStepsPerTurn; ++step) {
    more = RunStep();
    overdue = scope_.Now() - last_flush_ >= kFlushInterval;
  }
  if (!more || overdue) FlushOutputs();
  if (state_) HoldBackLeaders();
  if (more) Wake();
  if (chain_.front().context->progress().watermark == kEndOfTime && !std::exchange(drained_, true)) {
    proto::ToCoordinator message;
    message.mutable_drained();
    report_(std::move(message));
  }
}

void Task::HoldBackLeaders() {
  if (!input_.HoldBackLeaders(scope_.Now(), head().NeedsInputsInStep() && state_->IsShortOfMemory()) ||
      std::exchange(review_posted_, true))
    return;
  scope_.After(SenderRace::kPatience, [this] {
    review_posted_ = false;
    HoldBackLeaders();
  });
}

// Returns false if there is nothing to do until something wakes the task.
bool Task::RunStep() {
  if (!running_) return false;
  if (state_) state_->SpillIfNeeded();
  if (Congested()) return false;
  if (const Step step = head().Work(); step != Step::kDone) return step == Step::kMore;
  if (barrier_) {
    TakeSnapshot(*std::exchange(barrier_, std::nullopt));
    return true;
  }
  const std::optional<InputGate::Event> event = input_.Next(scope_.Now());
  if (!event) return false;
  if (const auto* batch = std::get_if<Batch>(&event->message)) {
    head().Process(event->input, *batch);
  } else if (const auto* progress = std::get_if<Progress>(&event->message)) {
    if (event->ends_input) head().EndInput(event->input);
    head().Advance(*progress);
  } else {
    barrier_ = std::get<Barrier>(event->message);
    head().BeforeBarrier(*barrier_);
  }
  return true;
}

bool Task::Congested() const {
  for (const auto& output : outputs_) {
    if (output.second.Congested()) return true;
  }
  if (state_ && state_->Spilling()) return true;
  return writes_.bytes() > 0 &&
         std::cmp_greater(writes_.bytes(),
                          written_.AmountIn(scope_.Now(), kQueuedWork, kLeastQueuedWriteBytes, kMostQueuedWriteBytes));
}

void Task::FlushOutputs() {
  last_flush_ = scope_.Now();
  for (auto& output : outputs_) {
    const std::optional<Instant> again = output.second.Flush(last_flush_);
    if (!again || std::exchange(flush_posted_, true)) continue;
    scope_.After(*again - last_flush_, [this] {
      flush_posted_ = false;
      FlushOutputs();
    });
  }
}

void Task::TakeSnapshot(Barrier barrier) {
  for (std::size_t i = 1; i < chain_.size(); ++i) chain_[i].op->BeforeBarrier(barrier);
  for (auto& output : outputs_) output.second.SendBarrier(barrier);
  if (barrier.last) running_ = false;

  const KeyGroupRange groups = spec_.plan->GroupsOf(stage(), tools_.index);
  const auto label = [groups](auto& part, const std::string& node) {
    part.set_node(node);
    part.set_first_group(groups.begin);
    part.set_end_group(groups.end);
  };
  auto pending = std::make_shared<PendingAcknowledgement>();
  pending->message.mutable_acknowledgement()->set_checkpoint(barrier.checkpoint);
  *pending->message.mutable_acknowledgement()->mutable_ledger() = Counts();
  for (const Link& link : chain_) {
    label(*pending->nodes.emplace_back(std::make_shared<proto::NodeState>()), link.context->node().name());
    link.op->Snapshot(barrier, pending->nodes.back());
  }
  if (state_) {
    ++pending->parts_left;
    state_->Snapshot([this, pending, label](proto::StoreSnapshot store) {
      label(store, spec_.plan->HeadOf(stage()).name());
      *pending->message.mutable_acknowledgement()->mutable_store() = std::move(store);
      pending->FinishPart(report_);
    });
  }
  writes_.Push(nullptr, [this, pending] { pending->FinishPart(report_); });
}

proto::Ledger Task::Counts() const {
  proto::Ledger ledger;
  for (const Link& link : chain_) link.context->AddCountsTo(ledger);
  return ledger;
}

void Task::ReportMetrics() {
  scope_.After(kMetricsInterval, [this] {
    proto::ToCoordinator message;
    *message.mutable_metrics()->mutable_ledger() = Counts();
    const Micros watermark = chain_.front().context->progress().watermark;
    if (IsValidTimestamp(watermark)) message.mutable_metrics()->set_watermark(watermark);
    head().Measure(*message.mutable_metrics());
    report_(std::move(message));
    ReportMetrics();
  });
}

void Task::Fail(const Error& error) {
  scope_.Close();
  JobLog{spec_.attempt.job()}.Warning("task {} of {} failed: {}", tools_.index + 1,
                                      spec_.plan->HeadOf(stage()).ledger_name(), error.what());
  proto::ToCoordinator message;
  *message.mutable_failure() = ToFailure(error);
  report_(std::move(message));
}

proto::Failure ToFailure(const Error& error) {
  proto::Failure failure;
  failure.set_message(RepairUtf8(error.what()));
  failure.set_transient(MayPass(error.fault()));
  failure.set_outage(error.fault() == Fault::kOutage);
  return failure;
}

}  // namespace weir

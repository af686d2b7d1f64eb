#include "runtime/task/task.h"

#include "runtime/base/log.h"
#include "runtime/base/text.h"
#include "runtime/user/user_error.h"

namespace weir {
namespace {

using namespace std::chrono_literals;

// A turn is short, so that tasks share threads fairly and hear of barriers and credits soon.
constexpr int kStepsPerTurn = 8;
constexpr Duration kFlushInterval = 1ms;

}  // namespace

Task::Task(TaskSpec spec, TaskServices services, std::shared_ptr<Executor> executor, std::shared_ptr<Channels> channels,
           Reporter report)
    : spec_(std::move(spec)),
      services_(std::move(services)),
      channels_(std::move(channels)),
      report_(std::move(report)),
      scope_(std::move(executor), [this](const Error& error) { Fail(error); }),
      meter_(scope_, spec_.plan->NodesOf(stage()).size()),
      writes_(scope_, meter_, [this] { Wake(); }),
      tools_{.plan = *spec_.plan,
             .attempt = spec_.attempt,
             .index = spec_.assignment.id().index(),
             .scope = scope_,
             .writes = writes_,
             .meter = meter_,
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
    for (const ChainedNode& chained : chain_) {
      std::vector<proto::NodeState> states;
      for (const proto::NodeState& state : spec_.assignment.restored()) {
        if (state.node() == chained.context->node().name()) states.push_back(state);
      }
      chained.op->Restore(states);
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
  for (const proto::StoreSnapshot& store : stores) stored_bytes_ += SizeOf(store);
  state_ ? state_->Restore({stores.begin(), stores.end()}, restore_operators) : restore_operators();
}

void Task::BuildChain() {
  for (const std::uint32_t node : spec_.plan->NodesOf(stage())) {
    auto context = std::make_unique<OperatorContext>(tools_, node, chain_.size());
    std::unique_ptr<Operator> op = services_.make_operator(*context);
    context->Attach(*op);
    chain_.push_back({std::move(context), std::move(op)});
  }
}

void Task::ConnectReaders() {
  const PlanView& plan = *spec_.plan;
  std::map<std::uint32_t, ChainedNode*> by_node;
  for (std::size_t i = 0; i < chain_.size(); ++i) by_node[plan.NodesOf(stage())[i]] = &chain_[i];
  for (std::uint32_t node = 0; node < static_cast<std::uint32_t>(plan.plan().nodes_size()); ++node) {
    for (std::uint32_t index = 0; index < static_cast<std::uint32_t>(plan.node(node).inputs_size()); ++index) {
      const proto::Input& input = plan.input(node, index);
      if (!by_node.contains(input.node())) continue;
      OperatorContext& writer = *by_node[input.node()]->context;
      if (by_node.contains(node)) {
        writer.Connect(input.output(), *by_node[node]->context);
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
  meter_.Start();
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
  expected_ = {checkpoint, scope_.Now()};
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
  meter_.Resume();
  const TaskMeter::Turn turn(meter_, 0);
  std::optional<Pause> pause;
  bool overdue = false;
  for (int step = 0; !pause && !overdue && step < kStepsPerTurn; ++step) {
    pause = CalledFrom(spec_.plan->HeadOf(stage()).ledger_name(), [this] { return RunStep(); });
    overdue = scope_.Now() - last_flush_ >= kFlushInterval;
  }
  if (pause || overdue) FlushOutputs();
  if (state_) HoldBackLeaders();
  pause ? meter_.Enter(*pause) : Wake();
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

// Returns why, if there is nothing to do until something wakes the task.
std::optional<Pause> Task::RunStep() {
  if (!running_) return Pause{};
  if (state_) state_->SpillIfNeeded();
  if (const std::optional<Pause> congestion = Congestion()) return congestion;
  if (const Step step = head().Work(); step != Step::kDone)
    return step == Step::kMore ? std::nullopt : std::optional(Pause{head().WaitsFor()});
  if (barrier_) {
    TakeSnapshot(*std::exchange(barrier_, std::nullopt));
    return std::nullopt;
  }
  const std::optional<InputGate::Event> event = input_.Next(scope_.Now());
  if (!event) return Pause{};
  if (const auto* batch = std::get_if<Batch>(&event->message)) {
    chain_.front().context->Take(event->input, *batch);
  } else if (const auto* progress = std::get_if<Progress>(&event->message)) {
    if (event->ends_input) head().EndInput(event->input);
    input_watermark_ = progress->watermark;
    head().Advance(*progress);
  } else {
    barrier_ = std::get<Barrier>(event->message);
    head().BeforeBarrier(*barrier_);
  }
  return std::nullopt;
}

std::optional<Pause> Task::Congestion() const {
  for (const auto& [input, gate] : outputs_) {
    if (gate.Congested()) return Pause{Activity::kBackpressured, input};
  }
  if (state_ && state_->Spilling()) return Pause{Activity::kStoring};
  return writes_.Full() ? std::optional(Pause{Activity::kWriting}) : std::nullopt;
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
  const Instant begun = scope_.Now();
  auto pending = std::make_shared<PendingAcknowledgement>();
  last_snapshot_ = pending;
  pending->checkpoint = barrier.checkpoint;
  pending->message.set_checkpoint(barrier.checkpoint);
  *pending->message.mutable_ledger() = Counts();
  if (expected_.first == barrier.checkpoint)
    pending->message.mutable_times()->set_align_micros((begun - expected_.second).count());
  for (std::size_t i = 0; i < chain_.size(); ++i) {
    const TaskMeter::Turn turn(meter_, i);
    label(*pending->nodes.emplace_back(std::make_shared<proto::NodeState>()), chain_[i].context->node().name());
    chain_[i].op->Snapshot(barrier, pending->nodes.back());
  }
  if (state_) {
    pending->stores_state = true;
    state_->Snapshot([this, pending, label, begun](proto::StoreSnapshot store) {
      label(store, spec_.plan->HeadOf(stage()).name());
      stored_bytes_ = SizeOf(store);
      *pending->message.mutable_store() = std::move(store);
      pending->message.mutable_times()->set_state_micros((scope_.Now() - begun).count());
      pending->stores_state = false;
      AcknowledgeIfStored(*pending);
    });
  }
  writes_.Push(nullptr, [this, pending, begun] {
    pending->message.mutable_times()->set_sinks_micros((scope_.Now() - begun).count());
    pending->stages_output = false;
    AcknowledgeIfStored(*pending);
  });
}

void Task::AcknowledgeIfStored(PendingAcknowledgement& pending) const {
  if (pending.stores_state || pending.stages_output) return;
  proto::ToCoordinator message;
  *message.mutable_acknowledgement() = std::exchange(pending.message, {});
  for (const auto& node : std::exchange(pending.nodes, {}))
    *message.mutable_acknowledgement()->add_nodes() = std::move(*node);
  report_(std::move(message));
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

#pragma once

#include <map>
#include <memory>
#include <optional>

#include "runtime/state/rocks_store.h"
#include "runtime/task/input_gate.h"
#include "runtime/task/operator.h"
#include "runtime/task/output_gate.h"

namespace weir {

/// What a worker gives all of its tasks.
struct TaskServices {
  OperatorFactory make_operator;
  StoreFactory make_store;
  std::shared_ptr<Storage> storage;
  std::shared_ptr<MemoryBudget> budget;
  int threads = 1;
};

struct TaskSpec {
  std::shared_ptr<const PlanView> plan;
  proto::Attempt attempt;
  proto::TaskAssignment assignment;
  std::string shared_dir;
};

/// One stage of a job at one index: a chain of operators between input and output channels.
///
/// A state machine on its executor. It may be made on any thread. After that, post calls to its mailbox, and destroy
/// it on its executor. After an error it reports the failure and does nothing more.
class Task {
 public:
  /// Must be thread-safe.
  using Reporter = std::function<void(proto::ToCoordinator)>;

  Task(TaskSpec spec, TaskServices services, std::shared_ptr<Executor> executor, std::shared_ptr<Channels> channels,
       Reporter report);

  const Scope& scope() const { return scope_; }

  /// Builds the operators and restores their state, then reports that it is ready.
  void Prepare();
  void Start();

  void Receive(Delivery delivery);
  void Grant(const ChannelId& channel, std::int64_t credits);

  /// See Operator.
  void Expect(std::uint64_t checkpoint);
  void TakeBack(const proto::Rejections& rejections);

  /// These are for a source.
  void InjectBarrier(Barrier barrier);
  void Update(const proto::SourceUpdate& update);

 private:
  struct Link {
    std::unique_ptr<OperatorContext> context;
    std::unique_ptr<Operator> op;
  };

  std::uint32_t stage() const { return spec_.assignment.id().stage(); }
  Operator& head() const { return *chain_.front().op; }
  bool IsSource() const { return spec_.plan->HeadOf(stage()).inputs().empty(); }

  void BuildChain();
  void ConnectReaders();
  StateStore& State();

  void Wake();
  void RunTurn();
  bool RunStep();
  void HoldBackLeaders();
  bool Congested() const;
  void FlushOutputs();
  void TakeSnapshot(Barrier barrier);

  proto::Ledger Counts() const;
  void ReportMetrics();
  void Fail(const Error& error);

  const TaskSpec spec_;
  const TaskServices services_;
  const std::shared_ptr<Channels> channels_;
  const Reporter report_;
  Scope scope_;
  WorkQueue writes_;
  FlowMeter written_;
  const TaskTools tools_;
  InputGate input_;
  std::map<std::pair<std::uint32_t, std::uint32_t>, OutputGate> outputs_;  // By the node and the input that they feed.
  std::unique_ptr<StateStore> state_;
  std::vector<Link> chain_;

  bool running_ = false;
  bool turn_posted_ = false;
  bool review_posted_ = false;
  bool flush_posted_ = false;
  bool drained_ = false;
  std::optional<Barrier> barrier_;
  Instant last_flush_;
};

proto::Failure ToFailure(const Error& error);

}  // namespace weir

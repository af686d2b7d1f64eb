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

  /// Reports its latest rows on those of the ports that it has.
  void Sample(const proto::SampleRequest& request) const;

  /// These are for a source.
  void InjectBarrier(Barrier barrier);
  void Update(const proto::SourceUpdate& update);

 private:
  struct ChainedNode {
    std::unique_ptr<OperatorContext> context;
    std::unique_ptr<Operator> op;
  };

  /// It is reported once the sinks' writes and the state's upload are both done.
  struct PendingAcknowledgement {
    std::uint64_t checkpoint = 0;
    proto::Acknowledgement message;
    std::vector<std::shared_ptr<proto::NodeState>> nodes;
    bool stores_state = false;
    bool stages_output = true;
  };

  std::uint32_t stage() const { return spec_.assignment.id().stage(); }
  Operator& head() const { return *chain_.front().op; }
  bool IsSource() const { return spec_.plan->HeadOf(stage()).inputs().empty(); }

  void BuildChain();
  void ConnectReaders();
  StateStore& State();

  void Wake();
  void RunTurn();
  std::optional<Pause> RunStep();
  void HoldBackLeaders();
  std::optional<Pause> Congestion() const;
  void FlushOutputs();
  void TakeSnapshot(Barrier barrier);

  void AcknowledgeIfStored(PendingAcknowledgement& pending) const;
  void Fail(const Error& error);

  // These are in task_reports.cc.
  proto::Ledger Counts() const;
  void ReportMetrics();
  void Measure(proto::TaskActivity& activity);

  const TaskSpec spec_;
  const TaskServices services_;
  const std::shared_ptr<Channels> channels_;
  const Reporter report_;
  Scope scope_;
  TaskMeter meter_;
  SinkWrites writes_;
  const TaskTools tools_;
  InputGate input_;
  std::map<std::pair<std::uint32_t, std::uint32_t>, OutputGate> outputs_;  // By the node and the input that they feed.
  std::unique_ptr<StateStore> state_;
  std::vector<ChainedNode> chain_;

  bool running_ = false;
  bool turn_posted_ = false;
  bool review_posted_ = false;
  bool flush_posted_ = false;
  bool drained_ = false;
  std::optional<Barrier> barrier_;
  Instant last_flush_;
  Micros input_watermark_ = kBeginningOfTime;

  /// The last checkpoint that is known to have begun, and when that became known.
  std::pair<std::uint64_t, Instant> expected_;
  /// Of the last barrier that was passed on.
  std::shared_ptr<const PendingAcknowledgement> last_snapshot_;
  std::int64_t stored_bytes_ = 0;
  std::uint64_t reports_ = 0;
};

proto::Failure ToFailure(const Error& error);

}  // namespace weir

#pragma once

#include <map>
#include <string>

#include "runtime/expr/function.h"
#include "runtime/proto/messages.pb.h"
#include "runtime/state/state_store.h"
#include "runtime/storage/storage.h"
#include "runtime/task/channel.h"
#include "runtime/task/key_sampler.h"
#include "runtime/task/recent_rows.h"
#include "runtime/task/sink_writes.h"

namespace weir {

class Operator;
class OutputGate;

/// What the operators of one task share.
struct TaskTools {
  const PlanView& plan;
  const proto::Attempt& attempt;
  /// The task's number in its stage.
  std::uint32_t index;
  const Scope& scope;
  /// For sinks' writes. The task stops while it is full, and a checkpoint waits for all that is in it.
  SinkWrites& writes;
  TaskMeter& meter;
  std::shared_ptr<Storage> storage;
  /// Where the files of checkpoints go.
  const std::string& shared_dir;
  /// Makes the task call Work again.
  Action wake;
  /// Only for the head of a stage.
  std::function<StateStore&()> state;
  /// Sends a message to the coordinator.
  const std::function<void(proto::ToCoordinator)>& report;
  /// How many jobs the compute lane runs at once.
  int threads;
};

/// An operator's place in its task: its node, its ledger, and where its output goes.
class OperatorContext {
 public:
  static constexpr std::size_t kMainOutput = 0;

  /// `place` is among the nodes of its stage.
  OperatorContext(const TaskTools& task, std::uint32_t node_index, std::size_t place);

  const TaskTools& task() const { return task_; }
  const proto::Node& node() const { return task_.plan.node(node_index_); }
  const Schema& InputSchema(std::size_t input = 0) const {
    return task_.plan.SchemaOf(task_.plan.input(node_index_, input));
  }
  const Schema& OutputSchema(std::size_t output = kMainOutput) const {
    return task_.plan.OutputSchema(node_index_, output);
  }
  std::size_t OutputNamed(std::string_view name) const;
  bool IsConnected(std::size_t output) const { return node().outputs(static_cast<int>(output)).connected(); }

  Instant Now() const { return task_.scope.Now(); }
  Micros WallClock() const { return task_.scope.WallClock(); }

  /// Makes the task call Work again at `time`, or sooner.
  void WakeAt(Instant time);

  /// A count in the ledger, which starts at 0 with each attempt. One whose name starts with `_` is not shown.
  std::int64_t& Counter(const std::string& name) { return counters_[name]; }

  void Emit(std::size_t output, const Batch& batch);

  /// Emits some rows of a batch, if anything reads the output, and counts them in any case.
  void EmitRows(std::size_t output, const Batch& batch, Rows rows, std::int64_t& counter);

  /// For rows that are costly to make: how many of the last to emit. That is all, unless they are only for the sample.
  std::size_t RowsToMake(std::size_t output, std::size_t rows);

  /// Looks for a hot key. The task does this for rows that a shuffle has routed by their columns.
  void SampleKeys(const Batch& batch, Rows key) { keys_.Offer(batch, key, Now()); }

  /// Passes on progress to all outputs. The watermark never moves back.
  void Advance(Progress progress);
  Progress progress() const { return progress_; }

  /// Sends rows that cannot be processed to the `errors` output, or throws if nothing reads it.
  void Reject(const Schema& schema, const Batch& batch, const RowErrors& errors, const std::string& counter = "errors");
  /// The same, for rows that are JSON already.
  void Reject(const proto::Rejections& rejections, const std::string& counter = "errors");

  // The rest is for the task.

  void Connect(std::size_t output, OperatorContext& chained) { outputs_[output].chained.push_back(&chained); }
  void Connect(std::size_t output, OutputGate& gate) { outputs_[output].gates.push_back(&gate); }
  void Attach(Operator& op) { operator_ = &op; }
  /// Gives its operator a batch.
  void Take(std::size_t input, const Batch& batch);

  void AddCountsTo(proto::Ledger& ledger) const;
  void NoteWriting() { ++seen_writing_; }
  void TrimSamples();
  void Report(proto::NodeActivity& activity);
  const RecentRows& recent_rows(std::size_t output) const { return outputs_[output].recent; }

 private:
  struct Output {
    std::vector<OperatorContext*> chained;
    std::vector<OutputGate*> gates;
    RecentRows recent;
  };

  const TaskTools& task_;
  std::uint32_t node_index_;
  std::size_t place_;
  Operator* operator_ = nullptr;
  std::vector<Output> outputs_;
  std::map<std::string, std::int64_t> counters_;
  Progress progress_;
  Instant next_wake_ = Instant::max();
  std::int64_t rows_taken_ = 0;
  std::int64_t seen_writing_ = 0;
  KeySampler keys_;
};

}  // namespace weir

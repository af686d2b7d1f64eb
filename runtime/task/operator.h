#pragma once

#include <memory>

#include "runtime/proto/messages.pb.h"
#include "runtime/task/operator_context.h"

namespace weir {

/// What an operator says of the work that it does by itself.
enum class Step {
  kDone,     ///< There is none left, so it can take input.
  kMore,     ///< It did some; call again.
  kWaiting,  ///< It waits for something, and will wake its task.
};

/// One node of a plan in one task. Only the task's thread calls it, and it never blocks. An Error that it throws
/// fails the attempt.
class Operator {
 public:
  explicit Operator(OperatorContext& context) : context_(context) {}
  virtual ~Operator() = default;

  /// Comes first, with what the node stored for any of the keys that this task now owns.
  virtual void Restore(const std::vector<proto::NodeState>& /*states*/) {}

  /// `batch` is never empty.
  virtual void Process(std::size_t input, const Batch& batch) = 0;

  /// The input has come this far. kEndOfTime means that no row follows.
  virtual void Advance(Progress progress) { context().Advance(progress); }

  /// For the head of a stage: no row follows on this input. It is said again after each restart.
  virtual void EndInput(std::size_t /*input*/) {}

  /// For a head with state: whether it keeps less when its inputs are at the same event time.
  virtual bool NeedsInputsInStep() const { return true; }

  /// Emits about one batch. Only the head of a stage is asked, and it gets no input until it is done.
  virtual Step Work() { return Step::kDone; }

  /// The time to emit what must go ahead of a barrier. A head may also leave that to Work.
  virtual void BeforeBarrier(const Barrier& /*barrier*/) {}

  /// Stores what is not in the StateStore. Jobs that are pushed to the context's queue now may still add to `state`.
  virtual void Snapshot(const Barrier& /*barrier*/, const std::shared_ptr<proto::NodeState>& /*state*/) {}

  /// For the head of a stage: this checkpoint has begun, so all before it are published. It is UINT64_MAX once the job
  /// drains, when none begins until the input has ended.
  virtual void Expect(std::uint64_t /*checkpoint*/) {}

  /// For the head of a stage, whose Work has just said that it waits: for what.
  virtual Activity WaitsFor() const { return Activity::kStoring; }

  /// Adds to what its task reports each second.
  virtual void Measure(proto::NodeActivity& /*activity*/) const {}

  /// For a sink that writes ahead. It comes before the next barrier.
  virtual void TakeBack(const proto::Rejections& /*rejections*/) {}

  /// For a source: more splits, or a new share of its rate.
  virtual void Update(const proto::SourceUpdate& /*update*/) {}

 protected:
  OperatorContext& context() const { return context_; }

 private:
  OperatorContext& context_;
};

using OperatorFactory = std::function<std::unique_ptr<Operator>(OperatorContext&)>;

}  // namespace weir

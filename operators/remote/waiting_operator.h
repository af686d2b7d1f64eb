#pragma once

#include "runtime/task/flow_meter.h"
#include "runtime/task/operator.h"

namespace weir {

/// The head of a stage that has to ask a service about its rows. One call is under way at a time, off the task's
/// thread, and takes all rows that have come meanwhile. Watermarks and barriers stay behind the rows before them.
class WaitingOperator : public Operator {
 public:
  /// What came of a call.
  struct Outcome {
    /// For the main output.
    Batch results;
    /// In order.
    RowErrors errors;
  };
  /// Blocks. It may outlive the operator, so it owns all that it uses.
  using Service = std::function<Outcome(const Batch&)>;

  WaitingOperator(OperatorContext& context, Service service)
      : Operator(context), service_(std::make_shared<Service>(std::move(service))) {}
  ~WaitingOperator() override;

  void Process(std::size_t input, const Batch& batch) final;
  void Advance(Progress progress) final;
  void BeforeBarrier(const Barrier& /*barrier*/) final { barrier_waits_ = true; }
  Step Work() final;
  Activity WaitsFor() const final { return Activity::kWriting; }

 protected:
  /// Adds to the ledger, beside `in` and `errors`.
  virtual void Count(const Batch& /*input*/, const Outcome& outcome) {
    context().Counter("out") += static_cast<std::int64_t>(outcome.results.rows);
  }

 private:
  void CallIfFree();

  std::shared_ptr<Service> service_;
  std::vector<Batch> waiting_;
  std::int64_t waiting_rows_ = 0;
  std::optional<Progress> waiting_progress_;
  bool calling_ = false;
  bool barrier_waits_ = false;
  FlowMeter served_;
};

}  // namespace weir

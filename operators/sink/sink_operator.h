#pragma once

#include "operators/sink/sink.pb.h"
#include "runtime/task/operator.h"

namespace weir {

/// What the sinks that write on their task's thread share: the ledger, and the start of each table in `complete` mode.
class SinkOperator : public Operator {
 public:
  explicit SinkOperator(OperatorContext& context)
      : Operator(context), sink_(Unpack<proto::Sink>(context.node().settings())) {}

  void Process(std::size_t /*input*/, const Batch& batch) final {
    if (sink_.mode() != proto::Sink::COMPLETE) {
      const std::size_t written = Write(batch);
      context().Counter("in") += static_cast<std::int64_t>(batch.rows);
      context().Counter("written") += static_cast<std::int64_t>(written);
    } else if (batch.kinds) {
      StartTable();
    } else {
      Write(batch);  // The rows were counted as they changed the table.
    }
  }

 protected:
  /// Returns how many rows it took. It rejects the others.
  virtual std::size_t Write(const Batch& batch) = 0;

  /// The rows that follow, up to the barrier, replace all before.
  virtual void StartTable() {}

  const proto::Sink& sink() const { return sink_; }

 private:
  proto::Sink sink_;
};

}  // namespace weir

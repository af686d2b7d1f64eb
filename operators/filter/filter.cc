#include "operators/drafts.h"
#include "operators/registry.h"
#include "operators/rows/stored_rows.h"
#include "runtime/expr/program.h"

namespace weir {
namespace {

// A -U and its +U stand side by side. If only one of them passes, the row has left the table or entered it.
ColumnPtr KindsAfterFilter(const Batch& batch, const Column& passes) {
  Column kinds = KindColumn();
  for (std::size_t row = 0; row < batch.rows; ++row) {
    RowKind kind = batch.KindAt(row);
    if (kind == RowKind::kUpdateBefore && row + 1 < batch.rows && !passes.IsTrue(row + 1)) kind = RowKind::kDelete;
    if (kind == RowKind::kUpdateAfter && row > 0 && !passes.IsTrue(row - 1)) kind = RowKind::kInsert;
    kinds.Append(kind);
  }
  return Share(std::move(kinds));
}

class Filter final : public Operator {
 public:
  explicit Filter(OperatorContext& context)
      : Operator(context), condition_(Unpack<proto::Expression>(context.node().settings())) {}

  void Process(std::size_t /*input*/, const Batch& batch) override {
    RowErrors errors;
    const ColumnPtr passes = condition_.Evaluate(batch, context().WallClock(), errors);
    context().Reject(context().InputSchema(), batch, errors);
    Selection kept(batch.rows);
    std::size_t count = 0;
    for (std::uint32_t row = 0; row < batch.rows; ++row) {
      kept[count] = row;
      count += passes->IsTrue(row) ? 1 : 0;
    }
    kept.resize(count);
    in_ += static_cast<std::int64_t>(batch.rows);
    filtered_ += static_cast<std::int64_t>(batch.rows - count - errors.size());
    Batch needed = OnlyUsed(batch, context().node().outputs(0));
    if (batch.kinds) needed.kinds = KindsAfterFilter(batch, *passes);
    context().EmitRows(OperatorContext::kMainOutput, needed, kept, out_);
  }

 private:
  Program condition_;
  std::int64_t& in_ = context().Counter("in");
  std::int64_t& out_ = context().Counter("out");
  std::int64_t& filtered_ = context().Counter("filtered");
};

NodeDraft PlanFilter(const NodeRequest& request) {
  const Bound condition = BindConditionSetting(request.node.Get("filter"), request.input.schema);
  if (condition.reads_clock)
    RefuseRevisions(request.node.Get("filter"), request.input, "a filter that reads the clock");
  return DraftFilter(request.input, condition);
}

}  // namespace

NodeDraft DraftFilter(const Stream& input, const Bound& condition) {
  NodeDraft draft{.kind = FilterKind().name,
                  .settings = condition.expression.SerializeAsString(),
                  .outputs = {{.stream = input, .passes_input = true}},
                  .counters = {"in", "out", "filtered"},
                  .summary = "filter " + condition.expression.text()};
  draft.Reads(condition);
  draft.AddErrorsOutput(input);
  return draft;
}

NodeKind FilterKind() { return {"filter", NodeKind::Role::kOperator, "filter", PlanFilter, Make<Filter>}; }

}  // namespace weir

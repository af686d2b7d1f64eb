#include <algorithm>

#include "operators/registry.h"
#include "operators/select/select.pb.h"
#include "runtime/base/text.h"
#include "runtime/expr/program.h"

namespace weir {
namespace {

class Select final : public Operator {
 public:
  explicit Select(OperatorContext& context)
      : Operator(context), columns_(Unpack<proto::Select>(context.node().settings()).columns()) {}

  void Process(std::size_t /*input*/, const Batch& batch) override {
    RowErrors errors;
    Batch selected = batch.WithColumns(columns_.Evaluate(batch, context().WallClock(), errors));
    context().Reject(context().InputSchema(), batch, errors);
    if (!errors.empty()) selected = selected.Take(RowsWithout(errors, batch.rows));
    in_ += static_cast<std::int64_t>(batch.rows);
    out_ += static_cast<std::int64_t>(selected.rows);
    context().Emit(OperatorContext::kMainOutput, selected);
  }

 private:
  Projection columns_;
  std::int64_t& in_ = context().Counter("in");
  std::int64_t& out_ = context().Counter("out");
};

NodeDraft PlanSelect(const NodeRequest& request) {
  NodeDraft draft{.counters = {"in", "out"}};
  Stream output = request.input;
  output.schema.clear();
  proto::Select settings;
  std::vector<std::optional<std::uint32_t>> copied_from;
  Words parts;
  for (const Setting& entry : request.node.Get("select").Entries()) {
    Bound column = BindSetting(entry, request.input.schema);
    if (column.type == TypeKind::kNull)
      entry.Fail("NULL alone has no type; write CAST(NULL AS string), or another type");
    if (column.reads_clock) RefuseRevisions(entry, request.input, "a select that reads the clock");
    draft.Reads(column);
    output.schema.push_back({entry.key, column.type});
    copied_from.push_back(column.AsColumn());
    parts.push_back(entry.key == column.expression.text() ? entry.key : entry.key + " = " + column.expression.text());
    *settings.add_columns() = std::move(column.expression);
  }
  for (Stream::KeyPart& part : output.own_key) {
    const Selection before = std::exchange(part.columns, {});
    for (std::uint32_t i = 0; i < copied_from.size(); ++i) {
      if (copied_from[i] && std::ranges::find(before, *copied_from[i]) != before.end()) part.columns.push_back(i);
    }
  }
  draft.settings = settings.SerializeAsString();
  draft.summary = "select " + Join(parts);
  draft.outputs.push_back({.stream = std::move(output)});
  draft.AddErrorsOutput(request.input);
  return draft;
}

}  // namespace

NodeKind SelectKind() { return {"select", NodeKind::Role::kOperator, "select", PlanSelect, Make<Select>}; }

}  // namespace weir

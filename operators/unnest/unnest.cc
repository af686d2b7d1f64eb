#include "operators/drafts.h"
#include "operators/registry.h"
#include "operators/rows/stored_rows.h"
#include "runtime/base/text.h"
#include "runtime/expr/program.h"

namespace weir {
namespace {

// Gives a row for each element of an array.
class Unnest final : public Operator {
 public:
  explicit Unnest(OperatorContext& context)
      : Operator(context), array_(Unpack<proto::Expression>(context.node().settings())) {}

  void Process(std::size_t /*input*/, const Batch& batch) override {
    RowErrors errors;
    const ColumnPtr arrays = array_.Evaluate(batch, context().WallClock(), errors);
    context().Reject(context().InputSchema(), batch, errors);
    Selection parents;
    Selection elements;
    std::int64_t expanded = 0;
    for (std::uint32_t row = 0; row < batch.rows; ++row) {
      if (arrays->IsNull(row) || arrays->Offset(row) == arrays->Offset(row + 1)) continue;
      ++expanded;
      for (std::uint32_t element = arrays->Offset(row); element < arrays->Offset(row + 1); ++element) {
        parents.push_back(row);
        elements.push_back(element);
        if (parents.size() == kBatchRows)
          Emit(batch, arrays->child(0), std::exchange(parents, {}), std::exchange(elements, {}));
      }
    }
    Emit(batch, arrays->child(0), parents, elements);
    context().Counter("in") += static_cast<std::int64_t>(batch.rows);
    context().Counter("expanded") += expanded;
    context().Counter("empty") += static_cast<std::int64_t>(batch.rows - errors.size()) - expanded;
  }

 private:
  void Emit(const Batch& batch, const Column& values, const Selection& parents, const Selection& elements) {
    Batch output = GatherRows(OnlyUsed(batch, context().node().outputs(0)), parents);
    Column added(values.type());
    added.AppendRows(values, elements);
    output.columns.push_back(Share(std::move(added)));
    context().Counter("out") += std::ssize(parents);
    context().Emit(OperatorContext::kMainOutput, output);
  }

  Program array_;
};

NodeDraft PlanUnnest(const NodeRequest& request) {
  const Setting& settings = request.node.Get("unnest");
  RefuseRevisions(settings, request.input, "unnest");
  if (settings.Entries().size() > 1)
    settings.children[1].FailAtKey("unnest takes one column; use another unnest for the next");
  const Setting& entry = settings.children[0];
  if (FindField(request.input.schema, entry.key))
    entry.FailAtKey("the input has a column of this name; choose another");
  const Bound array = BindSetting(entry, request.input.schema);
  if (array.type.kind() != TypeKind::kArray)
    entry.Fail(
        fmt::format("expected an array, such as split(line, ' '), but this is of type {}", array.type.ToString()));
  return DraftUnnest(request.input, {entry.key, array});
}

}  // namespace

NodeDraft DraftUnnest(const Stream& input, const NamedValue& array) {
  NodeDraft draft{.kind = UnnestKind().name,
                  .settings = array.value.expression.SerializeAsString(),
                  .outputs = {{.stream = input, .passes_input = true}},
                  .counters = {"in", "expanded", "empty", "out"},
                  .summary = fmt::format("a row for each {} in {}", array.name, array.value.expression.text())};
  draft.outputs[0].stream.schema.push_back({array.name, array.value.type.children()[0].type});
  if (input.revises) draft.outputs[0].stream.ReviseWithoutKey();
  draft.Reads(array.value);
  draft.AddErrorsOutput(input);
  return draft;
}

NodeKind UnnestKind() { return {"unnest", NodeKind::Role::kOperator, "unnest", PlanUnnest, Make<Unnest>}; }

}  // namespace weir

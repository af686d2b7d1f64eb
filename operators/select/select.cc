#include <algorithm>

#include "operators/drafts.h"
#include "operators/registry.h"
#include "operators/select/select.pb.h"
#include "runtime/base/text.h"
#include "runtime/expr/program.h"

namespace weir {
namespace {

class Select final : public Operator {
 public:
  explicit Select(OperatorContext& context)
      : Operator(context),
        settings_(Unpack<proto::Select>(context.node().settings())),
        columns_(settings_.columns_size()) {
    for (int i = 0; i < settings_.columns_size(); ++i) {
      const bool is_time = settings_.has_time_column() && std::cmp_equal(settings_.time_column(), i);
      if (!settings_.prunes() || is_time || context.node().outputs(0).used(i))
        columns_[i].emplace(settings_.columns(i));
    }
  }

  void Process(std::size_t /*input*/, const Batch& batch) override {
    RowErrors errors;
    const Micros now = context().WallClock();
    std::vector<ColumnPtr> values;
    values.reserve(columns_.size());
    for (std::optional<Program>& column : columns_)
      values.push_back(column ? column->Evaluate(batch, now, errors) : nullptr);
    SortErrors(errors);
    Batch selected = batch.WithColumns(std::move(values));
    if (settings_.has_time_column()) selected.times = selected.columns[settings_.time_column()];
    context().Reject(context().InputSchema(), batch, errors);
    if (!errors.empty()) selected = selected.Take(RowsWithout(errors, batch.rows));
    in_ += static_cast<std::int64_t>(batch.rows);
    out_ += static_cast<std::int64_t>(selected.rows);
    context().Emit(OperatorContext::kMainOutput, selected);
  }

 private:
  const proto::Select settings_;
  std::vector<std::optional<Program>> columns_;
  std::int64_t& in_ = context().Counter("in");
  std::int64_t& out_ = context().Counter("out");
};

NodeDraft PlanSelect(const NodeRequest& request) {
  std::vector<NamedValue> columns;
  for (const Setting& entry : request.node.Get("select").Entries()) {
    const Bound& column = columns.emplace_back(NamedValue{entry.key, BindSetting(entry, request.input.schema)}).value;
    if (column.type == TypeKind::kNull)
      entry.Fail("NULL alone has no type; write CAST(NULL AS string), or another type");
    if (column.reads_clock) RefuseRevisions(entry, request.input, "a select that reads the clock");
  }
  return DraftSelect(request.input, columns);
}

}  // namespace

NodeDraft DraftSelect(const Stream& input, const std::vector<NamedValue>& columns, SelectOptions options) {
  NodeDraft draft{.kind = SelectKind().name, .counters = {"in", "out"}};
  Stream output = input;
  output.schema.clear();
  proto::Select settings;
  settings.set_prunes(options.prunes);
  std::vector<std::optional<std::uint32_t>> copied_from;
  Words parts;
  for (const auto& [name, column] : columns) {
    const bool is_time = options.time_column == output.schema.size();
    if (is_time) settings.set_time_column(output.schema.size());
    if (options.prunes) column.CollectColumns(draft.reads_by_output.emplace_back());
    if (!options.prunes || is_time || column.reads_clock) draft.Reads(column);
    output.schema.push_back({name, column.type});
    copied_from.push_back(column.AsColumn());
    const std::string& text = column.AsColumn() ? input.schema[*column.AsColumn()].name : column.expression.text();
    parts.push_back(name == text || text.empty() ? name : fmt::format("{} = {}", name, text));
    *settings.add_columns() = column.expression;
  }
  output.timed = input.timed || options.time_column;
  const auto follow = [&](Selection& followed) {
    const Selection before = std::exchange(followed, {});
    for (std::uint32_t i = 0; i < copied_from.size(); ++i) {
      if (copied_from[i] && std::ranges::find(before, *copied_from[i]) != before.end()) followed.push_back(i);
    }
  };
  follow(output.time_columns);
  for (Stream::KeyPart& part : output.own_key) follow(part.columns);
  draft.settings = settings.SerializeAsString();
  draft.summary = "select " + Join(parts);
  draft.outputs.push_back({.stream = std::move(output)});
  draft.AddErrorsOutput(input);
  return draft;
}

NodeKind SelectKind() { return {"select", NodeKind::Role::kOperator, "select", PlanSelect, Make<Select>}; }

}  // namespace weir

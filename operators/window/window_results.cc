#include "operators/window/window_results.h"

#include <algorithm>

namespace weir {

WindowResults::WindowResults(OperatorContext& context, const proto::Window& settings, Aggregation& aggregation)
    : context_(context),
      aggregation_(aggregation),
      key_columns_(settings.key_size()),
      has_bounds_(settings.shape() == proto::Window::ALIGNED || settings.shape() == proto::Window::SESSION),
      label_columns_(key_columns_ + (has_bounds_ ? 2 : 0)),
      changes_(ColumnsFor(context.OutputSchema())) {}

void WindowResults::Insert(std::span<const Window> windows, Slots states) {
  if (windows.empty()) return;
  RowErrors errors;
  const Batch batch = Finish(windows, states, errors);
  Emit(errors.empty() ? batch : batch.Take(RowsWithout(errors, batch.rows)));
}

Column WindowResults::Encode(std::span<const Window> windows, Slots states) {
  RowErrors errors;
  const Batch batch = Finish(windows, states, errors);
  Column encoded = EncodeRows(std::span(batch.columns).subspan(label_columns_), batch.rows);
  for (const RowError& error : errors) encoded.SetNull(error.row);
  return encoded;
}

void WindowResults::Change(const Window& window, std::string_view before, std::string_view after) {
  if (before == after) return;
  if (!before.empty()) Gather(after.empty() ? RowKind::kDelete : RowKind::kUpdateBefore, window, before);
  if (!after.empty()) Gather(before.empty() ? RowKind::kInsert : RowKind::kUpdateAfter, window, after);
}

void WindowResults::EmitChanges() {
  if (change_kinds_.size() == 0) return;
  Batch batch = Batch::Of(std::exchange(changes_, ColumnsFor(context_.OutputSchema())));
  batch.kinds = Share(std::exchange(change_kinds_, KindColumn()));
  if (has_bounds_) batch.times = Share(std::exchange(change_times_, Column(TypeKind::kTimestamp)));
  Emit(batch);
}

void WindowResults::AppendLabels(const Window& window, std::vector<Column>& labels, Column& times) const {
  DecodeRow(window.key, std::span(labels).first(key_columns_));
  if (!has_bounds_) return;
  // The windows around the first and the last timestamp reach past them.
  const Micros end = std::min(window.bounds.end, kMaxTimestamp);
  labels[key_columns_].Append(std::max(window.bounds.start, kMinTimestamp));
  labels[key_columns_ + 1].Append(end);
  times.Append(window.bounds.end - 1);
}

Batch WindowResults::Finish(std::span<const Window> windows, Slots states, RowErrors& errors) {
  const Schema& schema = context_.OutputSchema();
  std::vector<Column> labels =
      ColumnsFor({schema.begin(), schema.begin() + static_cast<std::ptrdiff_t>(label_columns_)});
  Column times(TypeKind::kTimestamp);
  for (const Window& window : windows) AppendLabels(window, labels, times);
  Batch batch = Batch::Of(std::move(labels));
  batch.rows = windows.size();
  if (has_bounds_) batch.times = Share(std::move(times));
  for (ColumnPtr& column : aggregation_.Finish(states, context_.WallClock(), errors))
    batch.columns.push_back(std::move(column));
  // Counted apart from `errors`, which is for input rows: these rows were windowed.
  context_.Reject(schema, batch, errors, "failed_results");
  return batch;
}

void WindowResults::Gather(RowKind kind, const Window& window, std::string_view aggregates) {
  AppendLabels(window, changes_, change_times_);
  DecodeRow(aggregates, std::span(changes_).subspan(label_columns_));
  change_kinds_.Append(kind);
}

void WindowResults::Emit(const Batch& batch) {
  context_.Counter("out") += static_cast<std::int64_t>(batch.rows);
  context_.Emit(OperatorContext::kMainOutput, batch);
}

}  // namespace weir

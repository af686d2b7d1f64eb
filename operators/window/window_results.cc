#include "operators/window/window_results.h"

#include <algorithm>

#include "operators/window/window_shape.h"

namespace weir {

WindowResults::WindowResults(OperatorContext& context, const proto::Window& settings, Aggregation& aggregation)
    : context_(context),
      aggregation_(aggregation),
      key_columns_(settings.key_size()),
      has_bounds_(HasBounds(settings)),
      label_columns_(key_columns_ + (has_bounds_ ? 2 : 0)) {}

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
  Batch batch = LabelsOf(change_keys_, change_bounds_);
  const Schema& schema = context_.OutputSchema();
  std::vector<Column> aggregates =
      ColumnsFor({schema.begin() + static_cast<std::ptrdiff_t>(label_columns_), schema.end()});
  DecodeRows(change_aggregates_, aggregates);
  for (Column& column : aggregates) batch.columns.push_back(Share(std::move(column)));
  batch.kinds = Share(std::exchange(change_kinds_, KindColumn()));
  change_keys_.Truncate(0);
  change_bounds_.clear();
  change_aggregates_.Truncate(0);
  Emit(batch);
}

Batch WindowResults::LabelsOf(const Column& keys, std::span<const Bounds> bounds) const {
  const Schema& schema = context_.OutputSchema();
  std::vector<Column> labels =
      ColumnsFor({schema.begin(), schema.begin() + static_cast<std::ptrdiff_t>(label_columns_)});
  DecodeRows(keys, std::span(labels).first(key_columns_));
  Column times(TypeKind::kTimestamp);
  for (std::size_t i = 0; has_bounds_ && i < bounds.size(); ++i) {
    // The windows around the first and the last timestamp reach past them.
    labels[key_columns_].Append(std::max(bounds[i].start, kMinTimestamp));
    labels[key_columns_ + 1].Append(std::min(bounds[i].end, kMaxTimestamp));
    times.Append(bounds[i].end - 1);
  }
  Batch batch = Batch::Of(std::move(labels));
  batch.rows = keys.size();
  if (has_bounds_) batch.times = Share(std::move(times));
  return batch;
}

Batch WindowResults::Finish(std::span<const Window> windows, Slots states, RowErrors& errors) {
  Column keys(TypeKind::kBytes);
  std::vector<Bounds> bounds(windows.size());
  for (std::size_t i = 0; i < windows.size(); ++i) {
    keys.Append(windows[i].key);
    bounds[i] = windows[i].bounds;
  }
  Batch batch = LabelsOf(keys, bounds);
  for (ColumnPtr& column : aggregation_.Finish(states, context_.WallClock(), errors))
    batch.columns.push_back(std::move(column));
  // Counted apart from `errors`, which is for input rows: these rows were windowed.
  context_.Reject(context_.OutputSchema(), batch, errors, "failed_results");
  return batch;
}

void WindowResults::Gather(RowKind kind, const Window& window, std::string_view aggregates) {
  change_keys_.Append(window.key);
  change_bounds_.push_back(window.bounds);
  change_aggregates_.Append(aggregates);
  change_kinds_.Append(kind);
}

void WindowResults::Emit(const Batch& batch) {
  context_.Counter("out") += static_cast<std::int64_t>(batch.rows);
  context_.Emit(OperatorContext::kMainOutput, batch);
}

}  // namespace weir

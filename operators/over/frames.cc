#include "operators/over/frames.h"

#include <algorithm>

namespace weir {
namespace {

// Each row's state is copied until it is finished, and one can be large.
constexpr std::size_t kMaxCopiedBytes = 1 << 20;

bool ArePeers(const StoredRow& a, const StoredRow& b) { return a.time == b.time && a.order == b.order; }

}  // namespace

Frames::Frames(const proto::Over& settings) : settings_(settings), aggregation_(settings.aggregates()) {
  for (const proto::Over::Placing& given : settings.placings()) {
    Placing& placing = placings_.emplace_back();
    if (given.has_value()) placing.value.emplace(given.value());
    if (given.has_fallback()) placing.fallback.emplace(given.fallback());
    reach_ = std::max<std::size_t>(reach_, given.offset());
  }
}

std::vector<ColumnPtr> Frames::Compute(const Batch& rows, std::span<const StoredRow> stored,
                                       std::span<Partition> partitions, std::uint64_t sequence, Micros now,
                                       RowErrors& errors) {
  std::vector<ColumnPtr> columns;
  if (!settings_.aggregates().calls().empty()) columns = Aggregate(rows, stored, partitions, sequence, now, errors);
  for (int i = 0; i < settings_.placings_size(); ++i)
    columns.push_back(Place(i, rows, stored, partitions, now, errors));
  return columns;
}

// The frame slides: rows are added at its end, and retracted at its start.
std::vector<ColumnPtr> Frames::Aggregate(Batch rows, std::span<const StoredRow> stored, std::span<Partition> partitions,
                                         std::uint64_t sequence, Micros now, RowErrors& errors) {
  // The first and the last value go by time, so each row gets one of its own.
  Column places(TypeKind::kTimestamp);
  for (std::size_t row = 0; row < rows.rows; ++row) places.Append(static_cast<Micros>(sequence + row));
  rows.times = Share(std::move(places));
  const Aggregation::Input entering = aggregation_.Prepare(rows, now);
  errors.insert(errors.end(), entering.errors.begin(), entering.errors.end());
  Aggregation::Input leaving = entering;
  leaving.batch.kinds = Repeat(KindColumn().type(), RowKind::kDelete, rows.rows);
  const Selection all = RowRange(0, rows.rows);

  const ValueLayout layout = aggregation_.layout();
  SlotArena copies(layout);
  std::vector<Slot> unfinished;
  Selection row_of_copy;
  std::size_t copied_bytes = 0;
  std::vector<Batch> finished;
  const auto finish = [&] {
    RowErrors own;
    finished.push_back({unfinished.size(), aggregation_.Finish(unfinished, now, own)});
    for (RowError& error : own) errors.push_back({row_of_copy[error.row], std::move(error.reason)});
    copies.Clear();
    unfinished.clear();
    row_of_copy.clear();
    copied_bytes = 0;
  };

  std::vector<Slot> targets;
  for (Partition& partition : partitions) {
    SlotArena arena(layout);
    const Slot frame = partition.state.empty() ? arena.Add() : arena.Add(partition.state);
    const auto apply = [&](const Aggregation::Input& input, std::size_t& from, std::size_t to) {
      if (to <= from) return;
      targets.assign(to - from, frame);
      aggregation_.Add(input, Rows(all).subspan(std::exchange(from, to), targets.size()), targets);
    };
    std::size_t start = settings_.has_preceding() ? partition.first : partition.first_new;
    std::size_t end = start;
    for (std::size_t row = partition.first_new; row < partition.end; ++row) {
      std::size_t new_end = std::max(end, row + 1);
      while (settings_.range() && new_end < partition.end && ArePeers(stored[new_end], stored[row])) ++new_end;
      std::size_t new_start = start;
      while (settings_.has_preceding() &&
             (settings_.range() ? stored[row].time - stored[new_start].time
                                : static_cast<std::int64_t>(row - new_start)) > settings_.preceding())
        ++new_start;
      apply(entering, end, new_end);
      apply(leaving, start, new_start);
      const Slot copy = unfinished.emplace_back(copies.Add());
      std::memcpy(copy.fixed, frame.fixed, layout.fixed_bytes);
      if (layout.has_tail) copied_bytes += (*copy.tail = *frame.tail).size();
      row_of_copy.push_back(row);
      if (copied_bytes > kMaxCopiedBytes) finish();
    }
    if (!settings_.has_preceding())
      partition.state = std::string(frame.fixed, layout.fixed_bytes) + (layout.has_tail ? *frame.tail : "");
  }
  if (!unfinished.empty() || finished.empty()) finish();
  return Concatenate(finished).columns;
}

ColumnPtr Frames::Place(int index, const Batch& rows, std::span<const StoredRow> stored,
                        std::span<const Partition> partitions, Micros now, RowErrors& errors) {
  const proto::Over::Placing& given = settings_.placings(index);
  Placing& placing = placings_[index];
  const ColumnPtr values = placing.value ? placing.value->Evaluate(rows, now, errors) : nullptr;
  const ColumnPtr fallbacks = placing.fallback ? placing.fallback->Evaluate(rows, now, errors) : nullptr;
  const bool lags = given.function() == "lag";
  const bool dense = given.function() == "dense_rank";
  const bool ties = dense || given.function() == "rank";
  Column result(values ? values->type() : TypeKind::kBigInt);
  for (const Partition& partition : partitions) {
    std::int64_t place = 0;
    for (std::size_t row = partition.first_new; row < partition.end; ++row) {
      if (!values) {
        const bool shares = ties && row > partition.first && ArePeers(stored[row], stored[row - 1]);
        if (!shares)
          place = dense ? place + 1 : partition.rows_before + static_cast<std::int64_t>(row - partition.first_new) + 1;
        result.Append(place);
      } else if (lags ? row >= partition.first + given.offset() : row + given.offset() < partition.end) {
        result.AppendRange(*values, lags ? row - given.offset() : row + given.offset(), 1);
      } else {
        fallbacks ? result.AppendRange(*fallbacks, row, 1) : result.AppendNull();
      }
    }
  }
  return Share(std::move(result));
}

}  // namespace weir

#include "planner/sql/ordering.h"

#include <algorithm>

#include "operators/over/over.h"
#include "operators/rank/rank.h"
#include "planner/sql/grouping.h"
#include "runtime/base/text.h"

namespace weir::sql {
namespace {

using Time = Attribute::Time;
using proto::Over;
using proto::Rank;

constexpr std::int32_t kMaxRowsBack = 1'000'000;

bool IsPlacing(const Syntax& call) {
  return call.IsCall("lag") || call.IsCall("lead") || call.IsCall("row_number") || call.IsCall("rank") ||
         call.IsCall("dense_rank");
}

Over::Placing ReadPlacing(const Binder& binder, const Syntax& call) {
  if (call.distinct || !call.filter.empty()) throw TextError(call.offset, "DISTINCT and FILTER are for aggregates");
  Over::Placing placing;
  placing.set_function(call.text);
  const bool has_value = call.IsCall("lag") || call.IsCall("lead");
  if (has_value ? call.arguments.empty() || call.arguments.size() > 3 : !call.arguments.empty())
    throw TextError(call.offset,
                    fmt::format("{} takes {}", call.text,
                                has_value ? "a value, and perhaps an offset and a default" : "no argument"));
  if (!has_value) return placing;
  const Bound value = binder.Value(call.arguments[0]);
  *placing.mutable_value() = value.expression;
  placing.set_offset(call.arguments.size() > 1 ? binder.RowCount(call.arguments[1], kMaxRowsBack) : 1);
  if (call.arguments.size() > 2)
    *placing.mutable_fallback() =
        Convert(binder.Value(call.arguments[2]), value.type, call.arguments[2].offset).expression;
  return placing;
}

Over OverBy(GraphWriter& writer, Relation& relation, const Ordering& ordering, bool needs_later_rows,
            std::size_t offset) {
  Over over;
  over.set_by(needs_later_rows                                ? Over::VALUES
              : ordering.Follows(relation, Time::kEvent)      ? Over::EVENT_TIME
              : ordering.Follows(relation, Time::kProcessing) ? Over::ARRIVAL
                                                              : Over::VALUES);
  const PlacedOrdering placed = PlaceOrdering(writer, relation, ordering, over.by() != Over::VALUES, offset);
  over.mutable_key()->Assign(placed.partition.begin(), placed.partition.end());
  *over.mutable_order() = placed.keys;
  over.set_time_to_live_micros(writer.time_to_live());
  // Only the time that the rows are sorted by is known never to be late after that.
  for (Attribute& column : relation.columns) {
    if (over.by() != Over::EVENT_TIME || (!column.carried && !column.window_offset)) column.ForgetEventTime();
  }
  return over;
}

}  // namespace

Ordering Ordering::Of(const Binder& binder, std::span<const Syntax> partition, std::span<const SortItem> order) {
  Ordering ordering;
  for (const Syntax& key : partition) ordering.partition.push_back(binder.Column(key));
  for (const SortItem& item : order)
    ordering.keys.push_back({binder.Column(item.value), item.descending, item.nulls_last});
  return ordering;
}

bool Ordering::Follows(const Relation& relation, Time time) const {
  if (keys.empty() || keys[0].descending || keys[0].column.time != time) return false;
  return time == Time::kEvent ? relation.CanGoBy(keys[0].column) : !relation.stream.revises;
}

PlacedOrdering PlaceOrdering(GraphWriter& writer, Relation& relation, const Ordering& ordering, bool by_time,
                             std::size_t offset) {
  // As columns of the relation, the keys follow it through any further node.
  const std::size_t first = relation.columns.size();
  for (const Attribute& key : ordering.partition) relation.columns.push_back(key);
  for (const Ordering::Key& key : ordering.keys) relation.columns.push_back(key.column);
  const std::size_t first_key = first + ordering.partition.size();
  if (by_time && ordering.keys[0].column.time == Time::kEvent) {
    writer.GoBy(relation, first_key, offset);
    for (Attribute& column : relation.columns)
      column.carried =
          column.carried || (column.time == Time::kEvent && column.value.SameAs(relation.columns[first_key].value));
  }
  writer.Materialize(relation, offset);
  PlacedOrdering placed;
  for (std::size_t i = first; i < first_key; ++i) placed.partition.push_back(*relation.columns[i].value.AsColumn());
  for (std::size_t i = by_time ? 1 : 0; i < ordering.keys.size(); ++i) {
    proto::SortKey& key = *placed.keys.Add();
    key.set_column(*relation.columns[first_key + i].value.AsColumn());
    key.set_descending(ordering.keys[i].descending);
    key.set_nulls_last(ordering.keys[i].nulls_last);
  }
  relation.columns.resize(first);
  return placed;
}

Bound PlanTopRows(GraphWriter& writer, Relation& relation, const Ordering& ordering, std::uint64_t limit, bool at_end,
                  std::size_t offset) {
  const Ordering::Key* only = ordering.keys.size() == 1 ? ordering.keys.data() : nullptr;
  const bool by_arrival = ordering.keys.empty() || (only != nullptr && only->column.time == Time::kProcessing);
  const bool by_event_time = only != nullptr && only->column.time == Time::kEvent && !relation.stream.revises;
  const bool by_clock = relation.window && relation.window->processing_time();
  const bool per_window =
      !by_clock && !relation.stream.revises &&
      std::ranges::any_of(ordering.partition, [](const Attribute& key) { return key.window_offset.has_value(); });
  const bool deduplicates = by_event_time && limit == 1 && !per_window && !at_end && only->column.carried;

  const PlacedOrdering placed = PlaceOrdering(writer, relation, ordering, by_arrival && only != nullptr, offset);
  Rank rank;
  rank.mutable_key()->Assign(placed.partition.begin(), placed.partition.end());
  *rank.mutable_order() = placed.keys;
  if (by_arrival || by_event_time) rank.set_by_arrival(only != nullptr && only->descending ? -1 : 1);
  rank.set_limit(limit);
  rank.set_time_to_live_micros(writer.time_to_live());
  const bool first_come = by_arrival && rank.by_arrival() > 0 && !relation.stream.revises && !at_end;
  rank.set_when(per_window && !at_end                                                ? Rank::WINDOW_END
                : at_end || (writer.options().batch && !first_come && !deduplicates) ? Rank::INPUT_END
                                                                                     : Rank::ALWAYS);
  const Relation::Versions input{relation.ports, relation.stream, placed.partition};
  writer.Follow(relation, "rank", DraftRank(input.stream, rank));
  writer.WarnOfGrowth(relation, offset, "partition by a window, or SET 'table.exec.state.ttl'");

  const bool may_settle = deduplicates && !only->descending;
  if (deduplicates && only->descending) relation.versions = input;
  if (may_settle) {
    rank.set_when(Rank::SETTLED);
    relation.settle = [&graph = writer.graph(), node = relation.ports[0].node,
                       settled = DraftRank(input.stream, rank)] { graph.nodes[node].draft = settled; };
  }
  for (Attribute& column : relation.columns) {
    if (!(relation.stream.timed || may_settle) || (!column.carried && !column.window_offset)) column.ForgetEventTime();
    if (!relation.stream.timed) column.window_offset.reset();
  }
  return Bound::OfColumn(input.stream.schema.size(), TypeKind::kBigInt);
}

void PlanOver(GraphWriter& writer, Relation& relation, const WindowSpec& window,
              const std::vector<const Syntax*>& calls) {
  const std::size_t offset = window.written.offset;
  const Binder binder = writer.BinderOf(relation);
  const Ordering ordering = Ordering::Of(binder, window.partition, window.order);
  const bool needs_later_rows = std::ranges::any_of(calls, [](const Syntax* call) {
    return call->IsCall("lead") || call->IsCall("rank") || call->IsCall("dense_rank");
  });
  Over over = OverBy(writer, relation, ordering, needs_later_rows, offset);
  over.set_range(window.range);
  if (window.preceding) {
    const bool is_zero = window.preceding->kind == Syntax::Kind::kNumber && window.preceding->text == "0";
    over.set_preceding(!window.range || is_zero ? binder.RowCount(*window.preceding, kMaxRowsBack)
                                                : binder.Span(*window.preceding));
    if (window.range && (ordering.keys.size() != 1 || ordering.keys[0].descending || ordering.keys[0].nulls_last ||
                         ordering.keys[0].column.value.type.kind() != TypeKind::kTimestamp || over.preceding() < 0))
      throw TextError(offset,
                      "a RANGE with a start needs ORDER BY one timestamp, ascending, and a span that is not negative; "
                      "otherwise use ROWS");
  }

  NodeDraft noted;
  AggregateCollector aggregates(relation.stream.schema, over.has_preceding(), noted);
  std::vector<Bound> values;
  for (const Syntax* call : calls) {
    if (!IsPlacing(*call) && !AggregateCollector::IsAggregate(*call) && !call->IsCall("listagg"))
      throw TextError(
          call->offset,
          fmt::format("{} cannot take OVER; an aggregate can, and so can LAG, LEAD, ROW_NUMBER, RANK and DENSE_RANK",
                      Quote(call->text)));
    if (IsPlacing(*call)) *over.add_placings() = ReadPlacing(binder, *call);
    values.push_back(IsPlacing(*call) ? Bound() : AddAggregate(aggregates, *call, [&](const Syntax& argument) {
      return binder.Value(argument);
    }));
  }
  aggregates.AddCallsAsResults();
  const AggregatePlan plan = aggregates.Finish();
  const auto width = static_cast<std::uint32_t>(relation.stream.schema.size());
  writer.Follow(relation, "over", DraftOver(relation.stream, over, plan, noted));
  writer.WarnOfGrowth(relation, offset,
                      over.by() == Over::VALUES
                          ? "order by a time attribute, or SET 'table.exec.state.ttl'"
                          : "it keeps something for each key, unless the frame is a RANGE of time");
  for (std::size_t i = 0, placing = width + plan.fields.size(); i < calls.size(); ++i) {
    const Bound value = IsPlacing(*calls[i]) ? Bound::OfColumn(placing, relation.stream.schema[placing].type)
                                             : values[i].Renumbered([&](std::uint32_t call) { return width + call; });
    placing += IsPlacing(*calls[i]) ? 1 : 0;
    relation.columns.push_back({.value = value, .hidden = true, .origin = calls[i]});
  }
}

void PlanSortByTime(GraphWriter& writer, Relation& relation, const Ordering& ordering, std::size_t offset) {
  const Over over = OverBy(writer, relation, ordering, false, offset);
  writer.Follow(relation, "sort", DraftOver(relation.stream, over, {}, {}));
}

}  // namespace weir::sql

#include "operators/over/over.h"

#include <algorithm>

#include "operators/over/frames.h"
#include "operators/registry.h"
#include "operators/rows/ordered_operator.h"
#include "operators/rows/sorted_operator.h"
#include "runtime/base/text.h"
#include "runtime/expr/type_parser.h"
#include "runtime/time/duration.h"

namespace weir {
namespace {

using proto::Over;

bool HasRange(const Over& settings) {
  return settings.range() && settings.has_preceding() && !settings.aggregates().calls().empty();
}

// Whether a key must be remembered after all its rows are out of every frame.
bool RemembersKeys(const Over& settings) {
  return !settings.placings().empty() || (!settings.aggregates().calls().empty() && !HasRange(settings));
}

// In the order of time, each row's result is final. A key remembers how many rows it has had, the state of a frame
// without a start, and the rows that later frames can reach.
class OrderedOver final : public OrderedOperator {
 public:
  OrderedOver(OperatorContext& context, const Over& settings)
      : OrderedOperator(context, {.by_clock = settings.by() == Over::ARRIVAL}, settings.order()), settings_(settings) {}

 private:
  void Replay(std::span<Run> runs) override {
    std::vector<StoredRow> stored;
    std::vector<Frames::Partition> partitions;
    Selection new_rows;
    for (const Run& run : runs) {
      Frames::Partition& partition = partitions.emplace_back(Frames::Partition{.first = stored.size()});
      ByteReader memory(*run.memory);
      if (!memory.empty()) {
        partition.rows_before = memory.Read<std::int64_t>();
        partition.state = memory.ReadSized();
      }
      std::ranges::copy(run.RememberedAndDue(run.memory->size() - memory.rest().size()), std::back_inserter(stored));
      partition.end = stored.size();
      partition.first_new = partition.end - run.due.size();
      std::ranges::copy(RowRange(partition.first_new, run.due.size()), std::back_inserter(new_rows));
    }
    RowDecoder decoder(codec(0));
    Column times(TypeKind::kTimestamp);
    for (const StoredRow& row : stored) {
      decoder.Add(row.row);
      times.Append(row.time);
    }
    Batch rows = decoder.Finish();
    rows.times = Share(std::move(times));
    if (!new_rows.empty()) {
      RowErrors errors;
      const std::vector<ColumnPtr> added =
          frames_.Compute(rows, stored, partitions, TakeSequence(rows.rows), context().WallClock(), errors);
      RejectResults(context().InputSchema(), rows, std::move(errors));
      Batch results = rows.Take(new_rows);
      results.columns.insert(results.columns.end(), added.begin(), added.end());
      EmitResults(results);
    }
    for (std::size_t i = 0; i < runs.size(); ++i)
      Remember(runs[i], partitions[i],
               std::span(stored).subspan(partitions[i].first, partitions[i].end - partitions[i].first));
  }

  void Remember(Run& run, const Frames::Partition& partition, std::span<const StoredRow> rows) const {
    const std::size_t counted = settings_.has_preceding() && !settings_.range() ? settings_.preceding() : 0;
    std::size_t first = rows.size() - std::min(rows.size(), std::max(frames_.reach(), counted));
    while (HasRange(settings_) && first > 0 && rows[first - 1].time + settings_.preceding() >= Clock()) --first;
    const std::int64_t count = partition.rows_before + std::ssize(run.due);
    std::string memory;
    if (first < rows.size() || (RemembersKeys(settings_) && count > 0)) {
      AppendRaw(memory, count);
      AppendSized(memory, partition.state);
      memory += WriteRows(rows.subspan(first));
    }
    if (first < rows.size() && !RemembersKeys(settings_)) run.wake = rows.back().time + settings_.preceding() + 1;
    *run.memory = std::move(memory);
  }

  const Over settings_;
  Frames frames_{settings_};
};

// In any other order, or with retractions, a row can change the results of all others of its key.
class RevisingOver final : public SortedOperator {
 public:
  RevisingOver(OperatorContext& context, const Over& settings)
      : SortedOperator(context, {.keys = settings.order(), .time_to_live = settings.time_to_live_micros()}),
        settings_(settings) {}

 private:
  void Publish(std::span<const Change> changes) override {
    std::vector<StoredRow> stored;
    std::vector<Frames::Partition> partitions;
    RowDecoder decoder(codec(0));
    for (const Change& change : changes) {
      for (const std::span<const StoredRow> version : {change.before, change.after}) {
        partitions.push_back({stored.size(), stored.size(), stored.size() + version.size()});
        for (const StoredRow& row : version) decoder.Add(stored.emplace_back(row).row);
      }
    }
    if (stored.empty()) return;
    Batch rows = decoder.Finish();
    const Column* ranged = HasRange(settings_) ? rows.columns[settings_.order(0).column()].get() : nullptr;
    for (std::size_t row = 0; row < stored.size(); ++row)
      stored[row].time = ranged == nullptr ? 0 : ranged->IsNull(row) ? kBeginningOfTime : ranged->Get<Micros>(row);
    RowErrors errors;
    const std::vector<ColumnPtr> added = frames_.Compute(rows, stored, partitions, 0, context().WallClock(), errors);
    RejectResults(context().InputSchema(), rows, std::move(errors));
    const Column results = EncodeRows(added, rows.rows);
    rows.columns.insert(rows.columns.end(), added.begin(), added.end());

    Selection output;
    Column kinds = KindColumn();
    const auto emit = [&](RowKind kind, std::size_t row) {
      output.push_back(row);
      kinds.Append(kind);
    };
    const auto place = [&](std::size_t row) { return std::tie(stored[row].order, stored[row].row); };
    for (std::size_t i = 0; i < partitions.size(); i += 2) {
      const std::size_t old_end = partitions[i].end;
      const std::size_t new_end = partitions[i + 1].end;
      for (std::size_t old = partitions[i].first, next = old_end; old < old_end || next < new_end;) {
        if (next == new_end || (old < old_end && place(old) < place(next))) {
          emit(RowKind::kDelete, old++);
        } else if (old == old_end || place(next) < place(old)) {
          emit(RowKind::kInsert, next++);
        } else if (results.GetString(old++) != results.GetString(next++)) {
          emit(RowKind::kUpdateBefore, old - 1);
          emit(RowKind::kUpdateAfter, next - 1);
        }
      }
    }
    Batch changed = GatherRows(rows, output);
    changed.kinds = Share(std::move(kinds));
    EmitResults(changed);
  }

  const Over settings_;
  Frames frames_{settings_};
};

std::unique_ptr<Operator> MakeOver(OperatorContext& context) {
  const auto settings = Unpack<Over>(context.node().settings());
  if (settings.by() == Over::VALUES) return std::make_unique<RevisingOver>(context, settings);
  return std::make_unique<OrderedOver>(context, settings);
}

std::string Describe(const Over& settings, const Schema& input) {
  Words order;
  if (settings.by() != Over::VALUES) order.emplace_back(settings.by() == Over::ARRIVAL ? "arrival" : "event time");
  if (!settings.order().empty()) order.push_back(DescribeOrder(settings.order(), input));
  std::string text = order.empty() ? "over all rows" : "in the order of " + Join(order);
  if (settings.has_preceding())
    text += ", back " + (settings.range() ? FormatDuration(settings.preceding()) : Plural(settings.preceding(), "row"));
  return text + (settings.range() ? "" : ", without peers") + (settings.time_to_live_micros() > 0 ? ", expiring" : "");
}

}  // namespace

NodeDraft DraftOver(const Stream& input, Over settings, const AggregatePlan& aggregates, const NodeDraft& noted) {
  const bool revises = settings.by() == Over::VALUES;
  if (!revises) settings.clear_time_to_live_micros();
  *settings.mutable_aggregates() = aggregates.settings;
  Stream output = input.Untimed(input.schema);
  output.timed = settings.by() == Over::EVENT_TIME;
  if (revises) output.ReviseWithoutKey();
  const auto add_column = [&](const std::string& name, const Type& type) {
    output.schema.push_back({fmt::format("{}${}", name, output.schema.size()), type});
  };
  for (const Field& field : aggregates.fields) add_column(field.name, field.type);
  std::string placings;
  Selection reads = noted.reads;
  for (const Over::Placing& placing : settings.placings()) {
    add_column(placing.function(),
               placing.has_value() ? ParseType(placing.value().steps().rbegin()->type()) : TypeKind::kBigInt);
    placings += fmt::format(", {}({} {})", placing.function(), Spell(placing.value(), input.schema), placing.offset());
    Bound{placing.value()}.CollectColumns(reads);
    Bound{placing.fallback()}.CollectColumns(reads);
  }
  for (const proto::SortKey& sort : settings.order()) reads.push_back(sort.column());

  NodeDraft draft = DraftOfRows(OverKind(), input, {settings.key().begin(), settings.key().end()}, output,
                                Describe(settings, input.schema));
  draft.reads.insert(draft.reads.end(), reads.begin(), reads.end());
  draft.settings = settings.SerializeAsString();
  draft.calls_late = settings.by() == Over::EVENT_TIME;
  draft.state_signature += " of " + aggregates.signature + placings;
  draft.grows = revises ? settings.time_to_live_micros() == 0 : RemembersKeys(settings) && !settings.key().empty();
  draft.variations = draft.variations + noted.variations;
  if (aggregates.sums_doubles) draft.variations.emplace_back(kLastBitsVary);
  if (settings.time_to_live_micros() > 0) draft.variations.emplace_back(kStateExpires);
  if (settings.by() == Over::ARRIVAL) draft.variations.emplace_back("it goes by the clock");
  if (settings.by() == Over::EVENT_TIME && !input.one_order && (!settings.range() || !settings.placings().empty()))
    draft.variations.emplace_back(
        "the order of rows with the same time depends on arrival, unless each key's rows come from one split by one "
        "path");
  return draft;
}

NodeKind OverKind() { return {.name = "over", .make = MakeOver, .make_state_reader = MakeRowsReader}; }

}  // namespace weir

#include "operators/rows/rows_operator.h"

#include <algorithm>

#include "runtime/base/text.h"
#include "runtime/data/value_printer.h"
#include "runtime/expr/program.h"

namespace weir {
namespace {

constexpr std::size_t kKeysPerStep = 256;
constexpr Duration kClockTick(20 * kMillisecond);

// Counted from kEndOfTime, so that a new value's 0 is none.
Micros TimerOf(const Slot& value) { return Load<Micros>(value.fixed) + kEndOfTime; }

class RowsReader final : public StateReader {
 public:
  RowsReader(const PlanView& plan, std::uint32_t node)
      : key_(FieldsAt(plan.SchemaOf(plan.input(node, 0)), AsRows(plan.input(node, 0).key()))) {
    for (const proto::Input& input : plan.node(node).inputs()) codecs_.emplace_back(plan.SchemaOf(input), input);
    has_sides_ = plan.node(node).kind().ends_with("join");
  }

  std::optional<Micros> Watermark(const proto::NodeState& state) const override {
    return Unpack<proto::RowsState>(state.state()).watermark();
  }

  void Describe(KeyPrefix prefix, std::string_view key, std::string_view value, const Sink& sink) override {
    const auto entry = [&](std::string_view kind) { return StateEntry(kind).Row("key", key_, key); };
    if (prefix.family == TimerQueue::kFamily) return sink(entry("timer").Time("time", prefix.number));
    prefix.family >= RowsOperator::kPartsFamily ? void(prefix.family -= RowsOperator::kPartsFamily)
                                                : value.remove_prefix(RowsOperator::kLayout.fixed_bytes);
    if (prefix.family == RowsOperator::kMemoryFamily) return sink(entry("memory").Number("bytes", std::ssize(value)));
    for (const StoredRow& row : ReadRows(value)) {
      StateEntry stored = entry(!has_sides_ ? "row" : prefix.family == 0 ? "left" : "right");
      if (row.time != 0) stored.Time("time", row.time);
      sink(stored.Row("row", codecs_[prefix.family].stored_schema(), row.row));
    }
  }

 private:
  Schema key_;
  std::vector<RowCodec> codecs_;
  bool has_sides_ = false;
};

}  // namespace

RowsOperator::RowsOperator(OperatorContext& context, Timing timing) : Operator(context), timing_(timing) {
  for (int input = 0; input < context.node().inputs_size(); ++input)
    codecs_.emplace_back(context.InputSchema(input), context.node().inputs(input));
  for (std::uint8_t id = 0; id <= kMemoryFamily; ++id) family(id);
}

void RowsOperator::Restore(const std::vector<proto::NodeState>& states) {
  for (const proto::NodeState& state : states) {
    const auto stored = Unpack<proto::RowsState>(state.state());
    progress_.watermark = std::max(progress_.watermark, stored.watermark());
    sequence_ = std::max(sequence_, stored.sequence());
    closed_inputs_ |= stored.closed_inputs();
  }
}

void RowsOperator::Snapshot(const Barrier& /*barrier*/, const std::shared_ptr<proto::NodeState>& state) {
  proto::RowsState stored;
  stored.set_watermark(progress_.watermark);
  stored.set_sequence(sequence_);
  stored.set_closed_inputs(closed_inputs_);
  state->set_state(stored.SerializeAsString());
}

Step RowsOperator::Work() {
  if (Continue()) return Step::kMore;
  const bool ends = watermark() == kEndOfTime;
  if (due_.empty()) {
    clock_ = timing_.by_clock && !ends ? ReadWallClock() : watermark();
    TimerQueue& timers = context().task().state().timers();
    if (!timers.AnyDue(clock_)) {
      if (timing_.by_clock && !ends) context().WakeAt(context().Now() + kClockTick);
      if (!HoldsWatermark()) context().Advance({ends ? kEndOfTime : watermark() - timing_.hold_back, progress_.idle});
      return Step::kDone;
    }
    if (!timers.CanTake(clock_)) return Step::kWaiting;
    const Keys keys = timers.TakeDue(clock_);
    for (std::size_t i = 0; i < keys.size(); ++i) due_.emplace_back(keys[i]);
    std::ranges::sort(due_);
    due_.erase(std::unique(due_.begin(), due_.end()), due_.end());
  }
  Column some(TypeKind::kBytes);
  for (; !due_.empty() && some.size() < kKeysPerStep; due_.pop_back()) some.Append(due_.back());
  Fire(Keys::OfEncoded(Share(std::move(some))));
  return Step::kMore;
}

void RowsOperator::Measure(proto::NodeActivity& activity) const {
  const Micros earliest = context().task().state().timers().Earliest();
  if (!timing_.by_clock && IsValidTimestamp(earliest)) activity.mutable_due()->set_time(earliest);
}

Batch RowsOperator::Admit(std::size_t input, const Batch& batch, bool calls_late) {
  if ((closed_inputs_ >> input & 1) != 0) {
    Throw(
        Fault::kPermanent,
        "{0}: its {1} input had ended when this state was stored, so the rows that new ones would meet were not kept; "
        "start again with --fresh, or with --drop-state {0}",
        context().node().ledger_name(), input == 0 ? "left" : "right");
  }
  Selection late;
  for (std::uint32_t row = 0; calls_late && row < batch.rows; ++row) {
    if (batch.times->Get<Micros>(row) < std::max(batch.WatermarkAt(row), watermark())) late.push_back(row);
  }
  context().Counter("in") += static_cast<std::int64_t>(batch.rows);
  context().Counter("accepted") += static_cast<std::int64_t>(batch.rows - late.size());
  if (late.empty()) return batch;
  context().Counter("late") += std::ssize(late);
  // As JSON, since a join's two inputs share the output.
  const std::size_t output = context().OutputNamed("late");
  Column rows(TypeKind::kString);
  for (const std::uint32_t row : Rows(late).last(context().RowsToMake(output, late.size())))
    rows.Append(RowToJson(context().InputSchema(input), batch, row));
  context().Emit(output, {rows.size(), {Share(std::move(rows))}});
  return batch.Take(OtherRows(late, batch.rows));
}

void RowsOperator::EmitResults(const Batch& batch) {
  context().Counter("out") += static_cast<std::int64_t>(batch.rows);
  for (std::size_t first = 0; first < batch.rows; first += kBatchRows)
    context().Emit(
        OperatorContext::kMainOutput,
        batch.rows <= kBatchRows ? batch : batch.Take(RowRange(first, std::min(kBatchRows, batch.rows - first))));
}

void RowsOperator::RejectResults(const Schema& schema, const Batch& batch, RowErrors errors) {
  SortErrors(errors);
  context().Reject(schema, batch, errors, "failed_results");
}

Keys RowsOperator::KeysOf(std::size_t input, const Batch& batch) const {
  return Keys::Of(batch, AsRows(context().node().inputs(static_cast<int>(input)).key()));
}

void RowsOperator::RemindBy(Micros time, std::string_view key, const Slot& value) {
  if (time >= TimerOf(value)) return;
  Store(value.fixed, time - kEndOfTime);
  context().task().state().timers().Add(time, key);
}

bool RowsOperator::TimerIsDue(StateTable& values, StateTable::Entry entry) const {
  if (entry == StateTable::kNoEntry || TimerOf(values.View(entry)) == kEndOfTime ||
      TimerOf(values.View(entry)) > clock_)
    return false;
  Store(values.Edit(entry).fixed, Micros{0});
  return true;
}

NodeDraft DraftOfRows(const NodeKind& kind, const Stream& input, const Selection& key, Stream output,
                      const std::string& summary) {
  output.one_order = false;
  output.lateness_settled = true;
  const Schema key_fields = FieldsAt(input.schema, key);
  NodeDraft draft{.kind = kind.name,
                  .placement = NodeDraft::Placement::kByKey,
                  .key = key,
                  .reads = key,
                  .outputs = {{"", output, true}, {"late", input.Untimed({{"row", TypeKind::kString}})}},
                  .counters = {"in", "accepted", "late", "out"},
                  .state_signature = fmt::format("{} by ({})", summary, ToString(key_fields)),
                  .stores_rows = true,
                  .summary = summary + (key.empty() ? "" : ", by " + Join(FieldNames(key_fields)))};
  if (output.revises) draft.variations.emplace_back(kRestatementsVary);
  draft.AddErrorsOutput(input);
  return draft;
}

std::string DescribeOrder(const SortKeys& keys, const Schema& schema) {
  Words parts;
  for (const proto::SortKey& key : keys) {
    parts.push_back(fmt::format("{}{}{}", schema[key.column()].name, key.descending() ? " desc" : "",
                                key.nulls_last() == key.descending() ? ""
                                : key.nulls_last()                   ? " nulls last"
                                                                     : " nulls first"));
  }
  return Join(parts);
}

std::unique_ptr<StateReader> MakeRowsReader(const PlanView& plan, std::uint32_t node) {
  return std::make_unique<RowsReader>(plan, node);
}

}  // namespace weir

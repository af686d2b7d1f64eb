#include <algorithm>

#include "operators/deduplicate/deduplicate.pb.h"
#include "operators/registry.h"
#include "runtime/base/text.h"
#include "runtime/time/duration.h"

namespace weir {
namespace {

// A key's value is the time at which it was passed, counted from kBeginningOfTime so that a new entry's 0 is never.
constexpr ValueLayout kPassedAt{sizeof(Micros)};
constexpr Micros kForever = kMaxTimestamp - kMinTimestamp;

class Deduplicate final : public Operator {
 public:
  explicit Deduplicate(OperatorContext& context)
      : Operator(context), settings_(Unpack<proto::Deduplicate>(context.node().settings())) {}

  void Restore(const std::vector<proto::NodeState>& states) override {
    for (const proto::NodeState& state : states) Advance({Unpack<proto::DeduplicateState>(state.state()).watermark()});
  }

  void Process(std::size_t /*input*/, const Batch& batch) override {
    const Keys keys = Keys::Of(batch, AsRows(settings_.key()));
    StateTable& table = *passed_[0];
    const std::vector<StateTable::Entry> entries = table.FindOrAdd(keys, RowRange(0, batch.rows));
    Selection passed;
    Selection duplicates;
    Selection late;
    Selection unremembered;
    for (std::uint32_t row = 0; row < batch.rows; ++row) {
      const Micros time = batch.times ? batch.times->Get<Micros>(row) : 0;
      const Micros horizon =
          batch.times ? std::max(batch.WatermarkAt(row), input_.watermark) - lateness_ : kBeginningOfTime;
      const Micros first = PassedAt(table, entries[row]);
      if (first + keep_ >= std::max(time, horizon)) {
        duplicates.push_back(row);
        continue;
      }
      (time < horizon ? late : passed).push_back(row);
      if (time < horizon || HasNullInKey(batch, row)) {
        unremembered.push_back(row);
        continue;
      }
      Store(table.Edit(entries[row]).fixed, time - kBeginningOfTime);
      if (first == kBeginningOfTime && settings_.has_keep_micros()) timers_.Add(FreedAt(time), keys[row]);
    }
    for (const std::uint32_t row : unremembered) {
      if (PassedAt(table, entries[row]) == kBeginningOfTime) table.Erase(entries[row]);
    }
    context().Counter("in") += static_cast<std::int64_t>(batch.rows);
    context().EmitRows(OperatorContext::kMainOutput, batch, passed, context().Counter("out"));
    context().EmitRows(context().OutputNamed("duplicates"), batch, duplicates, context().Counter("duplicates"));
    context().EmitRows(context().OutputNamed("late"), batch, late, context().Counter("late"));
  }

  void Advance(Progress progress) override { input_ = {std::max(input_.watermark, progress.watermark), progress.idle}; }

  Step Work() override {
    context().Advance(input_);
    if (!timers_.AnyDue(input_.watermark)) {
      if (input_.watermark == kEndOfTime) passed_.Drop(0);
      return Step::kDone;
    }
    if (!timers_.CanTake(input_.watermark)) return Step::kWaiting;
    const Keys keys = timers_.TakeDue(input_.watermark);
    StateTable& table = *passed_[0];
    const std::vector<StateTable::Entry> entries = table.Find(keys, RowRange(0, keys.size()));
    for (std::size_t i = 0; i < keys.size(); ++i) {
      if (entries[i] == StateTable::kNoEntry) continue;
      const Micros freed_at = FreedAt(PassedAt(table, entries[i]));
      freed_at <= input_.watermark ? table.Erase(entries[i]) : timers_.Add(freed_at, keys[i]);
    }
    return Step::kMore;
  }

  void Snapshot(const Barrier& /*barrier*/, const std::shared_ptr<proto::NodeState>& state) override {
    proto::DeduplicateState stored;
    stored.set_watermark(input_.watermark);
    state->set_state(stored.SerializeAsString());
  }

 private:
  static Micros PassedAt(const StateTable& table, StateTable::Entry entry) {
    return Load<Micros>(table.View(entry).fixed) + kBeginningOfTime;
  }
  Micros FreedAt(Micros passed_at) const { return passed_at + keep_ + lateness_ + 1; }

  bool HasNullInKey(const Batch& batch, std::size_t row) const {
    return std::any_of(settings_.key().begin(), settings_.key().end(),
                       [&](std::uint32_t column) { return batch.columns[column]->IsNull(row); });
  }

  const proto::Deduplicate settings_;
  const Micros keep_ = settings_.has_keep_micros() ? settings_.keep_micros() : 2 * kForever;
  const Micros lateness_ = settings_.allowed_lateness_micros();
  TableFamily& passed_ = context().task().state().Family(0, kPassedAt);
  TimerQueue& timers_ = context().task().state().timers();
  Progress input_;
};

class DeduplicateReader final : public StateReader {
 public:
  DeduplicateReader(const PlanView& plan, std::uint32_t node)
      : key_(FieldsAt(plan.SchemaOf(plan.input(node, 0)), AsRows(plan.input(node, 0).key()))) {}

  std::optional<Micros> Watermark(const proto::NodeState& state) const override {
    return Unpack<proto::DeduplicateState>(state.state()).watermark();
  }

  void Describe(KeyPrefix prefix, std::string_view key, std::string_view value, const Sink& sink) override {
    if (prefix.family == TimerQueue::kFamily)
      return sink(StateEntry("timer").Row("key", key_, key).Time("time", prefix.number));
    sink(
        StateEntry("key").Row("key", key_, key).Time("passed_at", ByteReader(value).Read<Micros>() + kBeginningOfTime));
  }

 private:
  Schema key_;
};

NodeDraft PlanDeduplicate(const NodeRequest& request) {
  const Setting& given = request.node.Get("deduplicate");
  const Stream& input = request.input;
  given.AllowOnly({"key", "keep", "allowed_lateness"});
  RefuseRevisions(given, input, "deduplicate");
  const Selection key = ColumnsNamed(given.Get("key"), input.schema);
  if (key.empty()) given.Get("key").Fail("expected at least one column");
  const bool forever = given.TextOr("keep", "") == "forever";
  if (!forever) RequireTime(given, input, "set \"keep: forever\"");

  proto::Deduplicate settings;
  settings.mutable_key()->Assign(key.begin(), key.end());
  if (!forever) settings.set_keep_micros(given.DurationOr("keep", kHour));
  settings.set_allowed_lateness_micros(given.DurationOr("allowed_lateness", 0));

  Stream passed = input;
  passed.one_order = false;
  Stream late = passed;
  late.holds_late_rows = true;
  const Stream duplicates = passed;
  if (!passed.strictest_gate || settings.allowed_lateness_micros() < passed.strictest_gate->allowed_lateness) {
    passed.strictest_gate = {request.node.key, settings.allowed_lateness_micros()};
  }
  const Schema key_fields = FieldsAt(input.schema, key);
  NodeDraft draft{
      .settings = settings.SerializeAsString(),
      .placement = NodeDraft::Placement::kByKey,
      .key = key,
      .reads = key,
      .outputs = {{"", passed, true}, {"duplicates", duplicates, true}, {"late", late, true}},
      .counters = {"in", "out", "duplicates", "late"},
      .state_signature = fmt::format("deduplicate by ({}){}", ToString(key_fields), forever ? " for ever" : ""),
      .summary = fmt::format("deduplicate by {}, keeping keys for {}, allowed lateness {}",
                             Join(FieldNames(key_fields)), forever ? "ever" : FormatDuration(settings.keep_micros()),
                             FormatDuration(settings.allowed_lateness_micros()))};
  draft.AddErrorsOutput(input);
  draft.grows = forever;
  if (!input.one_order)
    draft.variations.emplace_back(
        "which row of a key is first depends on arrival, unless each key's rows come from one split by one path");
  if (forever && !input.bounded)
    draft.warnings.push_back(
        given.Get("keep").Describe("state grows without bound, as the input never ends; set keep to a duration"));
  return draft;
}

}  // namespace

NodeKind DeduplicateKind() {
  return {.name = "deduplicate",
          .role = NodeKind::Role::kOperator,
          .word = "deduplicate",
          .plan = PlanDeduplicate,
          .make = Make<Deduplicate>,
          .make_state_reader = MakeReader<DeduplicateReader>};
}

}  // namespace weir

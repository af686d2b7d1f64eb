#include "operators/user/process.h"

#include <algorithm>

#include "operators/user/process_call.h"
#include "operators/user/user.pb.h"
#include "runtime/expr/program.h"

namespace weir {
namespace {

constexpr Duration kClockTick(20 * kMillisecond);
constexpr std::int64_t kLeastQueuedRows = 64;
constexpr std::int64_t kMostQueuedRows = 4 * kBatchRows;

// Runs a user's process function. One call is under way at a time, off the task's thread, and takes all rows that have
// come meanwhile. The function's watermark follows the input's: first the rows before it, then the timers up to it.
class ProcessOperator final : public Operator {
 public:
  explicit ProcessOperator(OperatorContext& context) : Operator(context) {
    for (const proto::Fitting& slot : settings_.slots()) slots_.emplace_back(slot);
    for (std::uint32_t output = 0; output < settings_.outputs(); ++output)
      outputs_.push_back(context.OutputSchema(output));
    if (settings_.appends_time()) outputs_[0].pop_back();
    if (settings_.slots(kKeySlot).is_there()) memory_.emplace(context.task().state());
  }

  // All tasks have seen the same broadcast rows, so any one's state stands for all.
  void Restore(const std::vector<proto::NodeState>& states) override {
    stored_.set_watermark(kBeginningOfTime);
    for (const proto::NodeState& state : states) {
      if (auto own = Unpack<proto::ProcessState>(state.state()); own.watermark() >= stored_.watermark())
        stored_ = std::move(own);
    }
    input_.watermark = clocks_.event = admitted_ = stored_.watermark();
    Host::Start start{.task = context().task().index,
                      .tasks = context().task().plan.TasksOf(context().node().stage()),
                      .ordered = settings_.ordered(),
                      .broadcast_state = stored_.broadcast_state()};
    for (std::size_t slot = 0; slot < slots_.size(); ++slot) {
      if (settings_.slots(static_cast<int>(slot)).is_there()) start.slots[slot] = slots_[slot].schema;
    }
    host_.emplace(settings_.function(), std::move(start));
  }

  void Process(std::size_t input, const Batch& batch) override {
    const std::uint32_t slot = settings_.input_slots(static_cast<int>(input));
    const Arrival arrival = Admit(input, slot, batch);
    if (arrival.fitted.rows == 0) return;
    queued_rows_ += static_cast<std::int64_t>(arrival.fitted.rows);
    if (!settings_.ordered()) {
      slots_[slot].given.push_back(arrival.given);
      slots_[slot].fitted.push_back(arrival.fitted);
      return;
    }
    const Column encoded = EncodeRows(arrival.fitted.columns, arrival.fitted.rows);
    if (slot != kBroadcastSlot) return memory_->Hold(KeysOf(slot, arrival.given), encoded, *arrival.fitted.times, slot);
    for (std::size_t row = 0; row < encoded.size(); ++row) {
      const auto time = arrival.fitted.times->Get<Micros>(row);
      AppendRow(*stored_.mutable_broadcast_rows(), {.time = time, .row = encoded.GetString(row)});
    }
    next_broadcast_.reset();
  }

  void Advance(Progress progress) override { input_ = {std::max(input_.watermark, progress.watermark), progress.idle}; }
  void BeforeBarrier(const Barrier& /*barrier*/) override { barrier_waits_ = true; }
  Activity WaitsFor() const override { return calling_ ? Activity::kReading : Activity::kStoring; }

  Step Work() override {
    if (calling_) {
      const std::int64_t room = served_.AmountIn(context().Now(), kQueuedWork, kLeastQueuedRows, kMostQueuedRows);
      return barrier_waits_ || queued_rows_ >= room ? Step::kWaiting : Step::kDone;
    }
    if (memory_ && memory_->AnyDue(clocks_)) return memory_->CanTake(clocks_) ? CallForDue() : Step::kWaiting;
    if (NextBroadcast() <= clocks_.event && NextBroadcast() < admitted_) return BroadcastDue();
    if (clocks_.event < admitted_) {
      clocks_.event = std::min(admitted_, NextBroadcast());
      return Step::kMore;
    }
    context().Advance({clocks_.event - (clocks_.event == kEndOfTime ? 0 : settings_.hold_back_micros()),
                       input_.idle && clocks_.event == input_.watermark});
    return TakeInput();
  }

  void Snapshot(const Barrier& /*barrier*/, const std::shared_ptr<proto::NodeState>& state) override {
    barrier_waits_ = false;
    stored_.set_watermark(clocks_.event);
    if (!context().node().state_signature().empty()) state->set_state(stored_.SerializeAsString());
  }

  void Measure(proto::NodeActivity& activity) const override {
    if (memory_ && IsValidTimestamp(memory_->EarliestEventTimer()))
      activity.mutable_due()->set_time(memory_->EarliestEventTimer());
  }

 private:
  struct InputSlot {
    explicit InputSlot(const proto::Fitting& fitting) : schema(ToSchema(fitting.fields())), fit(fitting.values()) {}

    Batch NoRows() const { return schema.empty() ? Batch() : Batch::Of(ColumnsFor(schema)); }

    Schema schema;
    Projection fit;
    // The rows that wait for the next call, as they came and as the function takes them.
    std::vector<Batch> given;
    std::vector<Batch> fitted;
  };

  struct Arrival {
    Batch given;
    Batch fitted;
  };

  // Every task gets a broadcast row, and the first accounts for it.
  Arrival Admit(std::size_t input, std::uint32_t slot, const Batch& batch) {
    RowErrors errors;
    Arrival all{batch, batch.WithColumns(slots_[slot].fit.Evaluate(batch, context().WallClock(), errors))};
    if (!settings_.timed()) all.fitted.times = nullptr;
    all.fitted.watermarks = all.fitted.times ? WatermarksOf(batch) : nullptr;
    Selection late;
    Selection taken = RowsWithout(errors, batch.rows);
    if (settings_.ordered()) {
      const auto is_late = [&](std::uint32_t row) {
        return batch.times->Get<Micros>(row) < all.fitted.WatermarkAt(row);
      };
      std::ranges::copy_if(taken, std::back_inserter(late), is_late);
      std::erase_if(taken, is_late);
    }
    if (slot != kBroadcastSlot || context().task().index == 0) {
      context().Reject(context().InputSchema(input), batch, errors);
      context().Counter("in") += static_cast<std::int64_t>(batch.rows);
      context().Counter("accepted") += std::ssize(taken);
      context().EmitRows(context().OutputNamed(kLateOutputs[slot]), batch, late, context().Counter("late"));
    }
    return taken.size() == batch.rows ? all : Arrival{all.given.Take(taken), all.fitted.Take(taken)};
  }

  ColumnPtr WatermarksOf(const Batch& batch) const {
    Column watermarks(TypeKind::kTimestamp);
    auto* values = watermarks.Extend<Micros>(batch.rows);
    for (std::size_t row = 0; row < batch.rows; ++row) values[row] = std::max(batch.WatermarkAt(row), input_.watermark);
    return Share(std::move(watermarks));
  }

  Keys KeysOf(std::uint32_t slot, const Batch& given) const {
    const auto input = std::ranges::find(settings_.input_slots(), slot) - settings_.input_slots().begin();
    return Keys::Of(given, AsRows(context().node().inputs(static_cast<int>(input)).key()));
  }

  // All that was due is done, so the clocks may move. A barrier that waits is not kept waiting by the wall clock.
  Step TakeInput() {
    if (!slots_[kBroadcastSlot].fitted.empty()) {
      const Batch rows = Concatenate(std::exchange(slots_[kBroadcastSlot].fitted, {}));
      slots_[kBroadcastSlot].given.clear();
      queued_rows_ -= static_cast<std::int64_t>(rows.rows);
      return Broadcast(rows);
    }
    if (clocks_.event != kEndOfTime && !barrier_waits_) clocks_.wall = std::max(clocks_.wall, context().WallClock());
    admitted_ = input_.watermark;
    // Ordered rows wait in the state. They count as queued all the same, so that a slow function holds its input back.
    if (std::exchange(queued_rows_, 0) > 0 && !settings_.ordered()) return CallForQueued();
    if (clocks_.event < admitted_ || (memory_ && memory_->AnyDue(clocks_))) return Step::kMore;
    if (memory_ && clocks_.event != kEndOfTime && memory_->AnyDue({kBeginningOfTime, kEndOfTime}))
      context().WakeAt(context().Now() + kClockTick);
    return Step::kDone;
  }

  Step CallForQueued() {
    ProcessCall call;
    std::array<Batch, 2> given;
    Column encoded(TypeKind::kBytes);
    for (const std::uint8_t slot : {kMainSlot, kConnectedSlot}) {
      InputSlot& own = slots_[slot];
      call.inputs[slot].rows = own.fitted.empty() ? own.NoRows() : Concatenate(std::exchange(own.fitted, {}));
      call.turns.insert(call.turns.end(), call.inputs[slot].rows.rows, slot);
      if (own.given.empty()) continue;
      given[slot] = Concatenate(std::exchange(own.given, {}));
      if (memory_) encoded.AppendRange(*KeysOf(slot, given[slot]).encoded, 0, given[slot].rows);
    }
    if (!memory_) return Call(std::move(call), {}, std::move(given));
    auto [keys, numbers] = DifferentKeys(Keys::OfEncoded(Share(std::move(encoded))));
    const auto second = numbers.begin() + static_cast<std::ptrdiff_t>(given[kMainSlot].rows);
    call.inputs[kMainSlot].keys.assign(numbers.begin(), second);
    call.inputs[kConnectedSlot].keys.assign(second, numbers.end());
    return Call(std::move(call), std::move(keys), std::move(given));
  }

  Step CallForDue() {
    KeyedMemory::Due due = memory_->TakeDue(clocks_);
    if (due.keys.size() == 0) return Step::kMore;
    ProcessCall call;
    std::array<std::vector<StoredRow>, 2> rows;
    for (const auto& [key, row] : due.rows) {
      rows[row.mark].push_back(row);
      call.inputs[row.mark].keys.push_back(key);
      call.turns.push_back(static_cast<std::uint8_t>(row.mark));
    }
    for (const SlotIndex slot : {kMainSlot, kConnectedSlot}) call.inputs[slot].rows = Decode(slots_[slot], rows[slot]);
    return Call(std::move(call), std::move(due.keys), {});
  }

  // An ordered row is judged by its own time, which is how far its key has come.
  static Batch Decode(const InputSlot& slot, std::span<const StoredRow> rows) {
    if (rows.empty()) return slot.NoRows();
    Column encoded(TypeKind::kBytes);
    Column times(TypeKind::kTimestamp);
    for (const StoredRow& row : rows) {
      encoded.Append(row.row);
      times.Append(row.time);
    }
    std::vector<Column> columns = ColumnsFor(slot.schema);
    DecodeRows(encoded, columns);
    Batch batch = Batch::Of(std::move(columns));
    batch.watermarks = batch.times = Share(std::move(times));
    return batch;
  }

  Step Call(ProcessCall call, Keys keys, std::array<Batch, 2> given) {
    call.clocks = clocks_;
    call.passed_on = context().progress().watermark;
    call.timed = settings_.timed();
    if (memory_) {
      call.keys = FittedKeys(keys);
      call.states = memory_->StatesOf(keys);
    }
    served_.Add(context().Now(), std::ssize(call.turns));
    return Aside([call = std::make_shared<ProcessCall>(std::move(call)),
                  outputs = outputs_](Host& host) { return call->Make(host, outputs); },
                 [this, keys = std::move(keys), given = std::move(given)](ProcessCall::Answer answer) {
                   if (memory_) memory_->Apply(keys, answer.update);
                   PassOn(std::move(answer), given);
                 });
  }

  Batch FittedKeys(const Keys& keys) {
    std::vector<Column> columns;
    for (const std::uint32_t column : context().node().inputs(0).key())
      columns.emplace_back(context().InputSchema()[column].type);
    if (columns.empty()) return {keys.size()};
    DecodeRows(*keys.encoded, columns);
    RowErrors errors;
    return {keys.size(), slots_[kKeySlot].fit.Evaluate(Batch::Of(std::move(columns)), 0, errors)};
  }

  void PassOn(ProcessCall::Answer answer, const std::array<Batch, 2>& given) {
    for (const SlotIndex slot : {kMainSlot, kConnectedSlot}) {
      const Selection& late = answer.late[slot];
      if (late.empty() || given[slot].rows == 0) continue;
      context().Counter("accepted") -= std::ssize(late);
      context().EmitRows(context().OutputNamed(kLateOutputs[slot]), given[slot], late, context().Counter("late"));
    }
    Batch& results = answer.outputs[0];
    if (settings_.appends_time()) results.columns.emplace_back();
    if (settings_.has_time_column()) results.columns[settings_.time_column()] = results.times;
    context().Counter("out") += static_cast<std::int64_t>(results.rows);
    for (std::size_t output = 0; output < answer.outputs.size(); ++output) {
      const Batch& rows = answer.outputs[output];
      for (std::size_t first = 0; first < rows.rows; first += kMostQueuedRows)
        context().Emit(output, rows.Take(RowRange(first, std::min<std::size_t>(rows.rows - first, kMostQueuedRows))));
    }
  }

  // The time of the first broadcast row that waits for the watermark.
  Micros NextBroadcast() {
    if (!next_broadcast_) {
      next_broadcast_ = KeyedMemory::kNever;
      for (const StoredRow& row : ReadRows(stored_.broadcast_rows()))
        next_broadcast_ = std::min(*next_broadcast_, row.time);
    }
    return *next_broadcast_;
  }

  // All that come before any key's next turn. Rows of one time go by their values, so that all tasks agree.
  Step BroadcastDue() {
    const std::string list = std::exchange(*stored_.mutable_broadcast_rows(), {});
    std::vector<StoredRow> rows = ReadRows(list);
    std::ranges::sort(rows, {}, [](const StoredRow& row) { return std::tie(row.time, row.row); });
    const auto later =
        std::ranges::lower_bound(rows, std::min(admitted_, memory_->EarliestEventTimer()), {}, &StoredRow::time);
    stored_.set_broadcast_rows(WriteRows({later, rows.end()}));
    next_broadcast_.reset();
    return Broadcast(Decode(slots_[kBroadcastSlot], {rows.begin(), later}));
  }

  Step Broadcast(const Batch& rows) {
    const auto read = [](WireReader& answer) {
      const std::string_view state = answer.Text();
      if (state.size() > kMaxUserStateBytes)
        throw Error(Fault::kPermanent, "its broadcast state is over the limit of 64 MiB");
      return std::string(state);
    };
    return Aside(
        [rows, read](Host& host) { return host.Call(WireWriter("broadcast").Table(rows).Array(rows.times), read); },
        [this](std::string state) { stored_.set_broadcast_state(std::move(state)); });
  }

  template <typename Ask, typename Done>
  Step Aside(Ask ask, Done done) {
    calling_ = true;
    context().task().scope.Compute(
        Lane::kBlocking,
        [host = host_->shared(), node = context().node().name(), ask = std::move(ask)] {
          return CalledFrom(node, [&] { return ask(*host); });
        },
        [this, done = std::move(done)](auto answer) {
          calling_ = false;
          done(std::move(answer));
          context().task().wake();
        });
    return Step::kMore;
  }

  const proto::Process settings_ = Unpack<proto::Process>(context().node().settings());
  std::vector<InputSlot> slots_;
  std::vector<Schema> outputs_;
  std::optional<KeyedMemory> memory_;
  std::optional<OwnedHost> host_;
  proto::ProcessState stored_;
  std::optional<Micros> next_broadcast_;

  Progress input_;
  // The input's watermark when rows were last handed over, which the function's own is brought up to.
  Micros admitted_ = kBeginningOfTime;
  KeyedMemory::Clocks clocks_;
  std::int64_t queued_rows_ = 0;
  FlowMeter served_;
  bool calling_ = false;
  bool barrier_waits_ = false;
};

}  // namespace

std::unique_ptr<Operator> MakeProcess(OperatorContext& context) { return std::make_unique<ProcessOperator>(context); }

}  // namespace weir

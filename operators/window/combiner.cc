#include <map>

#include "operators/aggregate/aggregation.h"
#include "operators/registry.h"
#include "operators/window/window_grid.h"
#include "operators/window/window_shape.h"

namespace weir {
namespace {

constexpr std::size_t kPartialsOutput = 1;
constexpr std::size_t kMaxBytes = 8 << 20;
constexpr std::size_t kMaxSlices = 512;
// No watermark calls for the results of a group, so its rows are held only this long.
constexpr Duration kGroupDelay(50 * kMillisecond);

// Over each trial it must halve the rows, or it rests. This many bytes of bags count as one more row.
constexpr std::size_t kBagBytesPerRow = 48;
constexpr std::size_t kTrialRows = 100'000;
constexpr std::size_t kRestRows = 2'000'000;

// Aggregates rows by key and slice ahead of a window's shuffle. It holds nothing at a barrier, so it has no state.
// A row that is late for any window, restates one, or fails goes on whole, and the window decides.
class Combiner final : public Operator {
 public:
  explicit Combiner(OperatorContext& context)
      : Operator(context), settings_(Unpack<proto::Window>(context.node().settings())) {}

  void Process(std::size_t /*input*/, const Batch& batch) override {
    context().SampleKeys(batch, AsRows(settings_.key()));
    if (rest_rows_ > 0) {
      rest_rows_ -= std::min(rest_rows_, batch.rows);
      return context().Emit(OperatorContext::kMainOutput, batch);
    }
    const Aggregation::Input input = aggregation_.Prepare(batch, context().WallClock());
    if (!input.errors.empty()) return context().Emit(OperatorContext::kMainOutput, batch);
    Selection whole;
    const Keys keys = Keys::Of(batch, AsRows(settings_.key()));
    for (const auto& [start, rows] : RowsBySlice(batch, whole)) {
      auto& table = slices_[start];
      if (!table) table = std::make_shared<StateTable>(aggregation_.layout());
      const std::size_t before = table->cached();
      aggregation_.Add(input, rows, table->Upsert(keys, rows));
      trial_partials_ += table->cached() - before;
    }
    in_ += static_cast<std::int64_t>(batch.rows - whole.size());
    windowed_ += static_cast<std::int64_t>(batch.rows - whole.size());
    if (!whole.empty()) context().Emit(OperatorContext::kMainOutput, batch.Take(whole));
    JudgeTrial(batch.rows);
    if (rest_rows_ > 0 || IsFull()) FlushThrough(kEndOfTime);
    if (settings_.shape() != proto::Window::GROUP || std::exchange(flush_due_, true)) return;
    context().task().scope.After(kGroupDelay, [this] {
      flush_due_ = false;
      FlushThrough(kEndOfTime);
      context().task().wake();
    });
  }

  void Advance(Progress progress) override {
    FlushThrough(grid_.ToGrid(progress.watermark));
    context().Advance(progress);
  }

  void BeforeBarrier(const Barrier& /*barrier*/) override { FlushThrough(kEndOfTime); }

  void Measure(proto::NodeActivity& activity) const override {
    if (slices_.empty() || settings_.shape() == proto::Window::GROUP) return;
    grid_.Describe(grid_.SliceAt(slices_.begin()->first).first_window, *activity.mutable_due());
  }

 private:
  std::map<Micros, Selection> RowsBySlice(const Batch& batch, Selection& whole) const {
    if (settings_.shape() != proto::Window::ALIGNED) return {{kBeginningOfTime, RowRange(0, batch.rows)}};
    std::map<Micros, Selection> by_slice;
    const Micros* times = batch.times->Values<Micros>();
    const Micros own_watermark = context().progress().watermark;
    WindowGrid::Slice slice;
    Selection* rows = nullptr;
    for (std::uint32_t row = 0; row < batch.rows; ++row) {
      if (const Micros time = grid_.ToGrid(times[row]); !slice.Holds(time)) {
        slice = grid_.SliceAt(time);
        rows = nullptr;
      }
      const Micros watermark = std::max(batch.WatermarkAt(row), own_watermark);
      if (times[row] < watermark && (settings_.late_when_behind() || slice.first_window <= grid_.ToGrid(watermark))) {
        whole.push_back(row);
        continue;
      }
      if (rows == nullptr) rows = &by_slice[slice.start];
      rows->push_back(row);
    }
    return by_slice;
  }

  void JudgeTrial(std::size_t rows) {
    trial_rows_ += rows;
    if (trial_rows_ < kTrialRows) return;
    if (trial_partials_ * 2 > trial_rows_) rest_rows_ = kRestRows;
    trial_rows_ = trial_partials_ = 0;
  }

  bool IsFull() const {
    std::size_t bytes = 0;
    for (const auto& slice : slices_) bytes += slice.second->ByteSize();
    return bytes > kMaxBytes || slices_.size() > kMaxSlices;
  }

  // Sends on each slice that is in a window that has ended by then.
  void FlushThrough(Micros grid_time) {
    std::string value;
    while (!slices_.empty() && grid_.SliceAt(slices_.begin()->first).first_window <= grid_time) {
      const auto slice = slices_.extract(slices_.begin());
      for (StateTable::Cursor cursor(slice.mapped()); cursor.Next();) {
        Column values(TypeKind::kBytes);
        for (const Slot& slot : cursor.values()) {
          value.assign(slot.fixed, aggregation_.layout().fixed_bytes);
          values.Append(slot.tail != nullptr ? value.append(*slot.tail) : value);
        }
        const std::size_t rows = values.size();
        trial_partials_ += (values.bytes().size() - rows * aggregation_.layout().fixed_bytes) / kBagBytesPerRow;
        context().Emit(
            kPartialsOutput,
            {rows, {cursor.keys().encoded, Share(std::move(values))}, Repeat(TypeKind::kTimestamp, slice.key(), rows)});
      }
    }
  }

  const proto::Window settings_;
  const WindowGrid grid_{settings_};
  Aggregation aggregation_{settings_.aggregates(), !KeepsDistinctMembers(settings_)};
  std::map<Micros, std::shared_ptr<StateTable>> slices_;
  std::size_t trial_rows_ = 0;
  std::size_t trial_partials_ = 0;
  std::size_t rest_rows_ = 0;
  bool flush_due_ = false;
  std::int64_t& in_ = context().Counter("in");
  std::int64_t& windowed_ = context().Counter("windowed");
};

}  // namespace

NodeKind CombinerKind() { return {.name = "combine", .make = Make<Combiner>}; }

}  // namespace weir

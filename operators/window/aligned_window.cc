#include <algorithm>
#include <map>

#include "operators/window/window_grid.h"
#include "operators/window/window_operator.h"

namespace weir {
namespace {

// Tumbling, sliding and global windows. A row is added once, to its slice, and a window merges its slices when it
// fires. Windows and slices are in grid time.
class AlignedWindow final : public WindowOperator {
 public:
  using WindowOperator::WindowOperator;

  void Restore(const std::vector<proto::NodeState>& states) override {
    WindowOperator::Restore(states);
    fired_through_ = grid_.ToGrid(watermark());
    for (const proto::NodeState& state : states) {
      const Micros fired = grid_.ToGrid(Unpack<proto::WindowState>(state.state()).watermark());
      fired_before_.emplace_back(KeyGroupRange{state.first_group(), state.end_group()}, fired);
      fired_through_ = std::min(fired_through_, fired);
    }
  }

  void Process(std::size_t input, const Batch& batch) override {
    IsCombined(input) ? MergePartials(batch) : AddRows(batch);
  }

  Step Work() override {
    if (!pass_) {
      FollowClock();
      if (!StartPass()) {
        context().Advance(progress());
        return Step::kDone;
      }
    }
    ContinuePass();
    return Step::kMore;
  }

  void Measure(proto::NodeActivity& activity) const override {
    if (const Micros next = NextWindowWithRows(); next != INT64_MAX) grid_.Describe(next, *activity.mutable_due());
  }

 private:
  // Where the rows of a batch go.
  struct Placement {
    std::map<Micros, Selection> by_slice;
    // A partly late row stays out of the slice, which closed windows share, and goes to each that is still open.
    std::map<Micros, Selection> by_window;
    Selection late;
    Selection partly_late;
  };

  // A walk over one window's keys, a batch at a time.
  struct Pass {
    Micros window = 0;
    // It visits only the keys that have changed, and the window stays as open or closed as it was.
    bool restates = false;
    // The tables that are still to be merged into one, before it is visited.
    std::vector<std::shared_ptr<StateTable>> to_merge;
    std::optional<StateTable::Cursor> cursor;
  };

  void AddRows(const Batch& batch) {
    const Aggregation::Input input = Admit(batch);
    const Micros* times = input.batch.times ? input.batch.times->Values<Micros>() : nullptr;
    Selection late;
    for (std::uint32_t row = 0; times != nullptr && settings().shape() == proto::Window::ALIGNED && row < batch.rows;
         ++row) {
      const Micros horizon = HorizonOf(input.batch, row);
      if (times[row] >= horizon) continue;
      if (settings().late_when_behind() || grid_.SliceAt(grid_.ToGrid(times[row])).last_window <= grid_.ToGrid(horizon))
        late.push_back(row);
    }
    const Placement placement = Place(
        SetAside(input, late), [&](std::size_t row) { return times != nullptr ? grid_.ToGrid(times[row]) : 0; },
        [&](std::size_t row) {
          const Micros horizon = HorizonOf(input.batch, row);
          return times != nullptr && times[row] < horizon ? std::min(grid_.ToGrid(horizon), kEndOfTime - 1)
                                                          : kBeginningOfTime;
        });
    context().Counter("partly_late") += std::ssize(placement.partly_late);
    Apply(placement, Keys::Of(batch, AsRows(settings().key())),
          [&](Rows rows, Slots slots) { aggregation().Add(input, rows, slots); });
  }

  // A combiner has counted these rows as windowed. They can be late only here, after a job was resumed with a new
  // source.
  void MergePartials(const Batch& batch) {
    SlotArena arena(aggregation().layout());
    const std::vector<Slot> partials = PartialsOf(batch, arena);
    const Micros closed_through = grid_.ToGrid(Horizon());
    const Placement placement = Place(
        RowRange(0, batch.rows), [&](std::size_t row) { return batch.times->Get<Micros>(row); },
        [&](std::size_t) { return closed_through; });
    for (const std::uint32_t row : placement.partly_late)
      context().Counter("partly_late") += Aggregation::RowsIn(partials[row]);
    for (const std::uint32_t row : placement.late) {
      context().Counter("late") += Aggregation::RowsIn(partials[row]);
      context().Counter("windowed") -= Aggregation::RowsIn(partials[row]);
    }
    Apply(placement, Keys::OfEncoded(batch.columns[0]), [&](Rows rows, Slots slots) {
      std::vector<Slot> from;
      for (const std::uint32_t row : rows) from.push_back(partials[row]);
      aggregation().Merge(slots, from);
    });
  }

  template <typename TimeOf, typename ClosedThrough>
  Placement Place(const Selection& rows, TimeOf time_of, ClosedThrough closed_through) const {
    Placement placement;
    WindowGrid::Slice slice;
    Selection* in_slice = nullptr;
    for (const std::uint32_t row : rows) {
      if (const Micros time = time_of(row); !slice.Holds(time)) {
        slice = grid_.SliceAt(time);
        in_slice = nullptr;
      }
      if (const Micros closed = closed_through(row); slice.first_window <= closed) {
        (slice.last_window <= closed ? placement.late : placement.partly_late).push_back(row);
        for (Micros window = grid_.WindowAfter(closed); window <= slice.last_window;
             window = grid_.WindowAfter(window)) {
          placement.by_window[window].push_back(row);
        }
        continue;
      }
      if (in_slice == nullptr) in_slice = &placement.by_slice[slice.start];
      in_slice->push_back(row);
    }
    return placement;
  }

  void Apply(const Placement& placement, const Keys& keys, const std::function<void(Rows, Slots)>& add) {
    const Micros watched_through = settings().emit_every_micros() > 0 ? kEndOfTime : fired_through_;
    for (const auto& [start, rows] : placement.by_slice) {
      add(rows, slices_[start]->Upsert(keys, rows));
      const WindowGrid::Slice slice = grid_.SliceAt(start);
      for (Micros window = slice.first_window; window <= std::min(slice.last_window, watched_through);
           window = grid_.WindowAfter(window)) {
        changed_[window]->Upsert(keys, rows);
      }
    }
    for (const auto& [window, rows] : placement.by_window) {
      add(rows, extras_[window]->Upsert(keys, rows));
      if (window <= watched_through) changed_[window]->Upsert(keys, rows);
    }
  }

  // Restatements go first, then windows in the order of their ends, then early results.
  bool StartPass() {
    const Micros first_changed = changed_.tables().empty() ? INT64_MAX : changed_.tables().begin()->first;
    if (first_changed <= fired_through_) return StartRestating(first_changed);
    const Micros due_through = grid_.ToGrid(watermark());
    if (const Micros next = NextWindowWithRows(); next <= due_through) return StartFiring(next);
    fired_through_ = due_through;
    fired_before_.clear();
    FreeClosed();
    emitting_early_ = (emitting_early_ || EarlyResultsDue()) && first_changed != INT64_MAX;
    return emitting_early_ && StartRestating(first_changed);
  }

  Micros NextWindowWithRows() const {
    const Micros next = grid_.WindowAfter(fired_through_);
    if (next > kEndOfTime) return INT64_MAX;
    const auto extra = extras_.tables().lower_bound(next);
    const auto slice = slices_.tables().lower_bound(grid_.StartOf(next));
    return std::min(
        extra == extras_.tables().end() ? INT64_MAX : extra->first,
        slice == slices_.tables().end() ? INT64_MAX : std::max(next, grid_.SliceAt(slice->first).first_window));
  }

  std::vector<std::shared_ptr<StateTable>> TablesOf(Micros window) {
    std::vector<std::shared_ptr<StateTable>> tables;
    const auto end = slices_.tables().lower_bound(window);
    for (auto slice = slices_.tables().lower_bound(grid_.StartOf(window)); slice != end; ++slice)
      tables.push_back(slice->second);
    if (extras_.Has(window)) tables.push_back(extras_[window]);
    return tables;
  }

  bool StartRestating(Micros window) {
    pass_ = std::make_unique<Pass>(window, true);
    pass_->cursor.emplace(changed_[window]);
    return true;
  }

  bool StartFiring(Micros window) {
    pass_ = std::make_unique<Pass>(window, false, TablesOf(window));
    pass_->cursor.emplace(pass_->to_merge.back());
    if (pass_->to_merge.size() == 1) pass_->to_merge.clear();
    return true;
  }

  void ContinuePass() {
    Pass& pass = *pass_;
    if (pass.cursor->Next()) {
      const Keys& keys = pass.cursor->keys();
      if (pass.restates) return Restate(pass.window, keys);
      if (pass.to_merge.empty())
        return Publish(pass.window, keys, NotFiredBefore(pass.window, keys), pass.cursor->values());
      // Into a table of the store, so that a window that is larger than memory can spill.
      return aggregation().Merge(merged_[0]->Upsert(keys, RowRange(0, keys.size())), pass.cursor->values());
    }
    if (!pass.to_merge.empty()) {
      pass.to_merge.pop_back();
      pass.cursor.emplace(pass.to_merge.empty() ? merged_[0] : pass.to_merge.back());
      return;
    }
    changed_.Drop(pass.window);
    merged_.Drop(0);
    if (!pass.restates) fired_through_ = pass.window;
    pass_.reset();
    FreeClosed();
  }

  // Where splits can be idle, tasks may have stored different watermarks, and a rescaled task has keys of several.
  Selection NotFiredBefore(Micros window, const Keys& keys) const {
    Selection rows = RowRange(0, keys.size());
    for (const auto& [groups, fired] : fired_before_) {
      if (fired < window) continue;
      std::erase_if(rows, [&, range = groups](std::uint32_t row) {
        return range.Overlaps({KeyGroupOf(keys.hashes[row]), KeyGroupOf(keys.hashes[row]) + 1});
      });
    }
    return rows;
  }

  void Restate(Micros window, const Keys& keys) {
    const Selection rows = RowRange(0, keys.size());
    SlotArena arena(aggregation().layout());
    std::vector<Slot> totals(keys.size());
    std::ranges::generate(totals, [&] { return arena.Add(); });
    for (const std::shared_ptr<StateTable>& table : TablesOf(window)) {
      const std::vector<StateTable::Entry> entries = table->Find(keys, rows);
      std::vector<Slot> into;
      std::vector<Slot> from;
      for (const std::uint32_t row : rows) {
        if (entries[row] == StateTable::kNoEntry) continue;
        into.push_back(totals[row]);
        from.push_back(table->View(entries[row]));
      }
      aggregation().Merge(into, from);
    }
    Publish(window, keys, rows, totals);
  }

  void Publish(Micros window, const Keys& keys, const Selection& rows, Slots states) {
    const Bounds bounds = settings().shape() == proto::Window::GLOBAL
                              ? Bounds{}
                              : Bounds{grid_.ToInstant(grid_.StartOf(window)), grid_.ToInstant(window)};
    std::vector<WindowResults::Window> windows;
    std::vector<Slot> filled;
    for (const std::uint32_t row : rows) {
      if (Aggregation::RowsIn(states[row]) == 0) continue;  // All its rows were retracted.
      windows.push_back({keys[row], bounds});
      filled.push_back(states[row]);
    }
    const bool may_change = settings().revises() && (pass_->restates || window > grid_.ToGrid(Horizon()));
    if (!may_change && !emitted_.Has(window)) return results().Insert(windows, filled);

    const Column encoded = results().Encode(windows, filled);
    const std::vector<Slot> emitted = emitted_[window]->Upsert(keys, rows);
    for (std::size_t i = 0, next = 0; i < rows.size(); ++i) {
      const bool has_rows = Aggregation::RowsIn(states[rows[i]]) != 0;
      const std::string_view result = has_rows && !encoded.IsNull(next) ? encoded.GetString(next) : "";
      next += has_rows ? 1 : 0;
      results().Change({keys[rows[i]], bounds}, *emitted[i].tail, result);
      *emitted[i].tail = result;
    }
    results().EmitChanges();
  }

  void FreeClosed() {
    const Micros closed_through = std::min(grid_.ToGrid(Horizon()), fired_through_);
    while (!slices_.tables().empty() && grid_.SliceAt(slices_.tables().begin()->first).last_window <= closed_through) {
      slices_.Drop(slices_.tables().begin()->first);
    }
    for (TableFamily* family : {&extras_, &emitted_}) {
      while (!family->tables().empty() && family->tables().begin()->first <= closed_through)
        family->Drop(family->tables().begin()->first);
    }
  }

  const WindowGrid grid_{settings()};
  TableFamily& slices_ = state().Family(kMainFamily, aggregation().layout());
  // These three are by window: partly late rows, the results last emitted, and the keys that have changed since.
  TableFamily& extras_ = state().Family(kPartlyLateFamily, aggregation().layout());
  TableFamily& emitted_ = state().Family(kEmittedFamily, {.has_tail = true});
  TableFamily& changed_ = state().Family(kChangedFamily, {});
  TableFamily& merged_ = state().Family(kMergedFamily, aggregation().layout());

  Micros fired_through_ = kBeginningOfTime;
  std::vector<std::pair<KeyGroupRange, Micros>> fired_before_;
  bool emitting_early_ = false;
  std::unique_ptr<Pass> pass_;
};

}  // namespace

std::unique_ptr<Operator> MakeAlignedWindow(OperatorContext& context, proto::Window settings) {
  return std::make_unique<AlignedWindow>(context, std::move(settings));
}

}  // namespace weir

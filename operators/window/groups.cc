#include "operators/window/window_operator.h"
#include "operators/window/window_shape.h"

namespace weir {
namespace {

// Restating may take this share of the task's time. Under load, more changes of a key then fold into one.
constexpr int kRestPerPass = 9;
constexpr Duration kExpiryTick(100 * kMillisecond);

// SQL's GROUP BY without a window. An emitted result's fixed bytes are the clock at its key's last change.
class Groups final : public WindowOperator {
 public:
  Groups(OperatorContext& context, proto::Window window) : WindowOperator(context, std::move(window)) {
    if (KeepsDistinctMembers(settings()))
      members_.emplace(settings().aggregates(), aggregation(), state(), kMembersFamily);
  }

  void Process(std::size_t input, const Batch& batch) override {
    if (IsCombined(input)) return MergePartials(batch);
    const Aggregation::Input admitted = Admit(batch);
    const Selection rows = SetAside(admitted, {});
    Change(Keys::Of(batch, AsRows(settings().key())), rows,
           [&](Slots slots) { aggregation().Add(admitted, rows, slots); });
  }

  bool NeedsInputsInStep() const override { return false; }
  void BeforeBarrier(const Barrier& /*barrier*/) override { next_pass_ = {}; }

  Step Work() override {
    const bool ends = watermark() == kEndOfTime;
    if (ends && settings().key().empty() && !std::exchange(ended_, true)) EnsureOneRow();
    if (!cursor_ && changed_.Has(0) && (ends || !context().task().plan.plan().batch())) {
      if (ends || context().Now() >= next_pass_) {
        cursor_.emplace(changed_[0]);
        pass_took_ = {};
      } else {
        context().WakeAt(next_pass_);
      }
    }
    if (cursor_) return ContinuePass();
    if (settings().time_to_live_micros() > 0 && !ends) {
      const Micros now = context().WallClock();
      if (timers_.AnyDue(now) && timers_.CanTake(now)) return Expire(timers_.TakeDue(now), now);
      context().WakeAt(context().Now() + kExpiryTick);
    }
    context().Advance(progress());
    return Step::kDone;
  }

 private:
  void Change(const Keys& keys, Rows rows, const std::function<void(Slots)>& add) {
    changed_[0]->Upsert(keys, rows);
    const std::vector<Slot> slots = totals_[0]->Upsert(keys, rows);
    add(slots);
    if (members_) members_->TakeFromGrown(keys, rows, slots);
  }

  // Without a key there is one row, even for no input.
  void EnsureOneRow() {
    const Keys key = Keys::Of({.rows = 1}, {});
    const Selection row = RowRange(0, 1);
    if (emitted_[0]->Find(key, row)[0] == StateTable::kNoEntry) Change(key, row, [](Slots) {});
  }

  void MergePartials(const Batch& batch) {
    SlotArena arena(aggregation().layout());
    const std::vector<Slot> partials = PartialsOf(batch, arena);
    Change(Keys::OfEncoded(batch.columns[0]), RowRange(0, batch.rows),
           [&](Slots slots) { aggregation().Merge(slots, partials); });
  }

  Step ContinuePass() {
    const Instant start = context().Now();
    if (cursor_->Next()) {
      Restate(cursor_->keys());
      pass_took_ += context().Now() - start;
    } else {
      cursor_.reset();
      changed_.Drop(0);
      next_pass_ = start + pass_took_ * kRestPerPass;
    }
    return Step::kMore;
  }

  void Restate(const Keys& keys) {
    const Selection rows = RowRange(0, keys.size());
    StateTable& totals = *totals_[0];
    StateTable& emitted = *emitted_[0];
    const std::vector<StateTable::Entry> total_of = totals.FindOrAdd(keys, rows);
    const std::vector<StateTable::Entry> emitted_of = emitted.FindOrAdd(keys, rows);
    if (members_) members_->Settle(keys, rows, totals, total_of);
    const auto is_there = [&](std::uint32_t row) {
      return settings().key().empty() || Aggregation::RowsIn(totals.View(total_of[row])) > 0;
    };
    std::vector<WindowResults::Window> groups;
    std::vector<Slot> states;
    for (const std::uint32_t row : rows) {
      if (!is_there(row)) continue;
      groups.push_back({keys[row]});
      states.push_back(totals.View(total_of[row]));
    }
    const Column encoded = groups.empty() ? Column(TypeKind::kBytes) : results().Encode(groups, states);
    const Micros now = context().WallClock();
    for (std::size_t row = 0, next = 0; row < rows.size(); ++row) {
      const Slot last = emitted.Edit(emitted_of[row]);
      if (!is_there(row)) {
        results().Change({keys[row]}, *last.tail, "");
        totals.Erase(total_of[row]);
        emitted.Erase(emitted_of[row]);
        continue;
      }
      const std::string_view result = encoded.IsNull(next) ? "" : encoded.GetString(next);
      ++next;
      results().Change({keys[row]}, *last.tail, result);
      *last.tail = result;
      if (settings().time_to_live_micros() > 0 && Load<Micros>(last.fixed) == 0)
        timers_.Add(now + settings().time_to_live_micros(), keys[row]);
      Store(last.fixed, now);
    }
    results().EmitChanges();
  }

  // The last result stands, and a later row starts the group again.
  Step Expire(const Keys& keys, Micros now) {
    const Selection rows = RowRange(0, keys.size());
    const std::vector<StateTable::Entry> total_of = totals_[0]->Find(keys, rows);
    const std::vector<StateTable::Entry> emitted_of = emitted_[0]->Find(keys, rows);
    const std::vector<StateTable::Entry> changed_of = changed_[0]->Find(keys, rows);
    for (const std::uint32_t row : rows) {
      if (emitted_of[row] == StateTable::kNoEntry || total_of[row] == StateTable::kNoEntry) continue;
      const Micros changed_at =
          changed_of[row] != StateTable::kNoEntry ? now : Load<Micros>(emitted_[0]->View(emitted_of[row]).fixed);
      if (const Micros due = changed_at + settings().time_to_live_micros(); due > now) {
        timers_.Add(due, keys[row]);
        continue;
      }
      totals_[0]->Erase(total_of[row]);
      emitted_[0]->Erase(emitted_of[row]);
      // An empty entry tells that the one row has been given.
      if (settings().key().empty()) emitted_[0]->Upsert(keys, rows);
    }
    return Step::kMore;
  }

  TableFamily& totals_ = state().Family(kMainFamily, aggregation().layout());
  TableFamily& emitted_ = state().Family(kEmittedFamily, {sizeof(Micros), true});
  TableFamily& changed_ = state().Family(kChangedFamily, {});
  TimerQueue& timers_ = state().timers();
  std::optional<DistinctMembers> members_;
  std::optional<StateTable::Cursor> cursor_;
  Instant next_pass_;
  Duration pass_took_{};
  bool ended_ = false;
};

}  // namespace

std::unique_ptr<Operator> MakeGroups(OperatorContext& context, proto::Window settings) {
  return std::make_unique<Groups>(context, std::move(settings));
}

}  // namespace weir

#include <algorithm>
#include <ranges>

#include "operators/window/session_list.h"
#include "operators/window/window_operator.h"
#include "runtime/state/rows_by_entry.h"

namespace weir {
namespace {

// A key's value is the time of its one timer, counted from kEndOfTime so that a new entry's 0 is none, and then its
// SessionList. The timer is never later than anything that the key waits for; when it fires early, it is set again.
class SessionWindow final : public WindowOperator {
 public:
  using WindowOperator::WindowOperator;

  void Process(std::size_t /*input*/, const Batch& batch) override {
    const Aggregation::Input input = Admit(batch);
    const Micros* times = input.batch.times->Values<Micros>();
    Selection late;
    for (std::uint32_t row = 0; row < batch.rows; ++row) {
      if (times[row] < HorizonOf(input.batch, row)) late.push_back(row);
    }
    const Selection accepted = SetAside(input, late);
    const Keys keys = Keys::Of(batch, AsRows(settings().key()));
    const std::vector<StateTable::Entry> entries = table().FindOrAdd(keys, accepted);
    RowsByEntry by_key(entries);
    std::vector<Arrival> arrivals;
    Selection rows;
    Selection session_of_row;
    for (std::size_t key = 0; key < by_key.size(); ++key) {
      arrivals.clear();
      for (const std::uint32_t i : by_key[key]) arrivals.push_back({times[accepted[i]], accepted[i]});
      Assign(keys[arrivals[0].row], entries[by_key[key][0]], arrivals, session_of_row);
      for (const Arrival& arrival : arrivals) rows.push_back(arrival.row);
    }
    std::vector<Slot> slots(rows.size());
    for (std::size_t i = 0; i < rows.size(); ++i) slots[i] = sessions_[session_of_row[i]].slot();
    aggregation().Add(input, rows, slots);
    if (settings().emit_every_micros() > 0) changed_[0]->Upsert(keys, accepted);

    Report(watermark());
    for (const Visit& visit : visits_) {
      const Slot value = table().Edit(visit.entry);
      for (const Session& session : SessionsOf(visit)) SessionList(*value.tail).Append(session);
      RemindBy(NextDue(SessionsOf(visit)), visit.key, value);
    }
    EndVisits();
  }

  Step Work() override {
    if (early_) return EmitEarly();
    if (!timers_.AnyDue(watermark())) FollowClock();
    if (timers_.AnyDue(watermark())) {
      if (!timers_.CanTake(watermark())) return Step::kWaiting;
      FireTimers(timers_.TakeDue(watermark()));
      return Step::kMore;
    }
    // A session that ends at the watermark is still open, and its result will carry the instant before its end.
    context().Advance({watermark() == kEndOfTime ? kEndOfTime : watermark() - 1, progress().idle});
    if (watermark() == kEndOfTime) changed_.Drop(0);
    if (!EarlyResultsDue() || !changed_.Has(0)) return Step::kDone;
    early_.emplace(changed_[0]);
    return Step::kMore;
  }

  void Measure(proto::NodeActivity& activity) const override {
    if (IsValidTimestamp(timers_.Earliest())) activity.mutable_due()->set_time(timers_.Earliest());
  }

 private:
  struct Arrival {
    Micros time;
    std::uint32_t row;
  };

  // A key whose sessions from `first` up to `end` are out of its list, in sessions_.
  struct Visit {
    std::string_view key;
    StateTable::Entry entry;
    std::size_t first;
    std::size_t end;
  };

  StateTable& table() { return *keys_[0]; }
  std::span<Session> SessionsOf(const Visit& visit) {
    return std::span(sessions_).subspan(visit.first, visit.end - visit.first);
  }

  void EndVisits() {
    visits_.clear();
    sessions_.clear();
  }

  // Walks one key's rows and the sessions that they can touch, both by time, and joins what meets.
  void Assign(std::string_view key, StateTable::Entry entry, std::span<Arrival> arrivals, Selection& session_of_row) {
    const auto [earliest, latest] = std::ranges::minmax(arrivals | std::views::transform(&Arrival::time));
    // Rows within one gap share a session in any order, and the first and the last give its bounds.
    const bool together = latest - earliest <= settings().size();
    if (!together) std::ranges::sort(arrivals, {}, &Arrival::time);
    stored_.clear();
    SessionList(*table().Edit(entry).tail).TakeFrom(earliest, stored_);
    const std::size_t first = sessions_.size();
    const auto meets_last = [&](Micros start) {
      return sessions_.size() > first && start <= sessions_.back().bounds.end;
    };
    auto stored = stored_.begin();
    const auto take_stored_through = [&](Micros time) {
      for (; stored != stored_.end() && stored->bounds.start <= time; ++stored) {
        meets_last(stored->bounds.start) ? Absorb(key, *stored) : sessions_.push_back(std::move(*stored));
      }
    };
    const auto place = [&](Micros time) {
      take_stored_through(time);
      const Bounds own{time, time + settings().size()};
      if (!meets_last(own.start))
        sessions_.push_back({.bounds = own, .fixed = std::string(aggregation().layout().fixed_bytes, '\0')});
      ExtendLast(key, own.end);
    };
    if (together) {
      place(earliest);
      place(latest);
    }
    for (const Arrival& arrival : arrivals) {
      if (!together) place(arrival.time);
      session_of_row.push_back(sessions_.size() - 1);
    }
    take_stored_through(kEndOfTime);
    visits_.push_back({key, entry, first, sessions_.size()});
  }

  void Absorb(std::string_view key, Session& other) {
    Retract(key, other);
    ExtendLast(key, other.bounds.end);
    const Slot into = sessions_.back().slot();
    const Slot from = other.slot();
    aggregation().Merge({&into, 1}, {&from, 1});
  }

  // Under other bounds it is another row of the table.
  void ExtendLast(std::string_view key, Micros end) {
    Session& session = sessions_.back();
    session.reported = false;
    if (end <= session.bounds.end) return;
    Retract(key, session);
    session.bounds.end = end;
  }

  void Retract(std::string_view key, Session& session) {
    results().Change({key, session.bounds}, std::exchange(session.emitted, {}), "");
  }

  // Emits the visited sessions that end before `time` and are not reported.
  void Report(Micros time) {
    std::vector<WindowResults::Window> windows;
    std::vector<Slot> states;
    std::vector<Session*> reported;
    for (const Visit& visit : visits_) {
      for (Session& session : SessionsOf(visit)) {
        if (session.bounds.end >= time || std::exchange(session.reported, true)) continue;
        windows.push_back({visit.key, session.bounds});
        states.push_back(session.slot());
        reported.push_back(&session);
      }
    }
    for (std::size_t first = 0; first < windows.size(); first += kBatchRows) {
      const std::size_t count = std::min(kBatchRows, windows.size() - first);
      Publish(std::span(windows).subspan(first, count), std::span(states).subspan(first, count),
              std::span(reported).subspan(first, count));
    }
    results().EmitChanges();
  }

  void Publish(std::span<const WindowResults::Window> windows, Slots states, std::span<Session*> sessions) {
    if (!settings().revises()) return results().Insert(windows, states);
    const Column encoded = results().Encode(windows, states);
    for (std::size_t i = 0; i < windows.size(); ++i) {
      const std::string_view result = encoded.IsNull(i) ? "" : encoded.GetString(i);
      results().Change(windows[i], sessions[i]->emitted, result);
      sessions[i]->emitted = result;
    }
    results().EmitChanges();
  }

  // When the first of these sessions must be reported or freed.
  Micros NextDue(std::span<const Session> sessions) const {
    Micros due = kEndOfTime;
    for (const Session& session : sessions) {
      const Micros end = session.bounds.end;
      due = std::min(due, end + 1 + (end < watermark() ? settings().allowed_lateness_micros() : 0));
    }
    return due;
  }

  void RemindBy(Micros time, std::string_view key, const Slot& value) {
    if (time >= Load<Micros>(value.fixed) + kEndOfTime) return;
    Store(value.fixed, time - kEndOfTime);
    timers_.Add(time, key);
  }

  // Takes the sessions that end before `time` out of the lists of the keys that `wanted` picks.
  template <typename Predicate>
  void VisitKeys(const Keys& keys, Micros time, Predicate wanted) {
    const std::vector<StateTable::Entry> entries = table().Find(keys, RowRange(0, keys.size()));
    for (std::size_t i = 0; i < keys.size(); ++i) {
      if (entries[i] == StateTable::kNoEntry || !wanted(entries[i])) continue;
      const std::size_t first = sessions_.size();
      SessionList(*table().Edit(entries[i]).tail).TakeBefore(time, sessions_);
      visits_.push_back({keys[i], entries[i], first, sessions_.size()});
    }
  }

  void FireTimers(const Keys& keys) {
    VisitKeys(keys, watermark(), [&](StateTable::Entry entry) {
      const Micros timer = Load<Micros>(table().View(entry).fixed) + kEndOfTime;
      if (timer == kEndOfTime || timer > watermark()) return false;  // One that an earlier timer replaced.
      Store(table().Edit(entry).fixed, Micros{0});
      return true;
    });
    Report(watermark());
    for (const Visit& visit : visits_) {
      const Slot value = table().Edit(visit.entry);
      SessionList list(*value.tail);
      std::span<const Session> kept = SessionsOf(visit);
      while (!kept.empty() && kept.front().bounds.end < Horizon()) kept = kept.subspan(1);
      RemindBy(std::min(NextDue(kept), list.empty() ? kEndOfTime : list.FirstEnd() + 1), visit.key, value);
      list.Prepend(kept);
      if (list.empty()) table().Erase(visit.entry);
    }
    EndVisits();
  }

  Step EmitEarly() {
    if (!early_->Next()) {
      early_.reset();
      changed_.Drop(0);
      return Step::kMore;
    }
    VisitKeys(early_->keys(), kEndOfTime, [](StateTable::Entry) { return true; });
    Report(kEndOfTime);
    for (const Visit& visit : visits_) SessionList(*table().Edit(visit.entry).tail).Prepend(SessionsOf(visit));
    EndVisits();
    return Step::kMore;
  }

  TableFamily& keys_ = state().Family(kMainFamily, {sizeof(Micros), true});
  TableFamily& changed_ = state().Family(kChangedSessionsFamily, {});
  TimerQueue& timers_ = state().timers();
  std::optional<StateTable::Cursor> early_;

  std::vector<Visit> visits_;
  std::vector<Session> sessions_;
  std::vector<Session> stored_;
};

}  // namespace

std::unique_ptr<Operator> MakeSessionWindow(OperatorContext& context, proto::Window settings) {
  return std::make_unique<SessionWindow>(context, std::move(settings));
}

}  // namespace weir

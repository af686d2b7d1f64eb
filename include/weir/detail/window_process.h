#pragma once

#include <algorithm>
#include <deque>
#include <optional>
#include <string>

#include "weir/detail/state_cell.h"
#include "weir/detail/window_contents.h"
#include "weir/process.h"
#include "weir/window.h"

// A key's windows are its state "windows", which is part of the stored format. It is a vector, by ascending time, of:
//
//   time, time  the start and the end
//   int64       how many rows have come
//   bool, bool  whether it holds any; whether it has closed since the last
//   value       the reduced row; the accumulator; or a string of the rows' values, one after another
//   optional time, optional time, fields    the trigger's two timers and its own fields
//
// Its signature is "windows<KIND,SIZE,EVERY,OFFSET,ROWS,CONTENT,TRIGGER>", with the kind from 0 in WindowShape's order,
// durations in microseconds, and CONTENT as "reduce<T>", "aggregate<T>" or "rows<T>".

namespace weir {
inline namespace v1 {
namespace detail {

template <typename T>
struct AtEndTrigger final : Trigger<T> {
  WEIR_FIELDS()
};

template <typename Kept, typename OwnTrigger>
struct OpenWindow {
  Timestamp start = {};
  Timestamp end = {};
  std::int64_t rows = 0;
  bool filled = false;
  bool closed = false;
  Kept kept;
  std::optional<Timestamp> timer = {};
  std::optional<Timestamp> clock_timer = {};
  OwnTrigger trigger;
  WEIR_FIELDS(start, end, rows, filled, closed, kept, timer, clock_timer, trigger)
};

/// Unlike a ListState, it decodes into copies of a blank window, which has the settings that users gave their objects.
template <typename Open>
class WindowsState final : StateCell {
 public:
  WindowsState(Scope& owner, std::string signature, Open blank)
      : StateCell(owner, false, "windows", std::move(signature), std::nullopt), blank_(std::move(blank)) {}

  const Open& Blank() const { return blank_; }

  std::deque<Open>& Edit() {
    Use();
    return windows_;
  }

 private:
  std::size_t Count() const override { return windows_.size(); }
  void Reset() override { windows_.clear(); }
  void ReadContent(Cursor& in) override {
    for (std::size_t left = in.GetCount(); left > 0; --left) Load(in, windows_.emplace_back(blank_));
  }
  void WriteContent(Buffer& out) const override {
    out.PutVarint(windows_.size());
    for (const Open& window : windows_) Save(out, window);
  }

  Open blank_;
  std::deque<Open> windows_;
};

/// A key has one timer of each kind, never later than what its windows wait for. One that fires early is set again.
template <typename Key, typename T, typename Out, typename Content, typename OwnTrigger>
class WindowProcess final : public KeyedProcess<Key, T, Out> {
  using Open = OpenWindow<typename Content::Kept, OwnTrigger>;
  static constexpr bool kCustom = !std::is_same_v<OwnTrigger, AtEndTrigger<T>>;

 public:
  WindowProcess(const WindowShape& shape, const Content& content, const OwnTrigger& trigger)
      : shape_(shape),
        content_(content),
        state_(shared_, Signature(shape), Open{.kept = content.empty, .trigger = trigger}) {
    if (shape.GoesByTime()) shared_.flags |= kNeedsEventTime;
    // A session that ends at the watermark is still open, and its result will be dated before that.
    if (shape.kind == WindowShape::kSession) shared_.flags |= kHoldsWatermarkBack;
  }

 private:
  static std::string Signature(const WindowShape& shape) {
    std::string signature = "windows<";
    for (const std::int64_t number :
         {std::int64_t{shape.kind}, shape.size.count(), shape.every.count(), shape.offset.count(), shape.rows}) {
      signature += std::to_string(number) + ",";
    }
    return signature + Content::Signature() + "," + SignatureOf<OwnTrigger>() + ">";
  }

  void on_row(const T& row) override {
    std::deque<Open>& windows = state_.Edit();
    if (!shape_.GoesByTime()) return AddUntimed(windows, row);
    const Timestamp horizon = shared_.watermark - shape_.lateness;
    const bool strict = shape_.kind == WindowShape::kSession || shape_.late_behind_watermark;
    if (strict && shared_.time < horizon) return shared_.late_steps.push_back(shared_.step);
    shape_.IsAligned() ? AddAligned(windows, row, horizon) : Add(SessionOf(windows, shared_.time), row);
  }

  void AddUntimed(std::deque<Open>& windows, const T& row) {
    Add(windows.empty() ? *Insert(windows, windows.end(), {kStartOfTime, kEndOfTime}) : windows.front(), row);
    if (windows.front().rows != shape_.rows) return;
    Close(windows.front());
    windows.clear();
    shared_.event_timers.Clear();
    shared_.clock_timers.Clear();
  }

  void AddAligned(std::deque<Open>& windows, const T& row, Timestamp horizon) {
    const Timestamp at = shared_.time;
    Duration into = (at.time_since_epoch() - shape_.offset) % shape_.every;
    if (into < Duration::zero()) into += shape_.every;
    Timestamp end = at - into + shape_.size;
    if (end <= horizon) return shared_.late_steps.push_back(shared_.step);
    for (; end > at && end > horizon; end -= shape_.every) {
      auto place = FirstEndingFrom(windows, end);
      if (place == windows.end() || place->end != end) place = Insert(windows, place, {end - shape_.size, end});
      Add(*place, row);
    }
  }

  Open& SessionOf(std::deque<Open>& windows, Timestamp at) {
    const Timestamp end = at + shape_.size;
    const auto first = FirstEndingFrom(windows, at);
    if (first == windows.end() || first->start > end) return *Insert(windows, first, {at, end});
    first->start = std::min(first->start, at);
    first->end = std::max(first->end, end);
    // A session is at least a gap long, so a row can join no more than two.
    const auto second = std::next(first);
    if (second == windows.end() || second->start > end) return *first;
    Absorb(*first, *second);
    return *std::prev(windows.erase(second));
  }

  void Absorb(Open& into, const Open& later) {
    into.end = later.end;
    into.rows += later.rows;
    if (later.filled && into.filled) content_.Merge(into.kept, later.kept);
    if (later.filled && !into.filled) into.kept = later.kept;
    into.filled = into.filled || later.filled;
    for (const auto timer : {&Open::timer, &Open::clock_timer}) {
      if ((later.*timer).value_or(kNever) < (into.*timer).value_or(kNever)) into.*timer = later.*timer;
    }
    if constexpr (Mergeable<OwnTrigger>) into.trigger.merge(later.trigger);
  }

  static auto FirstEndingFrom(std::deque<Open>& windows, Timestamp end) {
    return std::partition_point(windows.begin(), windows.end(), [end](const Open& open) { return open.end < end; });
  }

  auto Insert(std::deque<Open>& windows, typename std::deque<Open>::iterator place, Window bounds) {
    place = windows.insert(place, state_.Blank());
    place->start = bounds.start;
    place->end = bounds.end;
    return place;
  }

  void Add(Open& window, const T& row) {
    content_.Add(window.kept, !window.filled, row);
    ++window.rows;
    window.filled = true;
    window.closed = false;
    Remind(shared_.event_timers, ClosingOf(window));
    if constexpr (kCustom)
      Ask(window, [&](Trigger<T>& trigger, auto& context) { return trigger.on_row(row, context); });
  }

  void on_timer(Timestamp due) override {
    std::deque<Open>& windows = state_.Edit();
    if constexpr (kCustom) FireTriggers(windows, &Open::timer, &Trigger<T>::on_timer, shared_.event_timers, due);
    for (Open& window : windows) {
      if (ClosingOf(window) > due) {
        Remind(shared_.event_timers, ClosingOf(window));
        break;
      }
      if (!window.closed) Close(window);
    }
    while (!windows.empty() && ClosingOf(windows.front()) + shape_.lateness <= due) {
      windows.pop_front();
      // The chain has moved on, and so will end.
      shared_.firing.chain = 0;
    }
    if (!windows.empty()) return Remind(shared_.event_timers, ClosingOf(windows.front()) + shape_.lateness);
    shared_.event_timers.Clear();
    shared_.clock_timers.Clear();
  }

  void on_clock_timer(Timestamp due) override {
    FireTriggers(state_.Edit(), &Open::clock_timer, &Trigger<T>::on_clock_timer, shared_.clock_timers, due);
  }

  void FireTriggers(std::deque<Open>& windows, std::optional<Timestamp> Open::* timer,
                    Action (Trigger<T>::*method)(TriggerContext&), Timers& timers, Timestamp due) {
    for (Open& window : windows) {
      if ((window.*timer).value_or(kNever) <= due) {
        (window.*timer).reset();
        Ask(window, [&](Trigger<T>& trigger, auto& context) { return (trigger.*method)(context); });
      } else if (window.*timer) {
        Remind(timers, *(window.*timer));
      }
    }
  }

  Timestamp ClosingOf(const Open& window) const {
    return window.end + Duration(shape_.kind == WindowShape::kSession ? 1 : 0);
  }

  void Close(Open& window) {
    window.closed = true;
    Ask(window, [](Trigger<T>& trigger, auto& context) { return trigger.on_end(context); });
  }

  template <typename Question>
  void Ask(Open& window, Question question) {
    TriggerContext context{{window.start, window.end}, shared_.time, shared_.clock, window.timer, window.clock_timer};
    const Action action = question(window.trigger, context);
    // A window without bounds would otherwise tick on from the end of the input to the end of time.
    if (shared_.input_ended && !shape_.GoesByTime()) window.timer.reset();
    if (window.timer) Remind(shared_.event_timers, *window.timer);
    if (window.clock_timer) Remind(shared_.clock_timers, *window.clock_timer);
    if (!window.filled) return;
    if (action == Action::kFire || action == Action::kFireAndPurge) Emit(window);
    if (action == Action::kPurge || action == Action::kFireAndPurge) {
      window.kept = content_.empty;
      window.filled = false;
    }
  }

  void Emit(const Open& window) {
    const Timestamp own = shared_.time;
    if (shape_.GoesByTime()) shared_.time = window.end - Duration(1);
    Emitter<Out> out(Access::OutputOf(*this));
    content_.Emit(this->key(), Window{window.start, window.end}, window.kept, out);
    shared_.time = own;
  }

  void Remind(Timers& timers, Timestamp due) {
    if (due >= timers.Next()) return;
    timers.Clear();
    shared_.SetTimer(timers, due);
  }

  Scope& shared_ = Access::ScopeOf(*this);
  WindowShape shape_;
  Content content_;
  WindowsState<Open> state_;
};

}  // namespace detail
}  // namespace v1
}  // namespace weir

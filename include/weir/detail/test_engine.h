#pragma once

#include <algorithm>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "weir/detail/endpoint.h"

namespace weir {
inline namespace v1 {
namespace detail {

/// Rows, as the protocol's item `rows`, with their times if they have any.
struct PackedRows {
  std::string items;
  std::vector<Timestamp> times;
};

/// All that a checkpoint would hold of a `process` node.
struct NodeState {
  struct Key {
    std::string state;
    Timestamp next_timer = kNever;
    Timestamp next_clock_timer = kNever;
  };
  struct Arrival {
    Slot slot;
    std::string key;
    PackedRows rows;
  };

  /// By the key as `rows`.
  std::map<std::string, Key> keys;
  std::string broadcast;
  std::vector<Arrival> waiting;
  Timestamp watermark = kStartOfTime;
  Timestamp clock;
};

/// Plays the engine's part of the protocol for one process function, a key at a time.
class TestEngine {
 public:
  explicit TestEngine(RunnerFactory factory) : factory_(std::move(factory)), described_(factory_({})->Describe({})) {
    Restore({});
  }

  const NodeState& state() const { return state_; }

  void Order() {
    ordered_ = true;
    Restore(state_);
  }

  /// Starts the function anew.
  void Restore(NodeState state) {
    state_ = std::move(state);
    emitted_.clear();
    endpoint_ = std::make_unique<Endpoint>(Definitions{{}, {}, {{"tested", factory_}}});
    Begin("start");
    request_.Text("tested");
    request_.NamedTexts({});
    request_.NamedTexts({});
    request_.AllSlots(slots_);
    for (const int number : {0, 1, ordered_ ? 1 : 0}) request_.Int(number);
    request_.Text(state_.broadcast);
    Send();
  }

  void Feed(NodeState::Arrival arrival, const Type& row) {
    if (slots_[arrival.slot] != SchemaOf(row)) throw Error("the function has no such input of " + row.spelling);
    const std::vector<Timestamp>& times = arrival.rows.times;
    if (times.empty() && (ordered_ || (described_.flags & kNeedsEventTime) != 0)) throw Error("the row needs a time");
    if (!ordered_) return Deliver(arrival);
    if (times.size() > 1) throw Error("an ordered function is fed one row at a time");
    times[0] < state_.watermark ? SetAside(arrival) : state_.waiting.push_back(std::move(arrival));
  }

  void MoveWatermark(Timestamp watermark) {
    if (watermark < state_.watermark) throw Error("the watermark cannot move back");
    std::vector<NodeState::Arrival>& waiting = state_.waiting;
    std::stable_sort(waiting.begin(), waiting.end(),
                     [](const auto& left, const auto& right) { return left.rows.times[0] < right.rows.times[0]; });
    auto next = waiting.begin();
    for (; next != waiting.end() && next->rows.times[0] < watermark; ++next) {
      state_.watermark = next->rows.times[0];
      FireTimers();
      Deliver(*next);
    }
    waiting.erase(waiting.begin(), next);
    state_.watermark = watermark;
    FireTimers();
  }

  void MoveClock(Timestamp clock) {
    if (clock < state_.clock) throw Error("the clock cannot move back");
    state_.clock = clock;
    FireTimers();
  }

  std::vector<PackedRows> Take(const std::string& output, const Type& row) {
    bool known = false;
    for (const auto& [name, type] : described_.outputs)
      known = known || (name == output && type.spelling == row.spelling);
    for (std::size_t slot = 0; slot < kLateOutputs.size(); ++slot) {
      known = known || (output == kLateOutputs[slot] && slots_[slot] == SchemaOf(row));
    }
    if (!known) throw Error("the function has no output " + Quoted(output) + " of " + row.spelling);
    return std::exchange(emitted_[output], {});
  }

 private:
  static constexpr std::array<const char*, 3> kLateOutputs{"late", "connected_late", "broadcast_late"};

  void SetAside(const NodeState::Arrival& arrival) { emitted_[kLateOutputs[arrival.slot]].push_back(arrival.rows); }

  void FireTimers() {
    std::vector<std::pair<Timestamp, std::string>> due;
    for (const auto& [key, held] : state_.keys) {
      if (held.next_timer <= state_.watermark) {
        due.emplace_back(held.next_timer, key);
      } else if (held.next_clock_timer <= state_.clock) {
        due.emplace_back(held.next_clock_timer, key);
      }
    }
    std::sort(due.begin(), due.end());
    for (const auto& [time, key] : due) Deliver({kKeySlot, key, {}});
  }

  // An arrival in the key's slot has no rows, and is only for that key's timers.
  void Deliver(const NodeState::Arrival& arrival) {
    if (arrival.slot == kBroadcastSlot) {
      Begin("broadcast");
      request_.Items(arrival.rows.items);
      request_.Array(arrival.rows.times);
      state_.broadcast = Send().Text();
      return;
    }
    const bool keyed = slots_[kKeySlot].has_value();
    Begin("process");
    request_.Int(state_.watermark.time_since_epoch().count());
    request_.Int(state_.clock.time_since_epoch().count());
    keyed ? request_.Items(arrival.key) : request_.Int(0);
    ColumnBuilder states(TypeOf<Bytes>());
    if (keyed) WriteValue(states, state_.keys[arrival.key].state);
    states.MoveTo(request_);
    for (const Slot slot : {kInputSlot, kConnectedSlot})
      WriteInput(slot, slot == arrival.slot ? &arrival.rows : nullptr);
    request_.Text("");
    FrameReader answer = Send();
    ReadState(answer, keyed ? &arrival.key : nullptr);
    ReadOutputs(answer);
    if (!answer.Array<std::int32_t>().empty()) SetAside(arrival);
  }

  void WriteInput(Slot slot, const PackedRows* rows) {
    rows != nullptr ? request_.Items(rows->items) : request_.Items(no_rows_[slot]);
    const std::vector<Timestamp> times = rows != nullptr ? rows->times : std::vector<Timestamp>();
    request_.Array(times);
    request_.Array(std::vector<Timestamp>(times.size(), state_.watermark));
    request_.Array(std::vector<std::int32_t>(rows != nullptr && slots_[kKeySlot] ? 1 : 0));
  }

  void ReadState(FrameReader& answer, const std::string* key) {
    ColumnView states(TypeOf<Bytes>(), "the state");
    states.Bind(answer, key != nullptr ? 1 : 0);
    const auto timers = answer.Array<Timestamp>();
    const auto clock_timers = answer.Array<Timestamp>();
    if (key == nullptr) return;
    state_.keys[*key] = {std::string(states.BytesAt(0)), timers[0], clock_timers[0]};
    if (states.BytesAt(0).empty()) state_.keys.erase(*key);
  }

  void ReadOutputs(FrameReader& answer) {
    for (const auto& [name, type] : described_.outputs) {
      const std::string_view from = answer.Rest();
      ColumnView(type, "the column").BindRows(answer);
      const std::string items(from.substr(0, from.size() - answer.Rest().size()));
      const auto times = answer.Array<Timestamp>();
      answer.Array<std::int32_t>();
      if (!times.empty()) emitted_[name].push_back({items, {times.begin(), times.end()}});
    }
  }

  std::array<std::string, 2> NoRows() const {
    std::array<std::string, 2> items;
    for (const Slot slot : {kInputSlot, kConnectedSlot}) {
      FrameWriter frame;
      ColumnBuilder(described_.types[slot].value_or(RowOfFields({}))).MoveRowsTo(frame);
      items[slot] = frame.View();
    }
    return items;
  }

  void Begin(std::string_view call) {
    request_.Clear();
    request_.Text(call);
  }

  FrameReader Send() {
    FrameReader answer(endpoint_->Call(request_.View()));
    if (answer.Int() != 0) throw Error(std::string(answer.Text()));
    return answer;
  }

  RunnerFactory factory_;
  Description described_;
  Slots slots_ = described_.Spelled();
  std::array<std::string, 2> no_rows_ = NoRows();
  bool ordered_ = false;
  NodeState state_;
  std::unique_ptr<Endpoint> endpoint_;
  FrameWriter request_;
  std::map<std::string, std::vector<PackedRows>> emitted_;
};

}  // namespace detail
}  // namespace v1
}  // namespace weir

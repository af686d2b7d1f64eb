#include "operators/user/keyed_memory.h"

#include <algorithm>

#include "operators/node_draft.h"
#include "operators/user/user.pb.h"

namespace weir {
namespace {

constexpr std::uint8_t kStatesFamily = 0;
constexpr std::uint8_t kWaitingFamily = 1;
constexpr ValueLayout kStateLayout{4 * sizeof(Micros), true};
constexpr ValueLayout kWaitingLayout{sizeof(Micros), true};

// The places of a state's times.
constexpr int kEventTimes = 0;
constexpr int kWallTimes = 2;

Micros TimeAt(const char* fixed, int place) {
  return Load<Micros>(fixed + place * sizeof(Micros)) ^ KeyedMemory::kNever;
}
void SetTime(const Slot& slot, int place, Micros time) {
  Store(slot.fixed + place * sizeof(Micros), time ^ KeyedMemory::kNever);
}

// A timer cannot be taken back, so one that is queued for an earlier time stays, and is renewed when it fires. Then a
// function that puts its timer off with each row does not queue one for each.
void Remind(TimerQueue& timers, std::string_view key, const Slot& slot, int place, Micros time) {
  if (time >= TimeAt(slot.fixed, place)) return;
  SetTime(slot, place, time);
  timers.Add(time, key);
}

// Whether the time that is wanted has come.
bool Renew(TimerQueue& timers, std::string_view key, const Slot& slot, int place, Micros now) {
  if (TimeAt(slot.fixed, place) <= now) SetTime(slot, place, KeyedMemory::kNever);
  const Micros wanted = TimeAt(slot.fixed, place + 1);
  if (wanted > now) Remind(timers, key, slot, place, wanted);
  return wanted <= now;
}

class Reader final : public StateReader {
 public:
  Reader(const PlanView& plan, std::uint32_t node)
      : settings_(Unpack<proto::Process>(plan.node(node).settings())),
        key_(FieldsAt(plan.SchemaOf(plan.input(node, 0)), AsRows(plan.input(node, 0).key()))) {}

  std::optional<Micros> Watermark(const proto::NodeState& state) const override {
    return Unpack<proto::ProcessState>(state.state()).watermark();
  }

  void Describe(KeyPrefix prefix, std::string_view key, std::string_view value, const Sink& sink) override {
    const auto entry = [&](std::string_view kind) { return StateEntry(kind).Row("key", key_, key); };
    if (prefix.family >= TimerQueue::kSecondFamily)
      return sink(entry(prefix.family == TimerQueue::kFamily ? "timer" : "clock_timer").Time("time", prefix.number));
    if (prefix.family == kStatesFamily)
      return sink(entry("memory").Number("bytes", std::ssize(value.substr(kStateLayout.fixed_bytes))));
    for (const StoredRow& row : ReadRows(value.substr(kWaitingLayout.fixed_bytes)))
      sink(entry("row")
               .Time("time", row.time)
               .Row("row", ToSchema(settings_.slots(static_cast<int>(row.mark)).fields()), row.row));
  }

 private:
  proto::Process settings_;
  Schema key_;
};

}  // namespace

KeyedMemory::KeyedMemory(StateStore& store)
    : store_(store),
      states_(store.Family(kStatesFamily, kStateLayout)),
      waiting_(store.Family(kWaitingFamily, kWaitingLayout)) {}

Column KeyedMemory::StatesOf(const Keys& keys) {
  Column bytes(TypeKind::kBytes);
  StateTable& table = states();
  for (const StateTable::Entry entry : table.Find(keys, RowRange(0, keys.size())))
    bytes.Append(entry == StateTable::kNoEntry ? std::string_view() : *table.View(entry).tail);
  return bytes;
}

void KeyedMemory::Apply(const Keys& keys, const Update& update) {
  StateTable& table = states();
  const std::vector<StateTable::Entry> entries = table.FindOrAdd(keys, RowRange(0, keys.size()));
  for (std::size_t i = 0; i < keys.size(); ++i) {
    if (update.states.GetString(i).empty()) {
      table.Erase(entries[i]);
      continue;
    }
    const Slot slot = table.Edit(entries[i]);
    slot.tail->assign(update.states.GetString(i));
    SetTime(slot, kEventTimes + 1, update.event_wakes[i]);
    SetTime(slot, kWallTimes + 1, update.wall_wakes[i]);
    Remind(store_.timers(), keys[i], slot, kEventTimes, update.event_wakes[i]);
    Remind(store_.second_timers(), keys[i], slot, kWallTimes, update.wall_wakes[i]);
  }
}

void KeyedMemory::Hold(const Keys& keys, const Column& encoded_rows, const Column& times, std::int64_t slot) {
  const std::vector<Slot> lists = waiting_[0]->Upsert(keys, RowRange(0, keys.size()));
  for (std::size_t row = 0; row < keys.size(); ++row) {
    AppendRow(*lists[row].tail, {times.Get<Micros>(row), slot, "", encoded_rows.GetString(row)});
    Remind(store_.timers(), keys[row], lists[row], 0, times.Get<Micros>(row) + 1);
  }
}

bool KeyedMemory::AnyDue(Clocks clocks) const {
  return store_.timers().AnyDue(clocks.event) || store_.second_timers().AnyDue(clocks.wall);
}

bool KeyedMemory::CanTake(Clocks clocks) const {
  return store_.timers().CanTake(clocks.event) && store_.second_timers().CanTake(clocks.wall);
}

KeyedMemory::Due KeyedMemory::TakeDue(Clocks clocks) {
  const Keys keys = DifferentKeys(store_.timers().AnyDue(clocks.event) ? store_.timers().TakeDue(clocks.event)
                                                                       : store_.second_timers().TakeDue(clocks.wall))
                        .first;
  const Selection all = RowRange(0, keys.size());
  const std::vector<StateTable::Entry> entries = states().Find(keys, all);
  const std::vector<StateTable::Entry> lists = waiting_[0]->Find(keys, all);
  Due due;
  Column called(TypeKind::kBytes);
  for (const std::uint32_t i : all) {
    const std::size_t rows_before = due.rows.size();
    if (lists[i] != StateTable::kNoEntry)
      TakeRows(lists[i], keys[i], clocks.event, due, static_cast<std::int32_t>(called.size()));
    bool is_called = due.rows.size() > rows_before;
    if (entries[i] != StateTable::kNoEntry) {
      const Slot slot = states().Edit(entries[i]);
      is_called = Renew(store_.timers(), keys[i], slot, kEventTimes, clocks.event) || is_called;
      is_called = Renew(store_.second_timers(), keys[i], slot, kWallTimes, clocks.wall) || is_called;
    }
    if (is_called) called.Append(keys[i]);
  }
  due.keys = Keys::OfEncoded(Share(std::move(called)));
  return due;
}

void KeyedMemory::TakeRows(StateTable::Entry entry, std::string_view key, Micros before, Due& due,
                           std::int32_t number) {
  StateTable& table = *waiting_[0];
  if (TimeAt(table.View(entry).fixed, 0) > before) return;
  const Slot list = table.Edit(entry);
  const auto first = std::ssize(due.rows);
  Micros earliest_left = kNever;
  for (const StoredRow& row : ReadRows(due.lists.emplace_back(std::exchange(*list.tail, {})))) {
    if (row.time < before) {
      due.rows.emplace_back(number, row);
      continue;
    }
    AppendRow(*list.tail, row);
    earliest_left = std::min(earliest_left, row.time);
  }
  std::stable_sort(due.rows.begin() + first, due.rows.end(), [](const auto& a, const auto& b) {
    return std::tie(a.second.time, a.second.mark) < std::tie(b.second.time, b.second.mark);
  });
  SetTime(list, 0, kNever);
  earliest_left == kNever ? table.Erase(entry) : Remind(store_.timers(), key, list, 0, earliest_left + 1);
}

std::pair<Keys, std::vector<std::int32_t>> DifferentKeys(const Keys& keys) {
  // Open addressing, by the hashes that are there already. A place holds a row's number plus one.
  std::vector<std::uint32_t> places(std::bit_ceil(2 * keys.size() + 1));
  std::vector<std::int32_t> numbers(keys.size());
  Selection firsts;
  Keys different;
  for (std::uint32_t row = 0; row < keys.size(); ++row) {
    std::size_t place = keys.hashes[row] & (places.size() - 1);
    while (places[place] != 0 && !SameBytes(keys[places[place] - 1], keys[row]))
      place = (place + 1) & (places.size() - 1);
    if (places[place] != 0) {
      numbers[row] = numbers[places[place] - 1];
      continue;
    }
    places[place] = row + 1;
    numbers[row] = static_cast<std::int32_t>(firsts.size());
    firsts.push_back(row);
    different.hashes.push_back(keys.hashes[row]);
  }
  Column encoded(TypeKind::kBytes);
  encoded.AppendRows(*keys.encoded, firsts);
  different.encoded = Share(std::move(encoded));
  return {std::move(different), std::move(numbers)};
}

std::unique_ptr<StateReader> MakeKeyedMemoryReader(const PlanView& plan, std::uint32_t node) {
  return std::make_unique<Reader>(plan, node);
}

}  // namespace weir

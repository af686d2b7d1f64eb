#include "operators/rows/ordered_operator.h"

#include <algorithm>
#include <deque>

namespace weir {

std::vector<StoredRow> OrderedOperator::Run::RememberedAndDue(std::size_t skipped) const {
  std::vector<StoredRow> rows = ReadRows(std::string_view(*memory).substr(skipped));
  rows.insert(rows.end(), due.begin(), due.end());
  return rows;
}

void OrderedOperator::Process(std::size_t input, const Batch& batch) {
  // A changelog's retraction has the time of the row that it takes back. It is not late, and counts from now.
  const bool changelog = batch.kinds != nullptr;
  const Batch rows = Admit(input, batch, !by_clock_ && !changelog);
  const Keys keys = KeysOf(input, rows);
  const Column encoded = codec(input).Encode(rows);
  const std::vector<Slot> lists = table(HasSides() ? input : 0).Upsert(keys, RowRange(0, rows.rows));
  const Micros now = ReadWallClock();
  const Column orders = EncodeOrders(rows, ties_);
  for (std::size_t row = 0; row < rows.rows; ++row) {
    Micros time = by_clock_ ? now : rows.times->Get<Micros>(row);
    if (changelog) time = std::max({time, rows.WatermarkAt(row), watermark()});
    AppendRow(*lists[row].tail,
              {time, static_cast<std::int64_t>(rows.KindAt(row)), orders.GetString(row), encoded.GetString(row)});
    RemindBy(time + 1, keys[row], lists[row]);
  }
}

void OrderedOperator::Fire(const Keys& keys) {
  const Selection all = RowRange(0, keys.size());
  std::vector<Run> runs(keys.size());
  // What is due stays here while the subclass reads it.
  std::deque<std::string> taken;
  const std::uint8_t sides = HasSides() ? 2 : 1;
  for (std::uint8_t side = 0; side < sides; ++side) {
    StateTable& lists = table(side);
    const std::vector<StateTable::Entry> entries = lists.Find(keys, all);
    for (const std::uint32_t i : all) {
      if (!TimerIsDue(lists, entries[i])) continue;
      const Slot list = lists.Edit(entries[i]);
      std::vector<StoredRow>& due = side == 0 ? runs[i].due : runs[i].due_on_the_right;
      for (const StoredRow& row : ReadRows(taken.emplace_back(std::exchange(*list.tail, {})))) {
        if (row.time < Clock()) {
          due.push_back(row);
          continue;
        }
        AppendRow(*list.tail, row);
      }
      if (const std::vector<StoredRow> waiting = ReadRows(*list.tail); !waiting.empty()) {
        RemindBy(std::ranges::min(waiting, {}, &StoredRow::time).time + 1, keys[i], list);
      } else {
        lists.Erase(entries[i]);
      }
      std::ranges::stable_sort(due, {}, [](const StoredRow& row) { return std::tie(row.time, row.order); });
    }
  }

  StateTable& memories = table(kMemoryFamily);
  const std::vector<StateTable::Entry> entries = memories.FindOrAdd(keys, all);
  for (const std::uint32_t i : all) {
    TimerIsDue(memories, entries[i]);
    runs[i].memory = memories.Edit(entries[i]).tail;
  }
  Replay(runs);
  for (const std::uint32_t i : all) {
    runs[i].memory->empty() ? memories.Erase(entries[i]) : RemindBy(runs[i].wake, keys[i], memories.Edit(entries[i]));
  }
}

}  // namespace weir

#include "operators/rows/sorted_operator.h"

#include <algorithm>
#include <boost/unordered/unordered_flat_map.hpp>

namespace weir {
namespace {

constexpr std::size_t kChangedAt = sizeof(Micros);

auto PlaceOf(const StoredRow& row) { return std::tie(row.order, row.row); }

}  // namespace

void SortedOperator::Process(std::size_t input, const Batch& batch) {
  const Batch rows = Admit(input, batch, sorting_.calls_late);
  const Keys keys = KeysOf(input, rows);
  const Column encoded = codec(input).Encode(rows);
  const std::uint64_t sequence = TakeSequence(rows.rows);
  Column orders(TypeKind::kBytes);
  Buffer order;
  for (std::size_t row = 0; row < rows.rows; ++row) {
    order.Truncate(0);
    AppendOrder(rows, row, sorting_.keys, order);
    if (sorting_.by_arrival != 0)
      Store(order.Extend(sizeof sequence),
            __builtin_bswap64(sorting_.by_arrival > 0 ? sequence + row : ~(sequence + row)));
    orders.Append(order.view());
  }

  StateTable& lists = table(0);
  const std::vector<StateTable::Entry> entries = lists.FindOrAdd(keys, RowRange(0, rows.rows));
  boost::unordered_flat_map<StateTable::Entry, std::size_t> places;
  std::vector<Change> changes;
  Selection entry_of_change;
  std::vector<bool> changed;
  for (std::size_t row = 0; row < rows.rows; ++row) {
    const auto [place, is_new] = places.try_emplace(entries[row], changes.size());
    if (is_new) {
      const Slot value = lists.Edit(entries[row]);
      const std::vector<StoredRow> before = ReadRows(*value.tail);
      changes.push_back({keys[row], value, before, before});
      entry_of_change.push_back(entries[row]);
      changed.push_back(false);
    }
    const StoredRow stored{rows.times ? rows.times->Get<Micros>(row) : 0, rows.WatermarkAt(row), orders.GetString(row),
                           encoded.GetString(row)};
    if (Apply(stored, IsRetraction(rows.KindAt(row)), changes[place->second].after)) changed[place->second] = true;
  }
  Publish(changes);

  const Micros now = ReadWallClock();
  for (std::size_t i = 0; i < changes.size(); ++i) {
    const Change& change = changes[i];
    if (change.after.empty()) {
      lists.Erase(entry_of_change[i]);
      continue;
    }
    if (changed[i]) *change.value.tail = WriteRows(change.after);
    if (sorting_.time_to_live == 0) continue;
    Store(change.value.fixed + kChangedAt, now);
    RemindBy(now + sorting_.time_to_live, change.key, change.value);
  }
}

// Returns whether that changed them.
bool SortedOperator::Apply(const StoredRow& row, bool retracts, std::vector<StoredRow>& rows) const {
  if (retracts) {
    // A retraction does not say when its row arrived.
    const auto found = sorting_.by_arrival != 0 ? std::ranges::find(rows, row.row, &StoredRow::row)
                                                : std::ranges::lower_bound(rows, PlaceOf(row), {}, PlaceOf);
    if (found == rows.end() || found->row != row.row) return false;
    rows.erase(found);
    return true;
  }
  if (rows.size() >= sorting_.most_kept && (rows.empty() || PlaceOf(row) >= PlaceOf(rows.back()))) return false;
  rows.insert(std::ranges::upper_bound(rows, PlaceOf(row), {}, PlaceOf), row);
  if (rows.size() > sorting_.most_kept) rows.pop_back();
  return true;
}

void SortedOperator::Fire(const Keys& keys) {
  StateTable& lists = table(0);
  const std::vector<StateTable::Entry> entries = lists.Find(keys, RowRange(0, keys.size()));
  for (std::size_t i = 0; i < keys.size(); ++i) {
    if (!TimerIsDue(lists, entries[i])) continue;
    const Slot value = lists.Edit(entries[i]);
    const Micros expiry = Load<Micros>(value.fixed + kChangedAt) + sorting_.time_to_live;
    expiry <= Clock() ? lists.Erase(entries[i]) : RemindBy(expiry, keys[i], value);
  }
}

void ChangedRows::Add(RowKind kind, const StoredRow& row) {
  rows_.Add(row.row);
  kinds_.Append(kind);
  times_.Append(row.time);
  watermarks_.Append(row.mark);
  only_inserts_ = only_inserts_ && kind == RowKind::kInsert;
}

Batch ChangedRows::Finish() {
  Batch batch = rows_.Finish();
  batch.times = Share(std::move(times_));
  batch.watermarks = Share(std::move(watermarks_));
  if (!only_inserts_) batch.kinds = Share(std::move(kinds_));
  return batch;
}

}  // namespace weir

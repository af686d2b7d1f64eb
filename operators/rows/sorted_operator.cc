#include "operators/rows/sorted_operator.h"

#include <algorithm>

#include "runtime/state/rows_by_entry.h"

namespace weir {
namespace {

constexpr std::size_t kChangedAt = sizeof(Micros);

bool IsBefore(const StoredRow& a, const StoredRow& b) {
  const int order = a.order.compare(b.order);
  return order != 0 ? order < 0 : a.row < b.row;
}

}  // namespace

void SortedOperator::Process(std::size_t input, const Batch& batch) {
  const Batch rows = Admit(input, batch, sorting_.calls_late);
  const Keys keys = KeysOf(input, rows);
  const Column orders = OrdersOf(rows);
  StateTable& lists = table(0);
  const std::vector<StateTable::Entry> entries = lists.FindOrAdd(keys, RowRange(0, rows.rows));

  // Only the rows that may be kept are encoded.
  std::vector<Visit> visits;
  Selection candidates;
  before_.clear();
  RowsByEntry by_key(entries);
  for (std::size_t key = 0; key < by_key.size(); ++key) {
    const std::size_t first = before_.size();
    const std::size_t had = candidates.size();
    ReadRows(*lists.View(entries[by_key[key][0]]).tail, before_);
    PickCandidates(by_key[key], orders, std::span(before_).subspan(first), candidates);
    if (candidates.size() == had && before_.size() > first && sorting_.time_to_live == 0) {
      before_.resize(first);
    } else {
      visits.push_back({by_key[key][0], before_.size(), candidates.size()});
    }
  }
  const Column encoded = codec(input).Encode(rows, candidates);

  after_.clear();
  Visit last{};
  for (Visit& visit : visits) {
    after_.insert(after_.end(), before_.data() + last.before_end, before_.data() + visit.before_end);
    for (std::size_t i = last.candidates_end; i < visit.candidates_end; ++i) {
      const std::uint32_t row = candidates[i];
      const StoredRow stored{rows.times ? rows.times->Get<Micros>(row) : 0, rows.WatermarkAt(row),
                             orders.GetString(row), encoded.GetString(i)};
      visit.changed |= Apply(stored, IsRetraction(rows.KindAt(row)), last.after_end);
    }
    visit.after_end = after_.size();
    last = visit;
  }
  std::vector<Change> changes;
  changes.reserve(visits.size());
  last = {};
  for (const Visit& visit : visits) {
    changes.push_back({keys[visit.row],
                       lists.Edit(entries[visit.row]),
                       {before_.data() + last.before_end, before_.data() + visit.before_end},
                       {after_.data() + last.after_end, after_.data() + visit.after_end}});
    last = visit;
  }
  Publish(changes);

  const Micros now = ReadWallClock();
  for (std::size_t i = 0; i < changes.size(); ++i) {
    const Change& change = changes[i];
    if (change.after.empty()) {
      lists.Erase(entries[visits[i].row]);
      continue;
    }
    if (visits[i].changed) *change.value.tail = WriteRows(change.after);
    if (sorting_.time_to_live == 0) continue;
    Store(change.value.fixed + kChangedAt, now);
    RemindBy(now + sorting_.time_to_live, change.key, change.value);
  }
}

Column SortedOperator::OrdersOf(const Batch& rows) {
  const std::uint64_t sequence = TakeSequence(rows.rows);
  Column orders = EncodeOrders(rows, sorting_.keys, sorting_.by_arrival != 0 ? sizeof sequence : 0);
  for (std::size_t row = 0; sorting_.by_arrival != 0 && row < rows.rows; ++row)
    Store(orders.EndOfString(row) - sizeof sequence,
          __builtin_bswap64(sorting_.by_arrival > 0 ? sequence + row : ~(sequence + row)));
  return orders;
}

// Leaves out those of one key's rows that enough others are surely ahead of.
void SortedOperator::PickCandidates(std::span<std::uint32_t> rows, const Column& orders,
                                    std::span<const StoredRow> kept, Selection& candidates) const {
  const std::size_t most = sorting_.most_kept;
  if (most == 0) return;
  const auto order_of = [&](std::uint32_t row) { return orders.GetString(row); };
  const std::size_t first = candidates.size();
  for (const std::uint32_t row : rows) {
    if (kept.size() < most || order_of(row) <= kept.back().order) candidates.push_back(row);
  }
  const std::span<std::uint32_t> own = std::span(candidates).subspan(first);
  if (own.size() <= most) return;
  const auto last_kept = own.begin() + static_cast<std::ptrdiff_t>(most - 1);
  most == 1 ? std::iter_swap(last_kept, std::ranges::min_element(own, {}, order_of))
            : void(std::ranges::nth_element(own, last_kept, {}, order_of));
  const std::string_view bar = order_of(*last_kept);
  const auto end =
      std::remove_if(last_kept + 1, own.end(), [&](std::uint32_t row) { return !SameBytes(order_of(row), bar); });
  // Of rows that are alike in all but their times, the first to come stays.
  std::sort(own.begin(), end);
  candidates.resize(first + (end - own.begin()));
}

// To the rows of after_ from `first` on. Returns whether that changed them.
bool SortedOperator::Apply(const StoredRow& row, bool retracts, std::size_t first) {
  const auto rows = std::ranges::subrange(after_.begin() + static_cast<std::ptrdiff_t>(first), after_.end());
  if (retracts) {
    // A retraction does not say when its row arrived.
    const auto found = sorting_.by_arrival != 0 ? std::ranges::find(rows, row.row, &StoredRow::row)
                                                : std::ranges::lower_bound(rows, row, IsBefore);
    if (found == rows.end() || found->row != row.row) return false;
    after_.erase(found);
    return true;
  }
  const bool full = rows.size() >= sorting_.most_kept;
  if (full && !IsBefore(row, rows.back())) return false;
  after_.insert(std::ranges::upper_bound(rows, row, IsBefore), row);
  if (full) after_.pop_back();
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

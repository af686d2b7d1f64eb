#include "operators/join/join.h"

#include <algorithm>
#include <array>
#include <boost/unordered/unordered_flat_map.hpp>

#include "operators/join/join_pairs.h"
#include "operators/join/row_lists.h"
#include "operators/registry.h"
#include "operators/rows/rows_operator.h"

namespace weir {
namespace {

using proto::Join;

constexpr std::size_t kLeastRowsPerStep = 16;
constexpr std::size_t kPrefetchRows = 6;

RowsOperator::Timing TimingOf(const Join& settings) {
  return {.by_clock = settings.time_to_live_micros() > 0,
          .hold_back = std::max({settings.most_micros(), -settings.least_micros(), Micros{0}})};
}

// Regular, interval and lookup joins. Each side keeps its rows by key, and a row's mark counts its matches. A lookup's
// left rows are kept only until the right side has ended, and their mark is the watermark that they came with. A
// regular join stops keeping one side's rows once the other has ended.
class HashJoin final : public RowsOperator {
 public:
  explicit HashJoin(OperatorContext& context) : HashJoin(context, Unpack<Join>(context.node().settings())) {}

  void Process(std::size_t side, const Batch& batch) override {
    Batch rows = Admit(side, batch, interval_);
    if (lookup_ && (side == 1 || !ended_[1])) return Keep(side, rows, KeysOf(side, rows), RowRange(0, rows.rows), {});
    if (!lookup_) rows.watermarks = nullptr;
    if (!lookup_ && !interval_) rows.times = nullptr;
    Begin(side, std::move(rows));
  }

  void EndInput(std::size_t side) override { ended_[side] = true; }
  bool NeedsInputsInStep() const override { return interval_; }

 private:
  HashJoin(OperatorContext& context, Join settings)
      : RowsOperator(context, TimingOf(settings)), settings_(std::move(settings)) {}

  // A batch that is joined some rows at a time, since each may have many partners.
  struct Arrival {
    std::size_t side = 0;
    Batch rows;
    Keys keys;
    std::uint32_t next = 0;
  };

  // The pairs of some rows with all that has their key.
  struct Candidates {
    Selection rows;
    JoinPairs pairs;
    // The stored rows that were read, and each pair's among them.
    std::vector<StoredRow> stored;
    Selection stored_of_pair;
    Batch decoded;
  };

  void Begin(std::size_t side, Batch rows) {
    if (rows.rows == 0) return;
    Keys keys = KeysOf(side, rows);
    arrival_ = {side, std::move(rows), std::move(keys)};
  }

  bool HoldsWatermark() const override { return lookup_ && !ended_[1]; }

  bool Continue() override {
    if (!arrival_) return lookup_ && ended_[1] && ReleaseWaiting();
    Candidates candidates = FindCandidates();
    const std::vector<char> holds = pairs_.Test(arrival_->side, arrival_->rows, candidates.decoded, candidates.pairs);
    settings_.type() == Join::INNER && !arrival_->rows.kinds ? SettleInserts(candidates, holds)
                                                             : Settle(candidates, holds);
    if (arrival_->next == arrival_->rows.rows) arrival_.reset();
    return true;
  }

  bool ReleaseWaiting() {
    if (!family(0).Has(0)) return false;
    if (!waiting_) waiting_.emplace(family(0)[0]);
    if (!waiting_->Next()) {
      waiting_.reset();
      family(0).Drop(0);
      return true;
    }
    RowDecoder decoder(codec(0));
    Column times(TypeKind::kTimestamp);
    Column watermarks(TypeKind::kTimestamp);
    for (const Slot& list : waiting_->values()) {
      for (const StoredRow& row : ReadRows(*list.tail)) {
        decoder.Add(row.row);
        times.Append(row.time);
        watermarks.Append(row.mark);
      }
    }
    Batch rows = decoder.Finish();
    rows.times = Share(std::move(times));
    rows.watermarks = Share(std::move(watermarks));
    Begin(0, std::move(rows));
    return true;
  }

  RowLists ListsOf(std::size_t side) const { return {table(side), *parts_[side]}; }

  bool CountsMatches(std::size_t side) const {
    return !lookup_ && (KeepsUnmatched(settings_.type(), side) || (side == 0 && settings_.type() == Join::SEMI));
  }

  bool InSpan(std::size_t side, Micros own, Micros partner) const {
    const Micros distance = side == 0 ? partner - own : own - partner;
    return distance >= settings_.least_micros() && distance <= settings_.most_micros();
  }

  Candidates FindCandidates() {
    Arrival& arrival = *arrival_;
    const std::size_t other = 1 - arrival.side;
    RowLists lists = ListsOf(other);
    Candidates found{.rows = RowRange(arrival.next, std::min(arrival.rows.rows - arrival.next, rows_per_step_))};
    const std::vector<StateTable::Entry> entries = table(other).Find(arrival.keys, found.rows);
    const bool all_keyed = pairs_.HasNoNullKeys(arrival.side, arrival.rows);
    const bool edits = CountsMatches(other);
    RowDecoder decoder(codec(other));
    Selection decoded;
    lists_read_.clear();
    std::size_t count = 0;
    for (; count < entries.size() && found.pairs.size() < kBatchRows; ++count) {
      const std::uint32_t row = found.rows[count];
      if (entries[count] == StateTable::kNoEntry || (!all_keyed && !pairs_.HasKey(arrival.side, arrival.rows, row)))
        continue;
      const auto [read, is_new] = lists_read_.try_emplace(entries[count]);
      auto& [first, end] = read->second;
      if (is_new) {
        first = found.stored.size();
        lists.Read({arrival.keys, row, entries[count]}, edits, found.stored);
        end = found.stored.size();
        decoded.resize(end, kNoRow);
      }
      for (std::uint32_t i = first; i < end; ++i) {
        if (interval_ && !InSpan(arrival.side, arrival.rows.times->Get<Micros>(row), found.stored[i].time)) continue;
        if (decoded[i] == kNoRow) decoded[i] = decoder.Add(found.stored[i].row);
        found.pairs.Add(row, decoded[i]);
        found.stored_of_pair.push_back(i);
      }
    }
    rows_per_step_ =
        count < entries.size() ? std::max(count, kLeastRowsPerStep) : std::min(2 * rows_per_step_, kBatchRows);
    found.rows.resize(count);
    found.decoded = decoder.Finish();
    arrival.next += count;
    return found;
  }

  // The commonest join has no matches to count.
  void SettleInserts(Candidates& candidates, const std::vector<char>& holds) {
    JoinPairs& pairs = candidates.pairs;
    std::size_t kept = 0;
    for (std::size_t pair = 0; pair < holds.size(); kept += holds[pair++]) {
      pairs.own[kept] = pairs.own[pair];
      pairs.partner[kept] = pairs.partner[pair];
    }
    pairs.own.resize(kept);
    pairs.partner.resize(kept);
    EmitResults(pairs_.Build(arrival_->side, arrival_->rows, candidates.decoded, pairs));
    if (!lookup_) Keep(arrival_->side, arrival_->rows, arrival_->keys, candidates.rows, {});
  }

  void Settle(Candidates& candidates, const std::vector<char>& holds) {
    const Arrival& arrival = *arrival_;
    const std::size_t side = arrival.side;
    const bool semi = settings_.type() == Join::SEMI;
    JoinPairs output;
    Column kinds = KindColumn();
    bool only_inserts = true;
    const auto emit = [&](std::uint32_t row, std::uint32_t partner, bool inserts) {
      output.Add(row, partner);
      kinds.Append(inserts ? RowKind::kInsert : RowKind::kDelete);
      only_inserts = only_inserts && inserts;
    };
    std::vector<std::int64_t> matches;
    std::size_t pair = 0;
    for (const std::uint32_t row : candidates.rows) {
      const bool inserts = !IsRetraction(arrival.rows.KindAt(row));
      std::int64_t& own_matches = matches.emplace_back(0);
      for (; pair < holds.size() && candidates.pairs.own[pair] == row; ++pair) {
        if (holds[pair] == 0) continue;
        ++own_matches;
        const std::uint32_t partner = candidates.pairs.partner[pair];
        if (CountsMatches(1 - side)) {
          StoredRow& stored = candidates.stored[candidates.stored_of_pair[pair]];
          const bool first_or_last = stored.mark == (inserts ? 0 : 1);
          stored.SetMark(stored.mark + (inserts ? 1 : -1));
          // In an interval join, a row without a match is given only once none can come.
          if (first_or_last && (semi || !interval_)) emit(semi ? row : kNoRow, partner, inserts == semi);
        }
        if (!GivesOnlyLeft(settings_.type())) emit(row, partner, inserts);
      }
      const bool can_match_later = interval_ && pairs_.HasKey(side, arrival.rows, row);
      if (own_matches > 0 ? semi && side == 0 : KeepsUnmatched(settings_.type(), side) && !can_match_later)
        emit(row, kNoRow, inserts);
    }
    Batch results = pairs_.Build(side, arrival.rows, candidates.decoded, output);
    if (!only_inserts) results.kinds = Share(std::move(kinds));
    EmitResults(results);
    if (!lookup_) Keep(side, arrival.rows, arrival.keys, candidates.rows, matches);
  }

  // `matches` is empty where none are counted.
  void Keep(std::size_t side, const Batch& batch, const Keys& keys, const Selection& rows,
            const std::vector<std::int64_t>& matches) {
    if (settings_.mode() == Join::REGULAR && ended_[1 - side]) return CloseInput(1 - side);
    StateTable& lists = table(side);
    RowLists own = ListsOf(side);
    const Column encoded = codec(side).Encode(batch, rows);
    const std::vector<StateTable::Entry> entries = lists.FindOrAdd(keys, rows);
    const Micros now = settings_.time_to_live_micros() > 0 ? ReadWallClock() : 0;
    const bool waits = lookup_ && side == 0;
    const bool keeps_all = waits || pairs_.HasNoNullKeys(side, batch);
    for (std::size_t i = 0; i < rows.size(); ++i) {
      if (i + 2 * kPrefetchRows < rows.size()) {
        __builtin_prefetch(lists.View(entries[i + 2 * kPrefetchRows]).tail);
        const std::string& soon = *lists.View(entries[i + kPrefetchRows]).tail;
        __builtin_prefetch(soon.data() + soon.size(), 1);
        __builtin_prefetch(soon.data() + std::min(soon.size() + 64, soon.capacity()), 1);
      }
      if (!keeps_all && !pairs_.HasKey(side, batch, rows[i])) continue;
      const Slot list = lists.Edit(entries[i]);
      if (IsRetraction(batch.KindAt(rows[i]))) {
        own.Remove({keys, rows[i], entries[i]}, encoded.GetString(i));
        continue;
      }
      const Micros time = batch.times ? batch.times->Get<Micros>(rows[i]) : now;
      const StoredRow row{time,
                          lookup_           ? batch.WatermarkAt(rows[i])
                          : matches.empty() ? 0
                                            : matches[i],
                          "", encoded.GetString(i)};
      // Rows that wait for a lookup are read through a cursor, which knows of no parts.
      waits ? AppendRow(*list.tail, row) : own.Append({keys, rows[i], entries[i]}, row);
      if (interval_ || now != 0) RemindBy(SweepTimeOf(side, row), keys[rows[i]], list);
    }
    if (keeps_all && !batch.kinds) return;
    for (const StateTable::Entry entry : entries) {
      if (lists.View(entry).tail->empty()) lists.Erase(entry);
    }
  }

  Micros ExpiryOf(std::size_t side, Micros time) const {
    if (!interval_) return time + settings_.time_to_live_micros();
    return time + (side == 0 ? settings_.most_micros() : -settings_.least_micros()) + 1;
  }

  bool WaitsForMatch(std::size_t side, const StoredRow& row) const {
    return interval_ && row.mark == 0 && KeepsUnmatched(settings_.type(), side);
  }

  // A sweep reads all of a key's rows. Where it only frees them, it waits until a good part can go at once.
  Micros SweepTimeOf(std::size_t side, const StoredRow& row) const {
    const Micros expiry = ExpiryOf(side, row.time);
    return WaitsForMatch(side, row) ? expiry : std::min(expiry + sweep_delay_, kEndOfTime - 1);
  }

  void Fire(const Keys& keys) override {
    for (const std::size_t side : {0, 1}) {
      StateTable& lists = table(side);
      const std::vector<StateTable::Entry> entries = lists.Find(keys, RowRange(0, keys.size()));
      RowLists own = ListsOf(side);
      RowDecoder decoder(codec(side));
      Column times(TypeKind::kTimestamp);
      JoinPairs unmatched;
      for (std::size_t i = 0; i < keys.size(); ++i) {
        if (!TimerIsDue(lists, entries[i])) continue;
        const Slot list = lists.Edit(entries[i]);
        Micros next = kEndOfTime;
        own.Erase({keys, i, entries[i]}, [&](const StoredRow& row) {
          const bool expired = ExpiryOf(side, row.time) <= Clock();
          if (!expired) next = std::min(next, SweepTimeOf(side, row));
          if (expired && WaitsForMatch(side, row)) {
            unmatched.Add(decoder.Add(row.row), kNoRow);
            times.Append(row.time);
          }
          return expired;
        });
        list.tail->empty() ? lists.Erase(entries[i]) : RemindBy(next, keys[i], list);
      }
      Batch expired = decoder.Finish();
      expired.times = Share(std::move(times));
      EmitResults(pairs_.Build(side, expired, RowDecoder(codec(1 - side)).Finish(), unmatched));
    }
  }

  const Join settings_;
  const bool interval_ = settings_.mode() == Join::INTERVAL;
  const bool lookup_ = settings_.mode() == Join::LOOKUP;
  const Micros sweep_delay_ = interval_ ? std::max<Micros>(settings_.most_micros() - settings_.least_micros(), 0) / 2
                                        : settings_.time_to_live_micros() / 16;
  const std::array<TableFamily*, 2> parts_{&context().task().state().Family(kPartsFamily, {.has_tail = true}),
                                           &context().task().state().Family(kPartsFamily + 1, {.has_tail = true})};
  PairBuilder pairs_{context(), settings_};
  std::optional<Arrival> arrival_;
  std::size_t rows_per_step_ = kBatchRows;
  // Where the rows of each list are in Candidates::stored.
  boost::unordered_flat_map<StateTable::Entry, std::pair<std::uint32_t, std::uint32_t>> lists_read_;
  std::array<bool, 2> ended_{};
  std::optional<StateTable::Cursor> waiting_;
};

}  // namespace

NodeKind JoinKind() { return {.name = "join", .make = Make<HashJoin>, .make_state_reader = MakeRowsReader}; }

}  // namespace weir

#include "operators/join/join.h"

#include <algorithm>
#include <boost/unordered/unordered_flat_map.hpp>

#include "operators/join/join_pairs.h"
#include "operators/registry.h"
#include "operators/rows/rows_operator.h"

namespace weir {
namespace {

using proto::Join;

RowsOperator::Timing TimingOf(const Join& settings) {
  return {.by_clock = settings.time_to_live_micros() > 0,
          .hold_back = std::max({settings.most_micros(), -settings.least_micros(), Micros{0}})};
}

// Regular, interval and lookup joins. Each side keeps its rows by key, and a row's mark counts its matches. A lookup's
// left rows are kept only until the right side has ended, and their mark is the watermark that they came with.
class HashJoin final : public RowsOperator {
 public:
  explicit HashJoin(OperatorContext& context) : HashJoin(context, Unpack<Join>(context.node().settings())) {}

  void Process(std::size_t side, const Batch& batch) override {
    Batch rows = Admit(side, batch, interval_);
    if (lookup_ && (side == 1 || !right_ended_))
      return Keep(side, rows, KeysOf(side, rows), RowRange(0, rows.rows), {});
    if (!lookup_) rows.watermarks = nullptr;
    if (!lookup_ && !interval_) rows.times = nullptr;
    Begin(side, std::move(rows));
  }

  void EndInput(std::size_t side) override { right_ended_ = right_ended_ || side == 1; }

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

  struct Partner {
    StoredRow stored;
    std::uint32_t decoded = kNoRow;
  };

  // The pairs of some rows with all that has their key.
  struct Candidates {
    Selection rows;
    Pairs pairs;
    std::vector<Partner*> partners;
    Batch decoded;
    std::deque<std::vector<Partner>> lists;
  };

  void Begin(std::size_t side, Batch rows) {
    if (rows.rows == 0) return;
    Keys keys = KeysOf(side, rows);
    arrival_ = {side, std::move(rows), std::move(keys)};
  }

  bool HoldsWatermark() const override { return lookup_ && !right_ended_; }

  bool Continue() override {
    if (!arrival_) return lookup_ && right_ended_ && ReleaseWaiting();
    Candidates candidates = FindCandidates();
    Settle(candidates, pairs_.Test(arrival_->side, arrival_->rows, candidates.decoded, candidates.pairs));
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
    StateTable& lists = table(other);
    Candidates found{.rows = RowRange(arrival.next, std::min(arrival.rows.rows - arrival.next, kBatchRows / 4))};
    const std::vector<StateTable::Entry> entries = lists.Find(arrival.keys, found.rows);
    boost::unordered_flat_map<StateTable::Entry, std::vector<Partner>*> read;
    RowDecoder decoder(codec(other));
    std::size_t count = 0;
    for (; count < entries.size() && found.pairs.size() < kBatchRows; ++count) {
      const std::uint32_t row = found.rows[count];
      if (entries[count] == StateTable::kNoEntry || !pairs_.HasKey(arrival.side, arrival.rows, row)) continue;
      std::vector<Partner>*& list = read[entries[count]];
      if (list == nullptr) {
        list = &found.lists.emplace_back();
        for (const StoredRow& stored :
             ReadRows(*(CountsMatches(other) ? lists.Edit(entries[count]) : lists.View(entries[count])).tail))
          list->push_back({stored});
      }
      for (Partner& partner : *list) {
        if (interval_ && !InSpan(arrival.side, arrival.rows.times->Get<Micros>(row), partner.stored.time)) continue;
        if (partner.decoded == kNoRow) partner.decoded = decoder.Add(partner.stored.row);
        found.pairs.Add(row, partner.decoded);
        found.partners.push_back(&partner);
      }
    }
    found.rows.resize(count);
    found.decoded = decoder.Finish();
    arrival.next += count;
    return found;
  }

  void Settle(const Candidates& candidates, const std::vector<bool>& holds) {
    const Arrival& arrival = *arrival_;
    const std::size_t side = arrival.side;
    const bool semi = settings_.type() == Join::SEMI;
    Pairs output;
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
        if (!holds[pair]) continue;
        ++own_matches;
        Partner& partner = *candidates.partners[pair];
        if (CountsMatches(1 - side)) {
          const bool first_or_last = partner.stored.mark == (inserts ? 0 : 1);
          partner.stored.SetMark(partner.stored.mark + (inserts ? 1 : -1));
          // In an interval join, a row without a match is given only once none can come.
          if (first_or_last && (semi || !interval_)) emit(semi ? row : kNoRow, partner.decoded, inserts == semi);
        }
        if (!GivesOnlyLeft(settings_.type())) emit(row, partner.decoded, inserts);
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

  // `matches` is empty for a lookup.
  void Keep(std::size_t side, const Batch& batch, const Keys& keys, const Selection& rows,
            const std::vector<std::int64_t>& matches) {
    StateTable& lists = table(side);
    const Column encoded = codec(side).Encode(rows.size() == batch.rows ? batch : batch.Take(rows));
    const std::vector<StateTable::Entry> entries = lists.FindOrAdd(keys, rows);
    const Micros now = settings_.time_to_live_micros() > 0 ? ReadWallClock() : 0;
    for (std::size_t i = 0; i < rows.size(); ++i) {
      if ((!lookup_ || side != 0) && !pairs_.HasKey(side, batch, rows[i])) continue;
      const Slot list = lists.Edit(entries[i]);
      if (IsRetraction(batch.KindAt(rows[i]))) {
        RemoveRow(*list.tail, encoded.GetString(i));
        continue;
      }
      const Micros time = batch.times ? batch.times->Get<Micros>(rows[i]) : now;
      AppendRow(*list.tail, {time, lookup_ ? batch.WatermarkAt(rows[i]) : matches[i], "", encoded.GetString(i)});
      if (interval_ || now != 0) RemindBy(ExpiryOf(side, time), keys[rows[i]], list);
    }
    for (const StateTable::Entry entry : entries) {
      if (lists.View(entry).tail->empty()) lists.Erase(entry);
    }
  }

  Micros ExpiryOf(std::size_t side, Micros time) const {
    if (!interval_) return time + settings_.time_to_live_micros();
    return time + (side == 0 ? settings_.most_micros() : -settings_.least_micros()) + 1;
  }

  void Fire(const Keys& keys) override {
    for (const std::size_t side : {0, 1}) {
      StateTable& lists = table(side);
      const std::vector<StateTable::Entry> entries = lists.Find(keys, RowRange(0, keys.size()));
      RowDecoder decoder(codec(side));
      Column times(TypeKind::kTimestamp);
      Pairs unmatched;
      for (std::size_t i = 0; i < keys.size(); ++i) {
        if (!TimerIsDue(lists, entries[i])) continue;
        const Slot list = lists.Edit(entries[i]);
        const std::string rows = std::exchange(*list.tail, {});
        Micros next = kEndOfTime;
        for (const StoredRow& row : ReadRows(rows)) {
          if (const Micros expiry = ExpiryOf(side, row.time); expiry > Clock()) {
            AppendRow(*list.tail, row);
            next = std::min(next, expiry);
          } else if (interval_ && row.mark == 0 && KeepsUnmatched(settings_.type(), side)) {
            unmatched.Add(decoder.Add(row.row), kNoRow);
            times.Append(row.time);
          }
        }
        list.tail->empty() ? lists.Erase(entries[i]) : RemindBy(next, keys[i], list);
      }
      Batch own = decoder.Finish();
      own.times = Share(std::move(times));
      EmitResults(pairs_.Build(side, own, RowDecoder(codec(1 - side)).Finish(), unmatched));
    }
  }

  const Join settings_;
  const bool interval_ = settings_.mode() == Join::INTERVAL;
  const bool lookup_ = settings_.mode() == Join::LOOKUP;
  PairBuilder pairs_{context(), settings_};
  std::optional<Arrival> arrival_;
  bool right_ended_ = false;
  std::optional<StateTable::Cursor> waiting_;
};

}  // namespace

NodeKind JoinKind() { return {.name = "join", .make = Make<HashJoin>, .make_state_reader = MakeRowsReader}; }

}  // namespace weir

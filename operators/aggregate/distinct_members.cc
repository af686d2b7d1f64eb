#include "operators/aggregate/distinct_members.h"

#include <algorithm>
#include <map>

namespace weir {
namespace {

// Up to about here, values cost less in the bag.
constexpr std::size_t kSmallBagBytes = 1 << 10;

bool IsDistinctCount(const proto::AggregateCall& call) {
  return call.distinct() && call.function() == "count" && !call.has_user();
}

}  // namespace

bool DistinctMembers::AreKeptFor(const proto::Aggregates& settings) {
  return std::any_of(settings.calls().begin(), settings.calls().end(), IsDistinctCount);
}

DistinctMembers::DistinctMembers(const proto::Aggregates& settings, Aggregation& aggregation, StateStore& state,
                                 std::uint8_t family)
    : aggregation_(aggregation),
      retracts_(settings.retracts()),
      layout_(PlaceCounts(settings)),
      family_(state.Family(family, layout_)) {}

ValueLayout DistinctMembers::PlaceCounts(const proto::Aggregates& settings) {
  std::map<std::string, Place> next_by_argument;
  std::size_t most_counts = 0;
  for (const proto::AggregateCall& call : settings.calls()) {
    Place& place = places_.emplace_back();
    if (!IsDistinctCount(call)) continue;
    const Place first{true, static_cast<std::uint8_t>(next_by_argument.size())};
    Place& next = next_by_argument.try_emplace(IdentityOf(call.argument()), first).first->second;
    place = next;
    most_counts = std::max<std::size_t>(most_counts, next.count++ + 1);
  }
  return {most_counts * (retracts_ ? sizeof(std::int64_t) : 1)};
}

void DistinctMembers::TakeFromGrown(const Keys& keys, Rows rows, Slots slots) {
  for (std::size_t i = 0; i < rows.size(); ++i) {
    if (Aggregation::HasGrown(slots[i], kSmallBagBytes)) TakeFrom(keys[rows[i]], keys.hashes[rows[i]], slots[i]);
  }
  Count();
}

void DistinctMembers::Settle(const Keys& keys, Rows rows, StateTable& groups,
                             std::span<const StateTable::Entry> entries) {
  for (std::size_t i = 0; i < rows.size(); ++i) {
    if (NeedsSettling(*groups.View(entries[i]).tail))
      TakeFrom(keys[rows[i]], keys.hashes[rows[i]], groups.Edit(entries[i]));
  }
  Count();
}

// Beside a tally, a value may have been counted already.
bool DistinctMembers::NeedsSettling(std::string_view bag) const {
  bool has_tally = false;
  bool has_value = false;
  for (ByteReader in(bag); !in.empty() && (!has_tally || !has_value);) {
    if (const BagItem item = TakeBagItem(in); places_[item.tag].is_distinct)
      (item.bytes.empty() ? has_tally : has_value) = true;
  }
  return has_value && (has_tally || bag.size() > kSmallBagBytes);
}

void DistinctMembers::TakeFrom(std::string_view key, std::uint64_t hash, const Slot& slot) {
  std::string rest;
  Buffer member;
  member.Append(key);
  for (ByteReader in(*slot.tail); !in.empty();) {
    const BagItem item = TakeBagItem(in);
    if (!places_[item.tag].is_distinct || item.bytes.empty()) {
      AddToBag(rest, item);
      continue;
    }
    member.Truncate(key.size());
    Store(member.Extend(1), places_[item.tag].argument);
    member.Append(item.bytes);
    member_keys_.AppendFromBuffer(member.view());
    members_.push_back({item.tag, item.count});
  }
  *slot.tail = std::move(rest);
  aggregation_.Compact(slot);
  groups_.push_back({hash, slot, members_.size()});
  if (members_.size() >= 4 * kBatchRows) Count();
}

void DistinctMembers::Count() {
  if (groups_.empty()) return;
  Keys keys = Keys::OfEncoded(Share(std::exchange(member_keys_, Column(TypeKind::kBytes))));
  std::size_t next = 0;
  for (const Group& group : groups_) {
    for (; next < group.members_end; ++next) keys.PlaceWith(next, group.hash);
  }
  StateTable& table = *family_[0];
  const std::vector<StateTable::Entry> entries = table.FindOrAdd(keys, RowRange(0, keys.size()));
  std::vector<std::int64_t> gained(places_.size());
  next = 0;
  for (const Group& group : groups_) {
    for (; next < group.members_end; ++next) {
      const auto [tag, count] = members_[next];
      const std::size_t place = places_[tag].count;
      if (retracts_) {
        char* counted = table.Edit(entries[next]).fixed + place * sizeof count;
        const auto before = Load<std::int64_t>(counted);
        Store(counted, before + count);
        gained[tag] += (before + count != 0 ? 1 : 0) - (before != 0 ? 1 : 0);
      } else if (table.View(entries[next]).fixed[place] == 0) {
        table.Edit(entries[next]).fixed[place] = 1;
        ++gained[tag];
      }
    }
    for (std::size_t tag = 0; tag < gained.size(); ++tag) {
      if (gained[tag] != 0)
        AddToBag(*group.slot.tail, {static_cast<std::uint8_t>(tag), "", std::exchange(gained[tag], 0)});
    }
  }
  for (std::size_t i = 0; retracts_ && i < entries.size(); ++i) {
    const char* counts = table.View(entries[i]).fixed;
    if (std::all_of(counts, counts + layout_.fixed_bytes, [](char byte) { return byte == 0; })) table.Erase(entries[i]);
  }
  groups_.clear();
  members_.clear();
}

}  // namespace weir

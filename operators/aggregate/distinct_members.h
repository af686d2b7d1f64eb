#pragma once

#include "operators/aggregate/aggregation.h"
#include "runtime/state/state_store.h"

namespace weir {

/// Takes the values of a group's COUNT(DISTINCT) out of its bag once they are many, and keeps each as an entry of its
/// own. The bag gets a tally in their place. A result and a checkpoint then cost only as much as has changed.
///
/// An entry's key is the group's key, a byte that numbers the argument, and the value. For each count over that
/// argument it has a byte that says whether the value has come, or with retractions 8 bytes that say how often.
class DistinctMembers {
 public:
  static bool AreKeptFor(const proto::Aggregates& settings);

  /// The aggregation must leave compacting to this.
  DistinctMembers(const proto::Aggregates& settings, Aggregation& aggregation, StateStore& state, std::uint8_t family);

  /// After `rows` of `keys` were added to `slots`.
  void TakeFromGrown(const Keys& keys, Rows rows, Slots slots);

  /// Before the results of those groups are read.
  void Settle(const Keys& keys, Rows rows, StateTable& groups, std::span<const StateTable::Entry> entries);

 private:
  struct Place {
    bool is_distinct = false;
    std::uint8_t argument = 0;
    std::uint8_t count = 0;
  };

  struct Group {
    std::uint64_t hash;
    Slot slot;
    std::size_t members_end;
  };

  struct Member {
    std::uint8_t tag;
    std::int64_t count;
  };

  ValueLayout PlaceCounts(const proto::Aggregates& settings);
  bool NeedsSettling(std::string_view bag) const;
  void TakeFrom(std::string_view key, std::uint64_t hash, const Slot& slot);
  void Count();

  Aggregation& aggregation_;
  const bool retracts_;
  std::vector<Place> places_;  // By tag.
  const ValueLayout layout_;
  TableFamily& family_;

  // What has been taken, and is not yet counted.
  std::vector<Group> groups_;
  std::vector<Member> members_;
  Column member_keys_{TypeKind::kBytes};
};

}  // namespace weir

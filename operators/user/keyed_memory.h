#pragma once

#include "operators/rows/stored_rows.h"
#include "operators/state_reader.h"
#include "runtime/state/state_store.h"

namespace weir {

/// What the engine keeps for each key of a user's function: its state, which is the function's own bytes, when it
/// next wants to be called, and for an ordered one the rows that wait for the watermark. Not thread-safe.
///
/// Stored, a state is four times (for event time and then the clock, that of the queued timer and that which is
/// wanted), and then the bytes. The waiting rows are the time of their timer, and a list whose marks are their slots.
/// Each time has all bits but the highest flipped, so that 0 is none.
class KeyedMemory {
 public:
  static constexpr Micros kNever = INT64_MAX;

  /// How far event time and the clock have come.
  struct Clocks {
    Micros event = kBeginningOfTime;
    Micros wall = kBeginningOfTime;
  };

  /// What a function has left for each of some keys.
  struct Update {
    Column states{TypeKind::kBytes};
    std::vector<Micros> event_wakes;
    std::vector<Micros> wall_wakes;
  };

  /// Different keys that are to be called, and their rows whose time has come, each key's in order.
  struct Due {
    Keys keys;
    std::vector<std::pair<std::int32_t, StoredRow>> rows;
    std::deque<std::string> lists;
  };

  explicit KeyedMemory(StateStore& store);

  /// These take different keys.
  Column StatesOf(const Keys& keys);
  void Apply(const Keys& keys, const Update& update);

  void Hold(const Keys& keys, const Column& encoded_rows, const Column& times, std::int64_t slot);

  Micros EarliestEventTimer() const { return store_.timers().Earliest(); }
  bool AnyDue(Clocks clocks) const;
  bool CanTake(Clocks clocks) const;
  /// About a batch of keys, or none if their timers were outdated. Requires CanTake.
  Due TakeDue(Clocks clocks);

 private:
  StateTable& states() { return *states_[0]; }
  void TakeRows(StateTable::Entry entry, std::string_view key, Micros before, Due& due, std::int32_t number);

  StateStore& store_;
  TableFamily& states_;
  TableFamily& waiting_;
};

/// The different ones among some keys, and for each of those keys which it is.
std::pair<Keys, std::vector<std::int32_t>> DifferentKeys(const Keys& keys);

std::unique_ptr<StateReader> MakeKeyedMemoryReader(const PlanView& plan, std::uint32_t node);

}  // namespace weir

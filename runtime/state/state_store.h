#pragma once

#include <map>
#include <memory>

#include "runtime/exec/work_queue.h"
#include "runtime/state/memory_budget.h"
#include "runtime/state/state_table.h"
#include "runtime/state/timer_queue.h"

namespace weir {

class StateStore;

/// Tables of one layout, each under a number, such as the time of its slice.
class TableFamily {
 public:
  using Tables = std::map<std::int64_t, std::shared_ptr<StateTable>>;

  TableFamily(StateStore& owner, std::uint8_t id, ValueLayout layout) : owner_(owner), id_(id), layout_(layout) {}

  /// Makes the table if it is not there.
  const std::shared_ptr<StateTable>& operator[](std::int64_t number);
  const Tables& tables() const { return tables_; }
  bool Has(std::int64_t number) const { return tables_.contains(number); }

  /// Frees a table with all its entries, if it is there.
  void Drop(std::int64_t number);

 private:
  StateStore& owner_;
  std::uint8_t id_;
  ValueLayout layout_;
  Tables tables_;
};

/// The keyed state of one task: tables and timers in memory, in front of a KeyValueStore. All writes to the store go
/// through one queue, off the task's thread. Not thread-safe.
class StateStore {
 public:
  /// `wake` is called when Spilling or TimerQueue::CanTake may have changed.
  StateStore(const Scope& scope, Action wake, std::shared_ptr<KeyValueStore> store,
             std::shared_ptr<MemoryBudget> budget, KeyGroupRange groups);
  ~StateStore();

  /// An operator declares its families when it is made. Their ids are stored, so they can never change.
  TableFamily& Family(std::uint8_t id, ValueLayout layout);
  TimerQueue& timers() { return timers_; }
  /// For an operator whose timers go by two clocks.
  TimerQueue& second_timers() { return second_timers_; }

  // The rest is for the task, which calls it only between its operators' calls.

  void Restore(std::vector<proto::StoreSnapshot> snapshots, Action done);

  /// Freezes the state as it is now. The task goes on while it is written and uploaded.
  void Snapshot(std::function<void(proto::StoreSnapshot)> done);

  /// As the worker's budget runs low, writes the tables to the store and frees what is written. If it is spent all
  /// the same, no operator may run while Spilling.
  void SpillIfNeeded();
  bool Spilling() const { return spilling_; }
  bool IsShortOfMemory() const;
  std::int64_t cached_bytes() const { return last_bytes_; }

 private:
  friend class TableFamily;

  void Enqueue(std::function<void(KeyValueStore&)> job, Action done = nullptr);
  bool Flush();
  bool Evict(std::int64_t bytes, const std::vector<StateTable*>& tables);
  void ForEachTable(const std::function<void(StateTable&)>& visit);

  const Scope& scope_;
  std::shared_ptr<KeyValueStore> store_;
  MemoryBudget::Account account_;
  KeyGroupRange groups_;
  WorkQueue queue_;
  std::map<std::uint8_t, TableFamily> families_;
  TimerQueue timers_;
  TimerQueue second_timers_;
  std::uint64_t flushes_ = 0;
  std::uint64_t flushes_written_ = 0;
  std::int64_t last_bytes_ = 0;
  std::int64_t grown_since_flush_ = 0;
  std::size_t next_to_evict_ = 0;
  bool may_evict_ = true;
  bool spilling_ = false;
  std::size_t checks_to_skip_ = 0;
};

}  // namespace weir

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

  // The rest is for the task, which calls it only between its operators' calls.

  void Restore(std::vector<proto::StoreSnapshot> snapshots, Action done);

  /// Freezes the state as it is now. The task goes on while it is written and uploaded.
  void Snapshot(std::function<void(proto::StoreSnapshot)> done);

  /// If the worker's budget is spent, starts to move the tables to the store. No operator may run until that is done.
  void SpillIfNeeded();
  bool Spilling() const { return spilling_; }

 private:
  friend class TableFamily;

  void Enqueue(std::function<void(KeyValueStore&)> job, Action done = nullptr);
  void Flush(Action done);
  void ForEachTable(const std::function<void(StateTable&)>& visit);

  const Scope& scope_;
  std::shared_ptr<KeyValueStore> store_;
  MemoryBudget::Account account_;
  KeyGroupRange groups_;
  WorkQueue queue_;
  std::map<std::uint8_t, TableFamily> families_;
  TimerQueue timers_;
  int flushes_in_flight_ = 0;
  bool spilling_ = false;
  std::size_t checks_to_skip_ = 0;
};

}  // namespace weir

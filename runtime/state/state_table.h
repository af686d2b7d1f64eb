#pragma once

#include <bitset>
#include <memory>

#include "runtime/state/frozen_tables.h"
#include "runtime/state/key_filter.h"
#include "runtime/state/key_index.h"

namespace weir {

/// A hash table from encoded keys to values, which is a write-back cache of one table of a KeyValueStore.
/// Not thread-safe. Entries and slots are valid until the operator's call returns to its task, or they are erased.
class StateTable {
 public:
  using Entry = KeyIndex::Entry;
  static constexpr Entry kNoEntry = KeyIndex::kNoEntry;

  /// With no `store`, a plain table in memory.
  explicit StateTable(ValueLayout layout, KeyValueStore* store = nullptr, std::uint8_t family = 0,
                      std::int64_t number = 0)
      : layout_(layout), store_(store), family_(family), number_(number) {}

  /// The entry of each of `rows`. One that is not there is added, all zeros; Edit or Erase it.
  std::vector<Entry> FindOrAdd(const Keys& keys, Rows rows);

  /// The entry of each of `rows`, or kNoEntry.
  std::vector<Entry> Find(const Keys& keys, Rows rows);

  /// FindOrAdd, then Edit.
  std::vector<Slot> Upsert(const Keys& keys, Rows rows);

  /// The value, to change.
  Slot Edit(Entry entry) {
    PageState& state = pages_[entry / kPageEntries];
    if (state.frozen != 0) Thaw(state);
    state.dirty |= Bit(entry);
    if (layout_.has_tail && (state.unmeasured & Bit(entry)) == 0) LeaveUnmeasured(entry);
    return View(entry);
  }

  /// The value, only to read. Finding or editing any entry may move it, but not the bytes of its tail.
  Slot View(Entry entry) const { return pages_[entry / kPageEntries].page->At(entry % kPageEntries); }

  void Erase(Entry entry);

  /// Visits every entry, some at a time. While one is open, the table must not change and is not evicted.
  class Cursor {
   public:
    explicit Cursor(std::shared_ptr<StateTable> table);
    Cursor(const Cursor&) = delete;
    Cursor& operator=(const Cursor&) = delete;
    ~Cursor() { --table_->cursors_; }

    /// Moves to the next entries, at most kBatchRows. False at the end.
    bool Next();

    const Keys& keys() const { return keys_; }
    /// Only to read.
    const std::vector<Slot>& values() const { return values_; }

   private:
    void TakeStored();

    std::shared_ptr<StateTable> table_;
    std::size_t next_page_ = 0;
    std::uint32_t group_ = 0;
    std::string next_stored_key_;
    SlotArena loaded_;
    Keys keys_;
    std::vector<Slot> values_;
  };

  // The rest is for the StateStore.

  /// Adds what has changed since the last call. It costs no pass over the entries: `frozen` shares their pages, which
  /// are copied if they are edited before this `flush` is Written. Flushes are numbered upward from 1.
  void Freeze(std::uint64_t flush, FrozenTables& frozen);
  void Written(std::uint64_t flush);

  /// Returns a job that deletes all of the table from the store, or null.
  std::function<void(KeyValueStore&)> Deletion() const;

  /// Goes on through the pages, and frees those that the store has and that were not used since it last passed.
  /// Returns true once it has freed `bytes`, which it counts down, or false at the last page. Requires ByteSize.
  bool Evict(std::int64_t& bytes);

  /// Notes that the store has entries of the table in this group, which the cache lacks.
  void MarkStored(std::uint32_t group);

  /// The filter knows which keys were evicted, so that new ones cost no read. It is part of ByteSize.
  std::size_t FilterBytes() const { return evicted_keys_.ByteSize(); }
  void DropFilter();

  std::size_t ByteSize();
  bool HasCursor() const { return cursors_ > 0; }
  /// Entries in memory.
  std::size_t cached() const { return index_.size(); }

 private:
  static constexpr std::uint32_t kPageEntries = StatePage::kEntries;

  // An entry that is stored but not live is a deletion, which stays in the index until the store has it too.
  struct PageState {
    std::shared_ptr<StatePage> page;  // Null once it is evicted.
    PageMask indexed = 0;
    PageMask live = 0;
    PageMask dirty = 0;
    PageMask stored = 0;
    PageMask frozen = 0;
    PageMask unmeasured = 0;  // Those whose tails are left out of bytes_, as they may be changing.
    std::uint64_t last_flush = 0;
    bool used = false;
  };

  static PageMask Bit(Entry entry) { return PageMask{1} << (entry % kPageEntries); }
  const StatePage& PageOf(Entry entry) const { return *pages_[entry / kPageEntries].page; }
  std::string_view KeyOf(Entry entry) const { return PageOf(entry).Key(entry % kPageEntries); }
  std::uint64_t HashOf(Entry entry) const { return PageOf(entry).HashOf(entry % kPageEntries); }
  bool IsLive(Entry entry) const { return (pages_[entry / kPageEntries].live & Bit(entry)) != 0; }

  Entry Lookup(std::string_view key, std::uint64_t hash) const;
  bool MayBeStored(std::uint64_t hash) const;
  void Prefetch(const Keys& keys, Rows rows) const;
  template <bool kAdds>
  std::vector<Entry> Resolve(const Keys& keys, Rows rows);
  void Fetch(std::span<const Entry> entries);
  Entry Add(std::string_view key, std::uint64_t hash);
  void Remove(Entry entry);
  void LeaveUnmeasured(Entry entry);
  void Thaw(PageState& state);
  void EvictPage(std::uint32_t number);
  static std::size_t MeasuredBytes(const PageState& state);

  ValueLayout layout_;
  KeyValueStore* store_;
  std::uint8_t family_;
  std::int64_t number_;

  KeyIndex index_;
  std::vector<PageState> pages_;
  std::vector<std::uint32_t> pages_with_room_;
  std::uint32_t next_to_evict_ = 0;

  std::bitset<kKeyGroups> groups_used_;        // Those that any entry has been in.
  std::bitset<kKeyGroups> groups_evicted_;     // Those of which the store may have more than the cache.
  std::bitset<kKeyGroups> groups_unfiltered_;  // Those among them of which evicted_keys_ does not know all.
  KeyFilter evicted_keys_;
  bool ever_stored_ = false;
  std::uint64_t written_ = 0;
  int cursors_ = 0;

  std::size_t bytes_ = 0;  // Of the pages.
  std::vector<Entry> unmeasured_;
};

}  // namespace weir

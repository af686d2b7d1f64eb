#pragma once

#include <array>
#include <bitset>
#include <memory>

#include "runtime/state/key_value_store.h"
#include "runtime/state/slot.h"

namespace weir {

/// A hash table from encoded keys to values, which is a write-back cache of one table of a KeyValueStore.
/// Not thread-safe. Entries and slots are valid until the operator's call returns to its task, or they are erased.
class StateTable {
 public:
  using Entry = std::uint32_t;
  static constexpr Entry kNoEntry = UINT32_MAX;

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
    if (state.frozen) Thaw(state);
    state.dirty |= Bit(entry);
    if (layout_.has_tail) NoteTailChange(entry);
    return View(entry);
  }

  /// The value, only to read. An Edit of any entry may move it.
  Slot View(Entry entry) const { return pages_[entry / kPageEntries].page->At(entry % kPageEntries, layout_); }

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
    void TakeStored(Column& keys);

    std::shared_ptr<StateTable> table_;
    Entry next_entry_ = 0;
    std::uint32_t group_ = 0;
    std::string next_stored_key_;
    SlotArena loaded_;
    Keys keys_;
    std::vector<Slot> values_;
  };

  // The rest is for the StateStore.

  /// Returns a job that writes what has changed since the last call, or null. It costs no pass over the entries:
  /// the job shares their pages, which are copied if they are edited before `pages_held` is let go.
  std::function<void(KeyValueStore&)> Freeze(std::vector<std::shared_ptr<const void>>& pages_held);

  /// Returns a job that deletes all of the table from the store, or null.
  std::function<void(KeyValueStore&)> Deletion() const;

  /// These require that all frozen changes have been written. Evict also requires that there are no others.
  void ForgetDeleted();
  void Evict();

  /// Notes that the store has entries of the table in this group, which the cache lacks.
  void MarkStored(std::uint32_t group);

  std::size_t ByteSize();
  bool HasCursor() const { return cursors_ > 0; }
  /// Entries in memory.
  std::size_t cached() const { return indexed_; }

 private:
  static constexpr std::size_t kPageEntries = 64;
  using Mask = std::uint64_t;

  struct Page {
    std::array<std::string, kPageEntries> keys;
    std::vector<char> fixed;
    std::vector<std::string> tails;

    Slot At(std::size_t index, const ValueLayout& layout) {
      return {fixed.data() + index * layout.fixed_bytes, layout.has_tail ? &tails[index] : nullptr};
    }
  };

  // An entry that is stored but not live is a deletion, which stays in the index until the store has it too.
  struct PageState {
    std::shared_ptr<Page> page;
    Mask live = 0;
    Mask dirty = 0;
    Mask stored = 0;
    bool frozen = false;
    bool tails_changed = false;
    std::size_t tail_bytes = 0;
  };

  // The low half of a key's hash also gives its place in the index.
  struct Bucket {
    std::uint32_t hash = 0;
    Entry entry = kNoEntry;
  };

  static Mask Bit(Entry entry) { return Mask{1} << (entry % kPageEntries); }
  const std::string& KeyOf(Entry entry) const { return pages_[entry / kPageEntries].page->keys[entry % kPageEntries]; }
  bool IsLive(Entry entry) const { return (pages_[entry / kPageEntries].live & Bit(entry)) != 0; }

  Entry Lookup(std::string_view key, std::uint64_t hash) const;
  Entry Add(std::string_view key, std::uint64_t hash);
  void Remove(Entry entry);
  void Place(Bucket bucket);
  void Fetch(const Keys& keys, Rows rows);
  void NoteTailChange(Entry entry);
  static void Thaw(PageState& state);

  ValueLayout layout_;
  KeyValueStore* store_;
  std::uint8_t family_;
  std::int64_t number_;

  std::vector<Bucket> index_;
  std::size_t indexed_ = 0;
  std::vector<PageState> pages_;
  Entry entry_count_ = 0;
  std::vector<Entry> free_entries_;

  std::bitset<kKeyGroups> groups_used_;     // Those that any entry has been in.
  std::bitset<kKeyGroups> groups_evicted_;  // Those where a miss must ask the store.
  bool ever_stored_ = false;
  int cursors_ = 0;

  std::size_t long_key_bytes_ = 0;
  std::size_t tail_bytes_ = 0;
  std::vector<std::uint32_t> pages_with_changed_tails_;
};

}  // namespace weir

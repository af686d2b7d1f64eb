#include "runtime/state/state_table.h"

#include <algorithm>
#include <bit>

#include "runtime/base/hash.h"

namespace weir {
namespace {

constexpr std::size_t kWriteBatchBytes = 1 << 20;
constexpr std::size_t kCursorBytes = 8 << 20;
constexpr std::size_t kAllocationOverhead = 16;
constexpr std::size_t kPrefetchRows = 8;

std::size_t HeapBytes(std::size_t capacity) {
  return capacity > std::string().capacity() ? capacity + kAllocationOverhead : 0;
}

template <typename Visitor>
void ForEachBit(std::uint64_t mask, Visitor visit) {
  for (; mask != 0; mask &= mask - 1) visit(static_cast<std::uint32_t>(std::countr_zero(mask)));
}

void WriteIfFull(KeyValueStore& store, WriteSet& writes) {
  if (writes.bytes() < kWriteBatchBytes) return;
  store.Write(writes);
  writes = {};
}

}  // namespace

inline StateTable::Entry StateTable::Lookup(std::string_view key, std::uint64_t hash) const {
  if (index_.empty()) return kNoEntry;
  const std::size_t mask = index_.size() - 1;
  const auto low = static_cast<std::uint32_t>(hash);
  for (std::size_t at = low & mask;; at = (at + 1) & mask) {
    const Bucket bucket = index_[at];
    if (bucket.entry == kNoEntry || (bucket.hash == low && KeyOf(bucket.entry) == key)) return bucket.entry;
  }
}

std::vector<StateTable::Entry> StateTable::FindOrAdd(const Keys& keys, Rows rows) {
  Fetch(keys, rows);
  std::vector<Entry> entries(rows.size());
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const std::uint32_t row = rows[i];
    // A large index is not in the processor's cache.
    if (i + kPrefetchRows < rows.size() && !index_.empty())
      __builtin_prefetch(&index_[keys.hashes[rows[i + kPrefetchRows]] & (index_.size() - 1)]);
    Entry entry = Lookup(keys[row], keys.hashes[row]);
    if (entry == kNoEntry) entry = Add(keys[row], keys.hashes[row]);
    pages_[entry / kPageEntries].live |= Bit(entry);
    entries[i] = entry;
  }
  return entries;
}

std::vector<StateTable::Entry> StateTable::Find(const Keys& keys, Rows rows) {
  Fetch(keys, rows);
  std::vector<Entry> entries(rows.size());
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const Entry entry = Lookup(keys[rows[i]], keys.hashes[rows[i]]);
    entries[i] = entry != kNoEntry && IsLive(entry) ? entry : kNoEntry;
  }
  return entries;
}

std::vector<Slot> StateTable::Upsert(const Keys& keys, Rows rows) {
  const std::vector<Entry> entries = FindOrAdd(keys, rows);
  std::vector<Slot> slots(entries.size());
  for (std::size_t i = 0; i < entries.size(); ++i) slots[i] = Edit(entries[i]);
  return slots;
}

void StateTable::Erase(Entry entry) {
  if (!IsLive(entry)) return;
  const Slot value = Edit(entry);
  std::fill_n(value.fixed, layout_.fixed_bytes, 0);
  if (layout_.has_tail) std::string().swap(*value.tail);
  PageState& state = pages_[entry / kPageEntries];
  state.live &= ~Bit(entry);
  if ((state.stored & Bit(entry)) == 0) Remove(entry);
}

StateTable::Entry StateTable::Add(std::string_view key, std::uint64_t hash) {
  if (++indexed_ * 2 > index_.size()) {
    const std::vector<Bucket> old =
        std::exchange(index_, std::vector<Bucket>(std::max<std::size_t>(index_.size() * 2, 16)));
    for (const Bucket& bucket : old) {
      if (bucket.entry != kNoEntry) Place(bucket);
    }
  }
  Entry entry = entry_count_;
  if (!free_entries_.empty()) {
    entry = free_entries_.back();
    free_entries_.pop_back();
  } else if (entry_count_++ % kPageEntries == 0) {
    Page& page = *(pages_.emplace_back().page = std::make_shared<Page>());
    page.fixed.resize(kPageEntries * layout_.fixed_bytes);
    if (layout_.has_tail) page.tails.resize(kPageEntries);
  }
  PageState& state = pages_[entry / kPageEntries];
  if (state.frozen) Thaw(state);
  state.page->keys[entry % kPageEntries] = std::string(key);
  long_key_bytes_ += HeapBytes(key.size());
  groups_used_[KeyGroupOf(hash)] = true;
  Place({static_cast<std::uint32_t>(hash), entry});
  return entry;
}

void StateTable::Place(Bucket bucket) {
  const std::size_t mask = index_.size() - 1;
  std::size_t at = bucket.hash & mask;
  while (index_[at].entry != kNoEntry) at = (at + 1) & mask;
  index_[at] = bucket;
}

// Later buckets move back into the hole, so that the index needs no tombstones of its own.
void StateTable::Remove(Entry entry) {
  const std::size_t mask = index_.size() - 1;
  std::size_t hole = static_cast<std::uint32_t>(Hash(KeyOf(entry))) & mask;
  while (index_[hole].entry != entry) hole = (hole + 1) & mask;
  for (std::size_t at = (hole + 1) & mask; index_[at].entry != kNoEntry; at = (at + 1) & mask) {
    if (((at - index_[at].hash) & mask) >= ((at - hole) & mask)) index_[std::exchange(hole, at)] = index_[at];
  }
  index_[hole] = {};
  --indexed_;
  PageState& state = pages_[entry / kPageEntries];
  state.dirty &= ~Bit(entry);
  state.stored &= ~Bit(entry);
  long_key_bytes_ -= HeapBytes(KeyOf(entry).size());
  free_entries_.push_back(entry);
}

void StateTable::Fetch(const Keys& keys, Rows rows) {
  if (groups_evicted_.none()) return;
  Selection missing;
  std::vector<std::string> stored_keys;
  for (const std::uint32_t row : rows) {
    const std::uint32_t group = KeyGroupOf(keys.hashes[row]);
    if (!groups_evicted_[group] || Lookup(keys[row], keys.hashes[row]) != kNoEntry) continue;
    missing.push_back(row);
    stored_keys.push_back(KeyPrefix{group, family_, number_}.Encode().append(keys[row]));
  }
  if (missing.empty()) return;
  store_->Get(stored_keys, [&](std::size_t i, std::string_view stored) {
    const std::uint32_t row = missing[i];
    if (Lookup(keys[row], keys.hashes[row]) != kNoEntry) return;
    const Entry entry = Add(keys[row], keys.hashes[row]);
    const Slot value = Edit(entry);
    stored.copy(value.fixed, layout_.fixed_bytes);
    if (layout_.has_tail) *value.tail = stored.substr(layout_.fixed_bytes);
    PageState& state = pages_[entry / kPageEntries];
    state.live |= Bit(entry);
    state.stored |= Bit(entry);
    state.dirty &= ~Bit(entry);
  });
}

void StateTable::NoteTailChange(Entry entry) {
  if (!std::exchange(pages_[entry / kPageEntries].tails_changed, true))
    pages_with_changed_tails_.push_back(entry / kPageEntries);
}

// The count falls to one only after the task has heard that the write is done, so no other thread still reads.
void StateTable::Thaw(PageState& state) {
  if (state.page.use_count() > 1) state.page = std::make_shared<Page>(*state.page);
  state.frozen = false;
}

std::function<void(KeyValueStore&)> StateTable::Freeze(std::vector<std::shared_ptr<const void>>& pages_held) {
  std::vector<PageState> changed;
  for (PageState& state : pages_) {
    if (state.dirty == 0) continue;
    changed.push_back(state);
    pages_held.push_back(state.page);
    state.stored |= std::exchange(state.dirty, 0);
    state.frozen = true;
  }
  if (changed.empty()) return nullptr;
  ever_stored_ = true;
  return [changed = std::move(changed), layout = layout_, family = family_, number = number_](KeyValueStore& store) {
    WriteSet writes;
    for (const PageState& state : changed) {
      ForEachBit(state.dirty, [&](std::uint32_t index) {
        const std::string& key = state.page->keys[index];
        const std::string prefix = KeyPrefix{KeyGroupOf(Hash(key)), family, number}.Encode();
        if ((state.live & Bit(index)) == 0) return writes.Delete(prefix, key);
        const Slot value = state.page->At(index, layout);
        writes.Put(prefix, key, {value.fixed, layout.fixed_bytes}, layout.has_tail ? *value.tail : std::string_view());
      });
      WriteIfFull(store, writes);
    }
    store.Write(writes);
  };
}

std::function<void(KeyValueStore&)> StateTable::Deletion() const {
  if (!ever_stored_) return nullptr;
  // Key by key: a range tombstone for each window and group would slow every read.
  return [groups = groups_used_, family = family_, number = number_](KeyValueStore& store) {
    WriteSet writes;
    for (std::uint32_t group = 0; group < kKeyGroups; ++group) {
      if (!groups[group]) continue;
      const KeyPrefix prefix{group, family, number};
      store.Scan(prefix.Encode(), prefix.End(), [&](std::string_view key, std::string_view) {
        writes.Delete({}, key);
        WriteIfFull(store, writes);
        return true;
      });
    }
    store.Write(writes);
  };
}

void StateTable::ForgetDeleted() {
  if (HasCursor()) return;
  for (std::size_t page = 0; page < pages_.size(); ++page) {
    const PageState& state = pages_[page];
    ForEachBit(state.stored & ~state.live & ~state.dirty,
               [&](std::uint32_t index) { Remove(page * kPageEntries + index); });
  }
}

void StateTable::Evict() {
  StateTable empty(layout_, store_, family_, number_);
  if (ever_stored_) empty.groups_evicted_ = empty.groups_used_ = groups_used_;
  empty.ever_stored_ = ever_stored_;
  *this = std::move(empty);
}

void StateTable::MarkStored(std::uint32_t group) { groups_used_[group] = groups_evicted_[group] = ever_stored_ = true; }

std::size_t StateTable::ByteSize() {
  for (const std::uint32_t page : pages_with_changed_tails_) {
    PageState& state = pages_[page];
    tail_bytes_ -= std::exchange(state.tail_bytes, 0);
    for (const std::string& tail : state.page->tails) state.tail_bytes += HeapBytes(tail.capacity());
    tail_bytes_ += state.tail_bytes;
    state.tails_changed = false;
  }
  pages_with_changed_tails_.clear();
  const std::size_t value_bytes = layout_.fixed_bytes + (layout_.has_tail ? sizeof(std::string) : 0);
  return index_.size() * sizeof(Bucket) +
         pages_.size() * (sizeof(PageState) + sizeof(Page) + kPageEntries * value_bytes) + long_key_bytes_ +
         tail_bytes_;
}

StateTable::Cursor::Cursor(std::shared_ptr<StateTable> table) : table_(std::move(table)), loaded_(table_->layout_) {
  ++table_->cursors_;
}

bool StateTable::Cursor::Next() {
  Column keys(TypeKind::kBytes);
  values_.clear();
  loaded_.Clear();
  for (; next_entry_ < table_->entry_count_ && values_.size() < kBatchRows; ++next_entry_) {
    if (!table_->IsLive(next_entry_)) continue;
    keys.Append(table_->KeyOf(next_entry_));
    values_.push_back(table_->View(next_entry_));
  }
  if (values_.empty() && table_->groups_evicted_.any()) TakeStored(keys);
  keys_ = Keys::OfEncoded(Share(std::move(keys)));
  return !values_.empty();
}

// What the cache has, live or deleted, is newer than what the store has.
void StateTable::Cursor::TakeStored(Column& keys) {
  std::size_t bytes = 0;
  for (; group_ < kKeyGroups; ++group_) {
    if (!table_->groups_evicted_[group_]) continue;
    const KeyPrefix prefix{group_, table_->family_, table_->number_};
    const std::string begin = prefix.Encode() + std::exchange(next_stored_key_, {});
    bool full = false;
    table_->store_->Scan(begin, prefix.End(), [&](std::string_view key, std::string_view value) {
      key.remove_prefix(KeyPrefix::kSize);
      full = values_.size() == kBatchRows || bytes > kCursorBytes;
      if (full) {
        next_stored_key_ = key;
      } else if (table_->Lookup(key, Hash(key)) == kNoEntry) {
        keys.Append(key);
        values_.push_back(loaded_.Add(value));
        bytes += key.size() + value.size();
      }
      return !full;
    });
    if (full) return;
  }
}

}  // namespace weir

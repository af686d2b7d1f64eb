#include "runtime/state/state_table.h"

#include <algorithm>

#include "runtime/base/hash.h"

namespace weir {
namespace {

constexpr std::size_t kCursorBytes = 8 << 20;
constexpr std::size_t kPrefetchRows = 64;
// A smaller table is in the processor's cache.
constexpr std::size_t kPrefetchedEntries = 16 << 10;
constexpr PageMask kAllEntries = ~PageMask{0};

}  // namespace

inline StateTable::Entry StateTable::Lookup(std::string_view key, std::uint64_t hash) const {
  return index_.Find(hash, [&](Entry entry) { return SameBytes(KeyOf(entry), key); });
}

inline bool StateTable::MayBeStored(std::uint64_t hash) const {
  return groups_evicted_[KeyGroupOf(hash)] && (groups_unfiltered_[KeyGroupOf(hash)] || evicted_keys_.MayHave(hash));
}

// A lookup goes through four places in memory, each known only from the one before. So all rows take each step
// together.
[[gnu::always_inline]] inline void StateTable::Prefetch(const Keys& keys, Rows rows) const {
  for (const std::uint32_t row : rows) {
    index_.Prefetch(keys.hashes[row]);
    evicted_keys_.Prefetch(keys.hashes[row]);
  }
  std::array<Entry, kPrefetchRows> found;
  std::size_t count = 0;
  for (const std::uint32_t row : rows) {
    found[count] = index_.Find(keys.hashes[row], [](Entry) { return true; });
    if (found[count] != kNoEntry) __builtin_prefetch(&pages_[found[count++] / kPageEntries]);
  }
  for (std::size_t i = 0; i < count; ++i) PageOf(found[i]).PrefetchPlaces(found[i] % kPageEntries);
  for (std::size_t i = 0; i < count; ++i) PageOf(found[i]).PrefetchEntry(found[i] % kPageEntries);
}

// A key that has to be fetched is added first, so that it is asked for only once.
template <bool kAdds>
std::vector<StateTable::Entry> StateTable::Resolve(const Keys& keys, Rows rows) {
  std::vector<Entry> entries(rows.size());
  std::vector<Entry> to_fetch;
  const bool prefetches = cached() >= kPrefetchedEntries;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    if (prefetches && i % kPrefetchRows == 0) Prefetch(keys, rows.subspan(i, std::min(kPrefetchRows, rows.size() - i)));
    const std::uint64_t hash = keys.hashes[rows[i]];
    Entry entry = Lookup(keys[rows[i]], hash);
    if (entry == kNoEntry) {
      const bool fetches = MayBeStored(hash);
      if (kAdds || fetches) entry = Add(keys[rows[i]], hash);
      if (fetches) to_fetch.push_back(entry);
    }
    entries[i] = entry;
    if (!kAdds && entry == kNoEntry) continue;
    pages_[entry / kPageEntries].used = true;
    if (kAdds) pages_[entry / kPageEntries].live |= Bit(entry);
  }
  if (!to_fetch.empty()) Fetch(to_fetch);
  if (kAdds) return entries;
  for (Entry& entry : entries) entry = entry != kNoEntry && IsLive(entry) ? entry : kNoEntry;
  for (const Entry entry : to_fetch) {
    if (!IsLive(entry)) Remove(entry);
  }
  return entries;
}

std::vector<StateTable::Entry> StateTable::FindOrAdd(const Keys& keys, Rows rows) { return Resolve<true>(keys, rows); }
std::vector<StateTable::Entry> StateTable::Find(const Keys& keys, Rows rows) { return Resolve<false>(keys, rows); }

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

void StateTable::Fetch(std::span<const Entry> entries) {
  std::vector<std::string> stored_keys;
  stored_keys.reserve(entries.size());
  for (const Entry entry : entries)
    stored_keys.push_back(KeyPrefix{KeyGroupOf(HashOf(entry)), family_, number_}.Encode().append(KeyOf(entry)));
  store_->Get(stored_keys, [&](std::size_t i, std::string_view stored) {
    const Entry entry = entries[i];
    const Slot value = Edit(entry);
    stored.copy(value.fixed, layout_.fixed_bytes);
    if (layout_.has_tail) *value.tail = stored.substr(layout_.fixed_bytes);
    PageState& state = pages_[entry / kPageEntries];
    state.live |= Bit(entry);
    state.stored |= Bit(entry);
    state.dirty &= ~Bit(entry);
  });
}

StateTable::Entry StateTable::Add(std::string_view key, std::uint64_t hash) {
  if (pages_with_room_.empty()) {
    pages_with_room_.push_back(pages_.size());
    pages_.emplace_back();
  }
  PageState& state = pages_[pages_with_room_.back()];
  const Entry entry = pages_with_room_.back() * kPageEntries + std::countr_one(state.indexed);
  if (state.frozen != 0) Thaw(state);
  state.page ? void(bytes_ -= state.page->ByteSize()) : void(state.page = std::make_shared<StatePage>(layout_));
  state.page->SetKey(entry % kPageEntries, key, hash, state.indexed);
  bytes_ += state.page->ByteSize();
  state.indexed |= Bit(entry);
  if (state.indexed == kAllEntries) pages_with_room_.pop_back();
  groups_used_[KeyGroupOf(hash)] = true;
  index_.Add(hash, entry);
  return entry;
}

void StateTable::Remove(Entry entry) {
  index_.Remove(HashOf(entry), entry);
  PageState& state = pages_[entry / kPageEntries];
  if (state.indexed == kAllEntries) pages_with_room_.push_back(entry / kPageEntries);
  state.indexed &= ~Bit(entry);
  state.dirty &= ~Bit(entry);
  state.stored &= ~Bit(entry);
}

void StateTable::LeaveUnmeasured(Entry entry) {
  pages_[entry / kPageEntries].unmeasured |= Bit(entry);
  bytes_ -= PageOf(entry).TailBytes(entry % kPageEntries);
  unmeasured_.push_back(entry);
}

std::size_t StateTable::MeasuredBytes(const PageState& state) {
  std::size_t bytes = state.page->ByteSize();
  ForEachBit(~state.unmeasured, [&](std::uint32_t index) { bytes += state.page->TailBytes(index); });
  return bytes;
}

std::size_t StateTable::ByteSize() {
  for (const Entry entry : unmeasured_) {
    bytes_ += PageOf(entry).TailBytes(entry % kPageEntries);
    pages_[entry / kPageEntries].unmeasured = 0;
  }
  unmeasured_.clear();
  return sizeof(StateTable) + bytes_ + pages_.capacity() * sizeof(PageState) + index_.ByteSize() + FilterBytes();
}

void StateTable::Thaw(PageState& state) {
  if (state.last_flush > written_) {
    bytes_ -= MeasuredBytes(state);
    state.page = std::make_shared<StatePage>(state.page->Succeed(state.frozen));
    bytes_ += MeasuredBytes(state);
  }
  state.frozen = 0;
}

void StateTable::Freeze(std::uint64_t flush, FrozenTables& frozen) {
  frozen.StartTable(family_, number_, layout_);
  for (PageState& state : pages_) {
    if (state.dirty == 0) continue;
    frozen.AddPage(state.page, state.dirty, state.live);
    state.frozen = std::exchange(state.dirty, 0);
    state.stored |= state.frozen;
    state.last_flush = flush;
    ever_stored_ = true;
  }
}

void StateTable::Written(std::uint64_t flush) {
  written_ = flush;
  if (HasCursor()) return;
  for (std::uint32_t page = 0; page < pages_.size(); ++page) {
    const PageState& state = pages_[page];
    if (state.last_flush > written_) continue;
    ForEachBit(state.stored & ~state.live & ~state.dirty,
               [&](std::uint32_t index) { Remove(page * kPageEntries + index); });
  }
}

std::function<void(KeyValueStore&)> StateTable::Deletion() const {
  if (!ever_stored_) return nullptr;
  if (groups_evicted_.none()) {
    FrozenTables deletions;
    deletions.StartTable(family_, number_, {});
    for (const PageState& state : pages_) {
      if (state.stored != 0) deletions.AddPage(state.page, state.stored, 0);
    }
    return [deletions = std::move(deletions)](KeyValueStore& store) { deletions.WriteTo(store); };
  }
  // Key by key: a range tombstone for each window and group would slow every read.
  return [groups = groups_used_, family = family_, number = number_](KeyValueStore& store) {
    store.Write([&](const KeyValueStore::Writer& write) {
      for (std::uint32_t group = 0; group < kKeyGroups; ++group) {
        if (!groups[group]) continue;
        const KeyPrefix prefix{group, family, number};
        store.Scan(prefix.Encode(), prefix.End(), [&](std::string_view key, std::string_view) {
          write(key, std::nullopt);
          return true;
        });
      }
    });
  };
}

bool StateTable::Evict(std::int64_t& bytes) {
  for (; next_to_evict_ < pages_.size() && bytes > 0; ++next_to_evict_) {
    PageState& state = pages_[next_to_evict_];
    if (!state.page || state.dirty != 0 || state.last_flush > written_ || std::exchange(state.used, false)) continue;
    const std::size_t freed = MeasuredBytes(state);
    bytes -= static_cast<std::int64_t>(freed);
    bytes_ -= freed;
    EvictPage(next_to_evict_);
  }
  if (bytes_ == 0) {
    index_ = {};
    std::vector<PageState>().swap(pages_);
    pages_with_room_.clear();
  }
  if (bytes > 0) next_to_evict_ = 0;
  return bytes <= 0;
}

void StateTable::EvictPage(std::uint32_t number) {
  const PageState state = std::exchange(pages_[number], {});
  for (std::uint32_t index = 0; index < kPageEntries; ++index) {
    index_.Prefetch(state.page->HashOf(index));
    evicted_keys_.Prefetch(state.page->HashOf(index));
  }
  ForEachBit(state.stored & state.live, [&](std::uint32_t index) {
    const std::uint64_t hash = state.page->HashOf(index);
    groups_evicted_[KeyGroupOf(hash)] = true;
    if (!groups_unfiltered_[KeyGroupOf(hash)]) evicted_keys_.Add(hash, cached());
  });
  ForEachBit(state.indexed,
             [&](std::uint32_t index) { index_.Remove(state.page->HashOf(index), number * kPageEntries + index); });
  if (state.indexed == kAllEntries) pages_with_room_.push_back(number);
}

void StateTable::MarkStored(std::uint32_t group) {
  groups_used_[group] = groups_evicted_[group] = groups_unfiltered_[group] = ever_stored_ = true;
}

void StateTable::DropFilter() {
  groups_unfiltered_ = groups_evicted_;
  evicted_keys_ = {};
}

StateTable::Cursor::Cursor(std::shared_ptr<StateTable> table) : table_(std::move(table)), loaded_(table_->layout_) {
  ++table_->cursors_;
}

bool StateTable::Cursor::Next() {
  Column keys(TypeKind::kBytes);
  keys_.hashes.clear();
  values_.clear();
  loaded_.Clear();
  for (; next_page_ < table_->pages_.size() && values_.size() + kPageEntries <= kBatchRows; ++next_page_) {
    const PageState& state = table_->pages_[next_page_];
    ForEachBit(state.live, [&](std::uint32_t index) {
      keys.AppendFromBuffer(state.page->Key(index));
      keys_.hashes.push_back(state.page->HashOf(index));
      values_.push_back(state.page->At(index));
    });
  }
  keys_.encoded = Share(std::move(keys));
  if (values_.empty() && table_->groups_evicted_.any()) TakeStored();
  return !values_.empty();
}

// What the cache has, live or deleted, is newer than what the store has.
void StateTable::Cursor::TakeStored() {
  Column keys(TypeKind::kBytes);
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
    if (full) break;
  }
  keys_ = Keys::OfEncoded(Share(std::move(keys)));
}

}  // namespace weir

#include "runtime/state/frozen_tables.h"

#include <algorithm>
#include <boost/sort/pdqsort/pdqsort.hpp>
#include <numeric>

namespace weir {
namespace {

constexpr std::size_t kPrefetchEntries = 8;
constexpr std::size_t kMostBytesSortedAsWords = 128;

struct Change {
  std::string_view key;
  Slot value;
  bool live;
};

// Eight bytes of a key as a number, and whose they are.
struct Word {
  std::uint64_t bytes;
  std::uint32_t change;
};

// A key is within a Buffer, so bytes follow it.
std::uint64_t WordAt(std::string_view key, std::size_t at) {
  if (at >= key.size()) return 0;
  const std::uint64_t word = __builtin_bswap64(Load<std::uint64_t>(&key[at]));
  return key.size() - at >= 8 ? word : word & ~(UINT64_MAX >> 8 * (key.size() - at));
}

// By the next eight bytes of keys that agree up to `at`, and then each run that still agrees.
void SortFrom(std::size_t at, std::span<Word> words, const std::vector<Change>& changes) {
  if (at == kMostBytesSortedAsWords)
    return void(std::ranges::sort(words, {}, [&](const Word& word) { return changes[word.change].key; }));
  for (Word& word : words) word.bytes = WordAt(changes[word.change].key, at);
  boost::sort::pdqsort_branchless(words.begin(), words.end(),
                                  [](const Word& a, const Word& b) { return a.bytes < b.bytes; });
  for (auto first = words.begin(); first != words.end();) {
    const auto end = std::find_if(first, words.end(), [&](const Word& word) { return word.bytes != first->bytes; });
    if (end - first > 1) SortFrom(at + 8, {first, end}, changes);
    first = end;
  }
}

}  // namespace

void FrozenTables::WriteTo(KeyValueStore& store) const {
  const auto for_each_change = [&](auto visit) {
    for (std::uint32_t page = 0; page < pages_.size(); ++page) {
      ForEachBit(pages_[page].changed, [&](std::uint32_t index) {
        visit(KeyGroupOf(pages_[page].entries->HashOf(index)), page * StatePage::kEntries + index);
      });
    }
  };
  // Counted out by group, which keeps the order of the tables within each.
  std::vector<std::size_t> next(kKeyGroups + 1);
  for_each_change([&](std::uint32_t group, Place) { ++next[group + 1]; });
  std::partial_sum(next.begin(), next.end(), next.begin());
  std::vector<Place> places(next.back());
  for_each_change([&](std::uint32_t group, Place place) { places[next[group]++] = place; });

  store.Write([&](const KeyValueStore::Writer& write) {
    std::size_t first = 0;
    for (std::uint32_t group = 0; group < kKeyGroups; ++group) {
      for (std::size_t end = first; first < next[group]; first = end) {
        while (end < next[group] && PageOf(places[end]).table == PageOf(places[first]).table) ++end;
        WriteRun(group, std::span(places).subspan(first, end - first), write);
      }
    }
  });
}

// The entries of one group of one table. They lie all over the memory, so each step fetches ahead for the next.
void FrozenTables::WriteRun(std::uint32_t group, std::span<const Place> places,
                            const KeyValueStore::Writer& write) const {
  std::vector<Change> changes(places.size());
  std::vector<Word> order(places.size());
  for (std::uint32_t i = 0; i < places.size(); ++i) {
    const Page& page = PageOf(places[i]);
    const std::size_t index = places[i] % StatePage::kEntries;
    changes[i] = {page.entries->Key(index), page.entries->At(index), (page.live >> index & 1) != 0};
    order[i].change = i;
  }
  SortFrom(0, order, changes);

  const Table& table = tables_[PageOf(places[0]).table];
  Buffer key;
  key.Append(KeyPrefix{group, table.family, table.number}.Encode());
  Buffer value;
  const auto change_at = [&](std::size_t i) -> const Change& {
    return changes[order[std::min(i, order.size() - 1)].change];
  };
  for (std::size_t i = 0; i < order.size(); ++i) {
    __builtin_prefetch(change_at(i + kPrefetchEntries).value.fixed);
    if (table.layout.has_tail) {
      __builtin_prefetch(change_at(i + kPrefetchEntries).value.tail);
      const std::string& soon = *change_at(i + kPrefetchEntries / 2).value.tail;
      for (std::size_t at = 0; at < std::min<std::size_t>(soon.size(), 512); at += 64) __builtin_prefetch(&soon[at]);
    }
    const Change& change = change_at(i);
    key.Truncate(KeyPrefix::kSize);
    key.Append(change.key);
    value.Truncate(0);
    value.Append({change.value.fixed, table.layout.fixed_bytes});
    if (table.layout.has_tail) value.Append(*change.value.tail);
    write(key.view(), change.live ? std::optional(value.view()) : std::nullopt);
  }
}

}  // namespace weir

#pragma once

#include <memory>

#include "runtime/state/key_value_store.h"
#include "runtime/state/state_page.h"

namespace weir {

/// What had changed in some tables at one moment. It shares their pages, and any one thread may write it.
class FrozenTables {
 public:
  /// Tables come in the order of their families and numbers, each followed by its pages.
  void StartTable(std::uint8_t family, std::int64_t number, ValueLayout layout) {
    tables_.push_back({family, number, layout});
  }

  /// An entry that has changed and is not live is deleted.
  void AddPage(std::shared_ptr<StatePage> page, PageMask changed, PageMask live) {
    pages_.push_back({std::move(page), changed, live, static_cast<std::uint32_t>(tables_.size() - 1)});
  }

  bool empty() const { return pages_.empty(); }

  /// In one pass, in the order of the stored keys.
  void WriteTo(KeyValueStore& store) const;

 private:
  struct Table {
    std::uint8_t family;
    std::int64_t number;
    ValueLayout layout;
  };

  struct Page {
    std::shared_ptr<StatePage> entries;
    PageMask changed;
    PageMask live;
    std::uint32_t table;
  };

  // A page's place in pages_, times 64, and the entry's in it.
  using Place = std::uint32_t;

  const Page& PageOf(Place place) const { return pages_[place / StatePage::kEntries]; }
  void WriteRun(std::uint32_t group, std::span<const Place> places, const KeyValueStore::Writer& write) const;

  std::vector<Table> tables_;
  std::vector<Page> pages_;
};

}  // namespace weir

#pragma once

#include "operators/rows/stored_rows.h"
#include "runtime/state/state_store.h"

namespace weir {

/// One side's rows, by key. A long list is kept in parts, so that adding to it changes, and writes, only the newest.
///
/// A key's own value holds the newest part, which is never empty, and after its timer the number of older
/// ones. Each of those is an entry of another table, under the key followed by its number in 4 bytes.
class RowLists {
 public:
  /// A key, and its entry in the table of newest parts.
  struct List {
    const Keys& keys;
    std::size_t row;
    StateTable::Entry entry;
  };

  RowLists(StateTable& newest, TableFamily& older) : newest_(newest), older_(older) {}

  /// Appends them to `rows`, the oldest part first. Their marks can be set only if it `edits`.
  void Read(const List& list, bool edits, std::vector<StoredRow>& rows);

  void Append(const List& list, const StoredRow& row);

  /// As RemoveRow and EraseRows. The entry's tail is left empty if no row is left.
  void Remove(const List& list, std::string_view row);
  void Erase(const List& list, const std::function<bool(const StoredRow&)>& goes);

 private:
  std::uint32_t OlderParts(const List& list) const;
  void SetOlderParts(const List& list, std::uint32_t count);
  std::vector<StateTable::Entry> EntriesOfParts(const List& list, std::uint32_t first, std::uint32_t count);
  void FillFromLast(const List& list, std::string& emptied);

  StateTable& newest_;
  TableFamily& older_;
};

}  // namespace weir

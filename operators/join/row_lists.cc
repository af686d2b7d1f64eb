#include "operators/join/row_lists.h"

namespace weir {
namespace {

constexpr std::size_t kPartBytes = 8 << 10;
constexpr std::size_t kOlderPartsAt = sizeof(Micros);

}  // namespace

void RowLists::Read(const List& list, bool edits, std::vector<StoredRow>& rows) {
  if (const std::uint32_t count = OlderParts(list); count > 0) {
    StateTable& parts = *older_[0];
    for (const StateTable::Entry part : EntriesOfParts(list, 0, count))
      ReadRows(*(edits ? parts.Edit(part) : parts.View(part)).tail, rows);
  }
  ReadRows(*(edits ? newest_.Edit(list.entry) : newest_.View(list.entry)).tail, rows);
}

void RowLists::Append(const List& list, const StoredRow& row) {
  std::string& rows = *newest_.Edit(list.entry).tail;
  if (rows.size() >= kPartBytes) {
    const std::uint32_t count = OlderParts(list);
    *older_[0]->Edit(EntriesOfParts(list, count, 1)[0]).tail = rows;
    rows.clear();
    SetOlderParts(list, count + 1);
  }
  AppendRow(rows, row);
}

void RowLists::Remove(const List& list, std::string_view row) {
  std::string* rows = newest_.Edit(list.entry).tail;
  bool removed = RemoveRow(*rows, row);
  for (std::uint32_t number = OlderParts(list); !removed && number-- > 0;) {
    const StateTable::Entry part = EntriesOfParts(list, number, 1)[0];
    // Looking first spares the parts without it from being written again.
    if (older_[0]->View(part).tail->find(row) == std::string::npos) continue;
    rows = older_[0]->Edit(part).tail;
    removed = RemoveRow(*rows, row);
  }
  FillFromLast(list, *rows);
}

void RowLists::Erase(const List& list, const std::function<bool(const StoredRow&)>& goes) {
  for (std::uint32_t number = OlderParts(list); number-- > 0;) {
    std::string& rows = *older_[0]->Edit(EntriesOfParts(list, number, 1)[0]).tail;
    EraseRows(rows, goes);
    FillFromLast(list, rows);
  }
  std::string& rows = *newest_.Edit(list.entry).tail;
  EraseRows(rows, goes);
  FillFromLast(list, rows);
}

std::uint32_t RowLists::OlderParts(const List& list) const {
  return Load<std::uint32_t>(newest_.View(list.entry).fixed + kOlderPartsAt);
}

void RowLists::SetOlderParts(const List& list, std::uint32_t count) {
  Store(newest_.Edit(list.entry).fixed + kOlderPartsAt, count);
}

std::vector<StateTable::Entry> RowLists::EntriesOfParts(const List& list, std::uint32_t first, std::uint32_t count) {
  Column encoded(TypeKind::kBytes);
  std::string key(list.keys[list.row]);
  for (std::uint32_t number = first; number < first + count; ++number) {
    key.resize(list.keys[list.row].size());
    AppendRaw(key, __builtin_bswap32(number));
    encoded.Append(key);
  }
  Keys keys = Keys::OfEncoded(Share(std::move(encoded)));
  for (std::size_t i = 0; i < count; ++i) keys.PlaceWith(i, list.keys.hashes[list.row]);
  return older_[0]->FindOrAdd(keys, RowRange(0, count));
}

// If a part has become empty, the last of the older ones takes its place, so that their numbers have no gap.
void RowLists::FillFromLast(const List& list, std::string& emptied) {
  const std::uint32_t count = OlderParts(list);
  if (!emptied.empty() || count == 0) return;
  const StateTable::Entry last = EntriesOfParts(list, count - 1, 1)[0];
  older_[0]->Edit(last).tail->swap(emptied);
  older_[0]->Erase(last);
  SetOlderParts(list, count - 1);
}

}  // namespace weir

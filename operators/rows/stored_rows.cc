#include "operators/rows/stored_rows.h"

#include <algorithm>

namespace weir {
namespace {

constexpr std::size_t kPrefetchedBytes = 4 << 10;

struct Header {
  std::uint32_t order_size;
  std::uint32_t row_size;
  Micros time;
  std::int64_t mark;
};

inline StoredRow TakeRow(ByteReader& in) {
  const auto header = in.Read<Header>();
  return {header.time, header.mark, in.Take(header.order_size), in.Take(header.row_size)};
}

std::size_t SizeOf(const StoredRow& row) { return sizeof(Header) + row.order.size() + row.row.size(); }

}  // namespace

void StoredRow::SetMark(std::int64_t value) { Store(const_cast<char*>(order.data()) - sizeof mark, mark = value); }

std::vector<StoredRow> ReadRows(std::string_view list) {
  std::vector<StoredRow> rows;
  ReadRows(list, rows);
  return rows;
}

void ReadRows(std::string_view list, std::vector<StoredRow>& rows) {
  for (ByteReader in(list); !in.empty();) rows.push_back(TakeRow(in));
}

void AppendRow(std::string& list, const StoredRow& row) {
  if (list.size() > INT32_MAX) throw Error(Fault::kPermanent, "the rows of one key are over the limit of 2 GiB");
  if (list.size() + SizeOf(row) > list.capacity()) list.reserve(list.size() + SizeOf(row));
  AppendRaw(list, Header{static_cast<std::uint32_t>(row.order.size()), static_cast<std::uint32_t>(row.row.size()),
                         row.time, row.mark});
  if (!row.order.empty()) list += row.order;
  list += row.row;
}

std::string WriteRows(std::span<const StoredRow> rows) {
  std::size_t size = 0;
  for (const StoredRow& row : rows) size += SizeOf(row);
  std::string list;
  list.reserve(size);
  for (const StoredRow& row : rows) AppendRow(list, row);
  return list;
}

void EraseRows(std::string& list, const std::function<bool(const StoredRow&)>& goes) {
  // Each row's place is known only from the one before, so nothing else would fetch ahead.
  for (std::size_t at = 0; at < std::min(list.size(), kPrefetchedBytes); at += 64) __builtin_prefetch(&list[at]);
  std::size_t kept = 0;
  for (ByteReader in(list); !in.empty();) {
    const char* start = in.rest().data();
    const StoredRow row = TakeRow(in);
    if (goes(row)) continue;
    std::memmove(&list[kept], start, SizeOf(row));
    kept += SizeOf(row);
  }
  list.resize(kept);
  if (kept < list.capacity() / 8) list.shrink_to_fit();
}

bool RemoveRow(std::string& list, std::string_view row) {
  const std::vector<StoredRow> rows = ReadRows(list);
  const auto found = std::ranges::find(rows.rbegin(), rows.rend(), row, &StoredRow::row);
  if (found == rows.rend()) return false;
  list.erase(found->order.data() - list.data() - sizeof(Header), SizeOf(*found));
  return true;
}

RowCodec::RowCodec(const Schema& schema, const proto::Input& input) : width_(schema.size()) {
  for (int column = 0; column < input.used_size(); ++column) {
    if (!input.used(column)) continue;
    stored_.push_back(column);
    stored_schema_.push_back(schema[column]);
  }
}

Column RowCodec::Encode(const Batch& batch, Rows rows) const {
  std::vector<ColumnPtr> columns;
  for (const std::uint32_t column : stored_) columns.push_back(batch.columns[column]);
  return EncodeRows(columns, rows);
}

Batch RowDecoder::Finish() {
  std::vector<Column> columns = ColumnsFor(codec_.stored_schema_);
  DecodeRows(rows_, columns);
  Batch batch{rows_.size(), std::vector<ColumnPtr>(codec_.width_)};
  for (std::size_t i = 0; i < columns.size(); ++i) batch.columns[codec_.stored_[i]] = Share(std::move(columns[i]));
  rows_.Truncate(0);
  return batch;
}

Column EncodeOrders(const Batch& batch, const SortKeys& keys, std::size_t spare) {
  std::vector<ColumnPtr> columns;
  std::vector<Collation> collations;
  for (const proto::SortKey& key : keys) {
    columns.push_back(batch.columns[key.column()]);
    collations.push_back({key.descending(), key.nulls_last()});
  }
  return EncodeForSorting(columns, collations, batch.rows, spare);
}

ColumnPtr GatherColumn(const ColumnPtr& column, Rows rows) {
  if (!column) return nullptr;
  std::size_t in_place = 0;
  while (rows.size() == column->size() && in_place < rows.size() && rows[in_place] == in_place) ++in_place;
  if (in_place == column->size() && in_place == rows.size()) return column;
  Column gathered(column->type());
  for (auto first = rows.begin(); first != rows.end();) {
    const auto gap = std::find(first, rows.end(), kNoRow);
    gathered.AppendRows(*column, {first, gap});
    if (gap == rows.end()) break;
    gathered.AppendNull();
    first = gap + 1;
  }
  return Share(std::move(gathered));
}

Batch GatherRows(const Batch& batch, Rows rows) {
  Batch gathered{.rows = rows.size(),
                 .times = GatherColumn(batch.times, rows),
                 .watermarks = GatherColumn(batch.watermarks, rows)};
  for (const ColumnPtr& column : batch.columns) gathered.columns.push_back(GatherColumn(column, rows));
  if (!batch.kinds) return gathered;
  Column kinds = KindColumn();
  for (const std::uint32_t row : rows)
    kinds.Append(IsRetraction(batch.KindAt(row)) ? RowKind::kDelete : RowKind::kInsert);
  gathered.kinds = Share(std::move(kinds));
  return gathered;
}

Batch OnlyUsed(Batch batch, const proto::Output& output) {
  for (std::size_t column = 0; column < batch.columns.size(); ++column) {
    if (!output.used(static_cast<int>(column))) batch.columns[column] = nullptr;
  }
  return batch;
}

}  // namespace weir

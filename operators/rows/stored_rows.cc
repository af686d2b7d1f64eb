#include "operators/rows/stored_rows.h"

#include <algorithm>

namespace weir {
namespace {

struct Header {
  std::uint32_t order_size;
  std::uint32_t row_size;
  Micros time;
  std::int64_t mark;
};

}  // namespace

void StoredRow::SetMark(std::int64_t value) { Store(const_cast<char*>(order.data()) - sizeof mark, mark = value); }

std::vector<StoredRow> ReadRows(std::string_view list) {
  std::vector<StoredRow> rows;
  for (ByteReader in(list); !in.empty();) {
    const auto header = in.Read<Header>();
    rows.push_back({header.time, header.mark, in.Take(header.order_size), in.Take(header.row_size)});
  }
  return rows;
}

void AppendRow(std::string& list, const StoredRow& row) {
  if (list.size() > INT32_MAX) throw Error(Fault::kPermanent, "the rows of one key are over the limit of 2 GiB");
  AppendRaw(list, Header{static_cast<std::uint32_t>(row.order.size()), static_cast<std::uint32_t>(row.row.size()),
                         row.time, row.mark});
  list.append(row.order).append(row.row);
}

std::string WriteRows(std::span<const StoredRow> rows) {
  std::string list;
  for (const StoredRow& row : rows) AppendRow(list, row);
  return list;
}

bool RemoveRow(std::string& list, std::string_view row) {
  const std::vector<StoredRow> rows = ReadRows(list);
  const auto found = std::ranges::find(rows.rbegin(), rows.rend(), row, &StoredRow::row);
  if (found == rows.rend()) return false;
  list.erase(found->order.data() - list.data() - sizeof(Header), sizeof(Header) + found->order.size() + row.size());
  return true;
}

RowCodec::RowCodec(const Schema& schema, const proto::Input& input) : width_(schema.size()) {
  for (int column = 0; column < input.used_size(); ++column) {
    if (!input.used(column)) continue;
    stored_.push_back(column);
    stored_schema_.push_back(schema[column]);
  }
}

Column RowCodec::Encode(const Batch& batch) const {
  std::vector<ColumnPtr> columns;
  for (const std::uint32_t column : stored_) columns.push_back(batch.columns[column]);
  return EncodeRows(columns, batch.rows);
}

Batch RowDecoder::Finish() {
  Batch batch{std::exchange(rows_, 0), std::vector<ColumnPtr>(codec_.width_)};
  for (std::size_t i = 0; i < columns_.size(); ++i)
    batch.columns[codec_.stored_[i]] = Share(std::exchange(columns_[i], Column(codec_.stored_schema_[i].type)));
  return batch;
}

// No encoding is the start of another, so flipping every bit turns the order round.
void AppendOrder(const Batch& batch, std::size_t row, const SortKeys& keys, Buffer& out) {
  for (const proto::SortKey& key : keys) {
    const std::size_t start = out.size();
    const Column& column = *batch.columns[key.column()];
    EncodeValue(column, row, out);
    for (std::size_t i = start; key.descending() && i < out.size(); ++i)
      out.data()[i] = static_cast<char>(~out.data()[i]);
    out.data()[start] = column.IsNull(row) == key.nulls_last() ? 1 : 0;
  }
}

ColumnPtr GatherColumn(const ColumnPtr& column, Rows rows) {
  if (!column) return nullptr;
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

}  // namespace weir

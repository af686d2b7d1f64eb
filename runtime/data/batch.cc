#include "runtime/data/batch.h"

#include <algorithm>
#include <array>

namespace weir {
namespace {

ColumnPtr TakeRows(const ColumnPtr& column, Rows rows) {
  if (!column) return nullptr;
  Column taken(column->type());
  taken.AppendRows(*column, rows);
  return Share(std::move(taken));
}

// Joins one column of each batch. `filler` stands in where only some batches have the column.
template <typename T, typename Getter>
ColumnPtr JoinColumn(const std::vector<Batch>& batches, T filler, Getter column_of) {
  const auto first = std::ranges::find_if(batches, [&](const Batch& batch) { return column_of(batch) != nullptr; });
  if (first == batches.end()) return nullptr;
  Column joined(column_of(*first)->type());
  for (const Batch& batch : batches) {
    if (const ColumnPtr& part = column_of(batch)) {
      joined.AppendRange(*part, 0, batch.rows);
    } else {
      WEIR_CHECK(joined.type().Width() == sizeof(T));
      std::fill_n(joined.Extend<T>(batch.rows), batch.rows, filler);
    }
  }
  return Share(std::move(joined));
}

void WriteColumn(const ColumnPtr& column, std::string& out) {
  out.push_back(column ? 1 : 0);
  if (column) column->WriteTo(out);
}

ColumnPtr ReadColumn(ByteReader& in, const Type& type, std::size_t rows) {
  if (in.Read<std::uint8_t>() == 0) return nullptr;
  Column column(type);
  column.ReadFrom(in, rows);
  return Share(std::move(column));
}

}  // namespace

std::string_view ToString(RowKind kind) {
  static constexpr std::array<std::string_view, 4> kNames{"+I", "-U", "+U", "-D"};
  return kNames.at(static_cast<std::size_t>(kind));
}

Batch Batch::Of(std::vector<Column> columns) {
  Batch batch{.rows = columns.empty() ? 0 : columns[0].size()};
  for (Column& column : columns) batch.columns.push_back(Share(std::move(column)));
  return batch;
}

Batch Batch::Take(Rows selected) const {
  if (selected.size() == rows) return *this;
  Batch taken{.rows = selected.size(),
              .times = TakeRows(times, selected),
              .watermarks = TakeRows(watermarks, selected),
              .kinds = TakeRows(kinds, selected)};
  for (const ColumnPtr& column : columns) {
    taken.columns.push_back(column && column == times ? taken.times : TakeRows(column, selected));
  }
  return taken;
}

Batch Batch::WithColumns(std::vector<ColumnPtr> replacements) const {
  return {rows, std::move(replacements), times, watermarks, kinds};
}

Batch Batch::Only(Rows places) const {
  Batch some = WithColumns({});
  for (const std::uint32_t place : places) some.columns.push_back(columns[place]);
  return some;
}

std::size_t Batch::ByteSize() const {
  std::size_t bytes = 0;
  for (const ColumnPtr& column : columns) bytes += column ? column->ByteSize() : 0;
  return bytes;
}

Batch Concatenate(const std::vector<Batch>& batches) {
  if (batches.size() == 1) return batches[0];
  Batch joined{.times = JoinColumn(batches, Micros{0}, [](const Batch& batch) { return batch.times; }),
               .watermarks = JoinColumn(batches, kBeginningOfTime, [](const Batch& batch) { return batch.watermarks; }),
               .kinds = JoinColumn(batches, RowKind::kInsert, [](const Batch& batch) { return batch.kinds; })};
  for (const Batch& batch : batches) joined.rows += batch.rows;
  for (std::size_t i = 0; i < batches[0].columns.size(); ++i) {
    joined.columns.push_back(JoinColumn(batches, Micros{0}, [i](const Batch& batch) { return batch.columns[i]; }));
  }
  return joined;
}

void EncodeBatch(const Batch& batch, std::string& out) {
  out.reserve(out.size() + batch.ByteSize() + batch.rows * 2 * sizeof(Micros) + 256);
  AppendRaw(out, static_cast<std::uint32_t>(batch.rows));
  for (const ColumnPtr& column : batch.columns) WriteColumn(column, out);
  for (const ColumnPtr& column : {batch.times, batch.watermarks, batch.kinds}) WriteColumn(column, out);
}

Batch DecodeBatch(std::string_view bytes, const Schema& schema) {
  ByteReader in(bytes);
  Batch batch{.rows = in.Read<std::uint32_t>()};
  for (const Field& field : schema) batch.columns.push_back(ReadColumn(in, field.type, batch.rows));
  batch.times = ReadColumn(in, TypeKind::kTimestamp, batch.rows);
  batch.watermarks = ReadColumn(in, TypeKind::kTimestamp, batch.rows);
  batch.kinds = ReadColumn(in, KindColumn().type(), batch.rows);
  return batch;
}

}  // namespace weir

#pragma once

#include <string>
#include <vector>

#include "runtime/data/column.h"
#include "runtime/time/time.h"

namespace weir {

/// The rows that an operator aims to put in one batch.
constexpr std::size_t kBatchRows = 4096;

/// What a row of a changelog does to the current table.
enum class RowKind : std::uint8_t { kInsert, kUpdateBefore, kUpdateAfter, kDelete };

constexpr bool IsRetraction(RowKind kind) { return kind == RowKind::kUpdateBefore || kind == RowKind::kDelete; }

/// "+I", "-U", "+U" or "-D".
std::string_view ToString(RowKind kind);

/// Rows as columns. Copies share the columns, which never change.
struct Batch {
  std::size_t rows = 0;

  /// One for each field of the stream's schema; null for a field that nothing downstream reads.
  std::vector<ColumnPtr> columns;

  /// Each row's event time, if the stream has one. Never NULL.
  ColumnPtr times;

  /// The watermark that each row's split had just before the row. Absent if no row is behind it.
  ColumnPtr watermarks;

  /// Each row's RowKind. Absent if all are inserts.
  ColumnPtr kinds;

  static Batch Of(std::vector<Column> columns);

  Micros WatermarkAt(std::size_t row) const { return watermarks ? watermarks->Get<Micros>(row) : kBeginningOfTime; }
  RowKind KindAt(std::size_t row) const { return kinds ? kinds->Get<RowKind>(row) : RowKind::kInsert; }

  /// The given rows, which are in ascending order.
  Batch Take(Rows selected) const;

  /// The same rows, with their times and kinds, under other columns.
  Batch WithColumns(std::vector<ColumnPtr> replacements) const;

  /// The same, under some of its own.
  Batch Only(Rows places) const;

  std::size_t ByteSize() const;
};

/// An empty column to collect a batch's `kinds` in.
inline Column KindColumn() { return Column(TypeKind::kBoolean); }

/// One batch from several of one stream. Requires at least one.
Batch Concatenate(const std::vector<Batch>& batches);

/// A batch as the body of a frame, and back.
void EncodeBatch(const Batch& batch, std::string& out);
Batch DecodeBatch(std::string_view bytes, const Schema& schema);

}  // namespace weir

#pragma once

#include <functional>

#include "operators/rows/rows.pb.h"
#include "runtime/data/batch.h"
#include "runtime/task/plan_view.h"

namespace weir {

/// One row in the list that is the tail of a key's value. Its views are into that list, or into encoded columns.
///
/// Stored, it is the sizes of `order` and `row` (4 bytes each), `time` and `mark` (8 each), and then those two.
struct StoredRow {
  Micros time = 0;
  /// The operator's own number.
  std::int64_t mark = 0;
  /// Compares, byte by byte, as the row sorts.
  std::string_view order;
  /// The columns that are used, in the encoding of value_codec.h.
  std::string_view row;

  /// For a row that was read from a value that is being edited: changes the mark there too.
  void SetMark(std::int64_t value);
};

std::vector<StoredRow> ReadRows(std::string_view list);
/// Appends them to `rows`.
void ReadRows(std::string_view list, std::vector<StoredRow>& rows);
void AppendRow(std::string& list, const StoredRow& row);
std::string WriteRows(std::span<const StoredRow> rows);

/// Removes, in place, those of which `goes` holds.
void EraseRows(std::string& list, const std::function<bool(const StoredRow&)>& goes);

/// Removes the last that has these columns. False if there is none.
bool RemoveRow(std::string& list, std::string_view row);

/// Encodes the columns of one input that anything uses.
class RowCodec {
 public:
  RowCodec(const Schema& schema, const proto::Input& input);

  Column Encode(const Batch& batch) const { return Encode(batch, RowRange(0, batch.rows)); }
  Column Encode(const Batch& batch, Rows rows) const;

  const Schema& stored_schema() const { return stored_schema_; }

 private:
  friend class RowDecoder;

  std::size_t width_;
  Selection stored_;
  Schema stored_schema_;
};

/// Makes a batch of a codec's input from stored rows.
class RowDecoder {
 public:
  explicit RowDecoder(const RowCodec& codec) : codec_(codec) {}

  /// Returns its number in the batch.
  std::uint32_t Add(std::string_view row) {
    rows_.Append(row);
    return rows_.size() - 1;
  }

  /// And starts again.
  Batch Finish();

 private:
  const RowCodec& codec_;
  Column rows_{TypeKind::kBytes};
};

using SortKeys = google::protobuf::RepeatedPtrField<proto::SortKey>;

/// What StoredRow::order holds for each row, and then `spare` bytes of anything.
Column EncodeOrders(const Batch& batch, const SortKeys& keys, std::size_t spare = 0);

/// In a list of rows to gather, stands for one that is all NULL.
constexpr std::uint32_t kNoRow = UINT32_MAX;

ColumnPtr GatherColumn(const ColumnPtr& column, Rows rows);

/// Rows in any order and number, with their times and watermarks. Updates become deletes and inserts.
Batch GatherRows(const Batch& batch, Rows rows);

/// Without the columns that nothing reads of `output`, which starts with the batch's own.
Batch OnlyUsed(Batch batch, const proto::Output& output);

}  // namespace weir

#pragma once

#include <memory>
#include <span>
#include <string_view>
#include <type_traits>
#include <vector>

#include "runtime/data/buffer.h"
#include "runtime/data/type.h"

namespace weir {

/// Row numbers within a batch.
using Selection = std::vector<std::uint32_t>;
using Rows = std::span<const std::uint32_t>;

/// The values of one field, laid out as in Apache Arrow: a validity bitmap, then either fixed-width values, or
/// 32-bit offsets into bytes or into child columns. Booleans take a byte each.
///
/// One thread builds a column by appending. Once it is shared as a ColumnPtr it never changes, and any thread reads it.
/// `T` is the C++ type that TypeKind names, or std::string_view. The value in a NULL's place means nothing.
class Column {
 public:
  explicit Column(Type type);

  const Type& type() const { return type_; }
  std::size_t size() const { return size_; }
  std::size_t ByteSize() const;

  bool MayHaveNulls() const { return !validity_.empty(); }
  bool IsNull(std::size_t row) const {
    return row / 64 < validity_.size() && ((validity_[row / 64] >> (row % 64)) & 1) == 0;
  }
  /// For a boolean column: true, and not NULL.
  bool IsTrue(std::size_t row) const { return Get<std::uint8_t>(row) != 0 && !IsNull(row); }

  template <typename T>
  const T* Values() const {
    return reinterpret_cast<const T*>(values_.data());
  }

  template <typename T>
  T Get(std::size_t row) const {
    if constexpr (std::is_same_v<T, std::string_view>) {
      return {values_.data() + offsets_[row], offsets_[row + 1] - offsets_[row]};
    } else {
      return Values<T>()[row];
    }
  }
  std::string_view GetString(std::size_t row) const { return Get<std::string_view>(row); }

  /// Where the elements of an array or map start in its children. `row` may be `size()`.
  std::uint32_t Offset(std::size_t row) const { return offsets_[row]; }
  const std::uint32_t* offsets() const { return offsets_.data(); }
  const Column& child(std::size_t index) const { return children_[index]; }
  Column& child(std::size_t index) { return children_[index]; }

  template <typename T>
  void Append(const T& value) {
    if constexpr (std::is_convertible_v<T, std::string_view>) {
      values_.Append(value);
      CloseValueAt(values_.size());
    } else {
      *Extend<T>(1) = value;
    }
  }

  /// Adds `count` fixed-width values for the caller to fill.
  template <typename T>
  T* Extend(std::size_t count) {
    size_ += count;
    return reinterpret_cast<T*>(values_.Extend(count * sizeof(T)));
  }

  /// Adds `count` strings of `length` bytes each, for the caller to fill.
  char* ExtendEqualStrings(std::size_t count, std::size_t length);

  /// Adds a string of each of these lengths, for the caller to fill.
  char* ExtendStrings(std::span<const std::size_t> lengths);
  char* EndOfString(std::size_t row) { return values_.data() + offsets_[row + 1]; }

  /// For a string that Buffer::kSlack readable bytes follow, as they do another column's.
  void AppendFromBuffer(std::string_view value) {
    CopyBetweenBuffers(value, values_.Extend(value.size()));
    CloseValueAt(values_.size());
  }

  /// All the strings, one after another.
  std::string_view bytes() const { return values_.view(); }

  void AppendNull();

  /// Adds the array, map or row whose contents were just appended to the children.
  void CloseNested();

  /// These take values from a column of the same type.
  void AppendRange(const Column& from, std::size_t first, std::size_t count);
  void AppendRows(const Column& from, Rows rows);

  void SetNull(std::size_t row);

  /// Makes NULL each row that is NULL in `other`, which has the same size.
  void MergeNulls(const Column& other);

  /// Drops the rows from `size` on, and any nested value that is half built.
  void Truncate(std::size_t size);
  void Reserve(std::size_t rows, std::size_t string_bytes = 0);

  /// The raw buffers, for a channel. ReadFrom needs an empty column, and throws if the bytes are not one of its type.
  void WriteTo(std::string& out) const;
  void ReadFrom(ByteReader& in, std::size_t rows);

 private:
  void CloseValueAt(std::size_t end) {
    if (end > INT32_MAX) ThrowTooLarge();
    offsets_.push_back(static_cast<std::uint32_t>(end));
    ++size_;
  }
  [[noreturn]] static void ThrowTooLarge();

  Type type_;
  std::size_t size_ = 0;
  std::vector<std::uint64_t> validity_;  // Reaches only as far as the last NULL, so a valid row costs nothing.
  std::vector<std::uint32_t> offsets_;   // Empty unless the type is a string, bytes, an array or a map.
  Buffer values_;
  std::vector<Column> children_;
};

using ColumnPtr = std::shared_ptr<const Column>;

inline ColumnPtr Share(Column&& column) { return std::make_shared<const Column>(std::move(column)); }

/// A column of `rows` copies of a fixed-width value.
template <typename T>
ColumnPtr Repeat(const Type& type, T value, std::size_t rows) {
  Column column(type);
  T* values = column.Extend<T>(rows);
  for (std::size_t row = 0; row < rows; ++row) values[row] = value;
  return Share(std::move(column));
}

/// An empty column for each field.
std::vector<Column> ColumnsFor(const Schema& schema);

/// `first`, `first + 1`, and so on.
Selection RowRange(std::size_t first, std::size_t count);

/// The rows below `count` that are not in `rows`, which is sorted.
Selection OtherRows(Rows rows, std::size_t count);

}  // namespace weir

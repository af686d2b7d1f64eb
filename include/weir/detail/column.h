#pragma once

#include <limits>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "weir/detail/frame.h"

// Columns as frames hold them. A batch of rows is a column whose type is a row.

namespace weir {
inline namespace v1 {
namespace detail {

/// A column within a frame. One is made for each type, and bound to one frame after another.
class ColumnView {
 public:
  /// `noun` and the type's names make what errors call the column, as in: the column "address.city".
  ColumnView(const Type& type, const std::string& noun, const std::string& path = "")
      : layout_(type.layout), width_(type.width), title_(noun + " " + Quoted(path)) {
    for (const Type& child : type.children) {
      const std::string step = child.name.empty() ? "[]" : (path.empty() ? "" : ".") + child.name;
      children_.emplace_back(child, noun, path + step);
    }
  }

  void Bind(FrameReader& frame, std::size_t size) {
    size_ = size;
    validity_ = frame.Array<std::uint8_t>();
    if (layout_ == Layout::kBytes || layout_ == Layout::kList) {
      offsets_ = frame.Array<std::uint32_t>();
      if (size > 0 && offsets_.size() <= size) Cursor::Damaged();
      size = size > 0 ? offsets_[size] : 0;
    }
    if (layout_ == Layout::kFixed || layout_ == Layout::kBytes) {
      values_ = frame.Text();
      if (values_.size() / (layout_ == Layout::kFixed ? width_ : 1) < size) Cursor::Damaged();
    }
    for (ColumnView& child : children_) child.Bind(frame, size);
  }

  void BindRows(FrameReader& frame) {
    size_ = frame.Int();
    for (ColumnView& child : children_) child.Bind(frame, size_);
  }

  std::size_t size() const { return size_; }
  const ColumnView& Child(std::size_t index) const { return children_[index]; }
  const char* Values() const { return values_.data(); }
  std::size_t Offset(std::size_t row) const { return offsets_[row]; }
  std::string_view BytesAt(std::size_t row) const { return {Values() + Offset(row), Offset(row + 1) - Offset(row)}; }

  template <typename T>
  T At(std::size_t row) const {
    T value;
    std::memcpy(&value, Values() + row * sizeof value, sizeof value);
    return value;
  }

  bool MayHaveNulls() const { return !validity_.empty(); }
  bool IsNull(std::size_t row) const { return row / 8 < validity_.size() && (validity_[row / 8] >> row % 8 & 1) == 0; }

  [[noreturn]] void RefuseNull() const {
    throw Error(title_ + " has a NULL, but its C++ type is no std::optional; make it one, or filter such rows out");
  }

 private:
  Layout layout_;
  std::size_t width_;
  std::string title_;
  std::size_t size_ = 0;
  std::span<const std::uint8_t> validity_;
  std::span<const std::uint32_t> offsets_;
  std::string_view values_;
  std::vector<ColumnView> children_;
};

/// A column that is being built. A value is added to `Values` or to the children, and then closed.
class ColumnBuilder {
 public:
  explicit ColumnBuilder(const Type& type) : layout_(type.layout), width_(type.width) {
    for (const Type& child : type.children) children_.emplace_back(child);
  }

  std::size_t size() const { return size_; }
  ColumnBuilder& Child(std::size_t index) { return children_[index]; }
  Buffer& Values() { return values_; }

  void Close() { ++size_; }

  /// Closes a string, an array or a map.
  void CloseSized() {
    const std::size_t end = layout_ == Layout::kBytes ? values_.size() : children_[0].size();
    if (end > std::numeric_limits<std::int32_t>::max()) throw Error("a column of one batch has over 2 GiB");
    offsets_.push_back(static_cast<std::uint32_t>(end));
    Close();
  }

  void AddNull() {
    nulls_.push_back(size_);
    if (layout_ == Layout::kBytes || layout_ == Layout::kList) return CloseSized();
    values_.Fill(width_, 0);
    for (ColumnBuilder& child : children_) child.AddNull();
    Close();
  }

  /// These leave it empty.
  void MoveTo(FrameWriter& frame) {
    std::vector<std::uint8_t> validity(nulls_.empty() ? 0 : (size_ + 7) / 8, 0xff);
    for (const std::size_t row : nulls_) validity[row / 8] &= ~(1U << row % 8);
    frame.Array(validity);
    if (layout_ == Layout::kBytes || layout_ == Layout::kList) frame.Array(offsets_);
    if (layout_ == Layout::kFixed || layout_ == Layout::kBytes) frame.Text(values_.View());
    MoveChildrenTo(frame);
    nulls_.clear();
    offsets_.resize(1);
    values_.Truncate();
  }

  void MoveRowsTo(FrameWriter& frame) {
    frame.Int(static_cast<std::int64_t>(size_));
    MoveChildrenTo(frame);
  }

 private:
  void MoveChildrenTo(FrameWriter& frame) {
    for (ColumnBuilder& child : children_) child.MoveTo(frame);
    size_ = 0;
  }

  Layout layout_;
  std::size_t width_;
  std::size_t size_ = 0;
  std::vector<std::size_t> nulls_;
  std::vector<std::uint32_t> offsets_{0};
  Buffer values_;
  std::vector<ColumnBuilder> children_;
};

/// The bytes of a column of blobs, where NULL is as good as empty.
inline std::string_view BlobAt(const ColumnView& blobs, std::size_t row) {
  return blobs.IsNull(row) ? std::string_view() : blobs.BytesAt(row);
}

}  // namespace detail
}  // namespace v1
}  // namespace weir

#include "runtime/data/column.h"

#include <algorithm>
#include <numeric>

namespace weir {
namespace {

constexpr std::uint64_t kAllValid = ~std::uint64_t{0};

template <typename T>
void WriteVector(std::string& out, const std::vector<T>& values) {
  AppendSized(out, {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)});
}

template <typename T>
void ReadVector(ByteReader& in, std::vector<T>& values) {
  const std::string_view bytes = in.ReadSized();
  values.resize(bytes.size() / sizeof(T));
  if (!values.empty()) std::memcpy(values.data(), bytes.data(), values.size() * sizeof(T));
}

}  // namespace

Column::Column(Type type) : type_(std::move(type)), children_(ColumnsFor(type_.children())) {
  if (type_.Width() == 0 && type_.kind() != TypeKind::kRow) offsets_.push_back(0);
}

std::size_t Column::ByteSize() const {
  std::size_t bytes = values_.size() + offsets_.size() * sizeof(offsets_[0]) + validity_.size() * sizeof(validity_[0]);
  for (const Column& child : children_) bytes += child.ByteSize();
  return bytes;
}

char* Column::ExtendEqualStrings(std::size_t count, std::size_t length) {
  const std::size_t start = values_.size();
  if (start + count * length > INT32_MAX) ThrowTooLarge();
  offsets_.resize(size_ + count + 1);
  for (std::size_t i = 1; i <= count; ++i) offsets_[size_ + i] = static_cast<std::uint32_t>(start + i * length);
  size_ += count;
  return values_.Extend(count * length);
}

char* Column::ExtendStrings(std::span<const std::size_t> lengths) {
  const std::size_t start = values_.size();
  std::size_t end = start;
  offsets_.resize(size_ + lengths.size() + 1);
  std::uint32_t* offset = &offsets_[size_];
  for (const std::size_t length : lengths) *++offset = static_cast<std::uint32_t>(end += length);
  if (end > INT32_MAX) ThrowTooLarge();
  size_ += lengths.size();
  return values_.Extend(end - start);
}

void Column::AppendNull() {
  if (const std::size_t width = type_.Width()) {
    std::memset(values_.Extend(width), 0, width);
    ++size_;
  } else if (type_.kind() == TypeKind::kRow) {
    for (Column& child : children_) child.AppendNull();
    ++size_;
  } else {
    CloseValueAt(offsets_.back());
  }
  SetNull(size_ - 1);
}

void Column::CloseNested() {
  if (type_.kind() == TypeKind::kRow) {
    ++size_;
  } else {
    CloseValueAt(children_[0].size());
  }
}

void Column::AppendRange(const Column& from, std::size_t first, std::size_t count) {
  const std::size_t start = size_;
  if (const std::size_t width = type_.Width()) {
    values_.Append(from.values_.view().substr(first * width, count * width));
    size_ += count;
  } else if (type_.kind() == TypeKind::kRow) {
    for (std::size_t i = 0; i < children_.size(); ++i) children_[i].AppendRange(from.children_[i], first, count);
    size_ += count;
  } else {
    const std::size_t begin = from.offsets_[first];
    const std::size_t length = from.offsets_[first + count] - begin;
    const std::size_t base = offsets_.back();
    if (type_.IsVariableWidth()) values_.Append(from.values_.view().substr(begin, length));
    for (std::size_t i = 0; i < children_.size(); ++i) children_[i].AppendRange(from.children_[i], begin, length);
    if (base + length > INT32_MAX) ThrowTooLarge();
    offsets_.resize(start + count + 1);
    for (std::size_t i = 1; i <= count; ++i)
      offsets_[start + i] = static_cast<std::uint32_t>(base + from.offsets_[first + i] - begin);
    size_ += count;
  }
  if (!from.MayHaveNulls()) return;
  for (std::size_t i = 0; i < count; ++i) {
    if (from.IsNull(first + i)) SetNull(start + i);
  }
}

void Column::AppendRows(const Column& from, Rows rows) {
  const std::size_t start = size_;
  if (type_.IsNested()) {
    for (const std::uint32_t row : rows) AppendRange(from, row, 1);
    return;
  }
  if (type_.IsVariableWidth()) {
    const std::uint32_t* offsets = from.offsets_.data();
    const char* source = from.values_.data();
    std::vector<std::size_t> lengths(rows.size());
    for (std::size_t i = 0; i < rows.size(); ++i) lengths[i] = offsets[rows[i] + 1] - offsets[rows[i]];
    char* target = ExtendStrings(lengths);
    for (std::size_t i = 0; i < rows.size(); ++i)
      target = CopyBetweenBuffers({source + offsets[rows[i]], lengths[i]}, target);
  } else {
    VisitFixedWidth(type_, [&]<typename T>(T) {
      const T* source = from.Values<T>();
      T* target = Extend<T>(rows.size());
      for (std::size_t i = 0; i < rows.size(); ++i) target[i] = source[rows[i]];
    });
  }
  if (!from.MayHaveNulls()) return;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    if (from.IsNull(rows[i])) SetNull(start + i);
  }
}

void Column::SetNull(std::size_t row) {
  if (row / 64 >= validity_.size()) validity_.resize(row / 64 + 1, kAllValid);
  validity_[row / 64] &= ~(std::uint64_t{1} << (row % 64));
}

void Column::MergeNulls(const Column& other) {
  if (other.validity_.size() > validity_.size()) validity_.resize(other.validity_.size(), kAllValid);
  for (std::size_t i = 0; i < other.validity_.size(); ++i) validity_[i] &= other.validity_[i];
}

void Column::Truncate(std::size_t size) {
  size_ = size;
  if (size / 64 < validity_.size()) {
    validity_.resize(size / 64 + 1);
    validity_.back() |= kAllValid << (size % 64);
  }
  if (!offsets_.empty()) offsets_.resize(size + 1);
  const std::size_t end = offsets_.empty() ? size : offsets_.back();
  values_.Truncate(type_.IsVariableWidth() ? end : size * type_.Width());
  for (Column& child : children_) child.Truncate(end);
}

void Column::Reserve(std::size_t rows, std::size_t string_bytes) {
  values_.Reserve(type_.IsVariableWidth() ? string_bytes : rows * type_.Width());
  if (!offsets_.empty()) offsets_.reserve(rows + 1);
}

void Column::WriteTo(std::string& out) const {
  WriteVector(out, validity_);
  WriteVector(out, offsets_);
  AppendSized(out, values_.view());
  for (const Column& child : children_) child.WriteTo(out);
}

void Column::ReadFrom(ByteReader& in, std::size_t rows) {
  const bool has_offsets = !offsets_.empty();
  ReadVector(in, validity_);
  ReadVector(in, offsets_);
  values_.Append(in.ReadSized());
  size_ = rows;
  const std::size_t end = offsets_.empty() ? rows : offsets_.back();
  if (offsets_.size() != (has_offsets ? rows + 1 : 0) || !std::ranges::is_sorted(offsets_) ||
      values_.size() != (type_.IsVariableWidth() ? end : rows * type_.Width())) {
    Throw(Fault::kPermanent, "a column of type {} arrived damaged", type_.ToString());
  }
  for (Column& child : children_) child.ReadFrom(in, end);
}

void Column::ThrowTooLarge() { throw Error(Fault::kPermanent, "one column of a batch is over the limit of 2 GiB"); }

std::vector<Column> ColumnsFor(const Schema& schema) {
  std::vector<Column> columns;
  columns.reserve(schema.size());
  for (const Field& field : schema) columns.emplace_back(field.type);
  return columns;
}

Selection RowRange(std::size_t first, std::size_t count) {
  Selection rows(count);
  std::iota(rows.begin(), rows.end(), first);
  return rows;
}

Selection OtherRows(Rows rows, std::size_t count) {
  Selection others;
  others.reserve(count - rows.size());
  auto next = rows.begin();
  for (std::uint32_t row = 0; row < count; ++row) {
    if (next != rows.end() && *next == row) {
      ++next;
    } else {
      others.push_back(row);
    }
  }
  return others;
}

}  // namespace weir

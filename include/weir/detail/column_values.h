#pragma once

#include "weir/detail/column.h"

// Moves C++ values in and out of columns.

namespace weir {
inline namespace v1 {
namespace detail {

template <typename T>
void ReadRow(const ColumnView& rows, std::size_t row, T& value);

/// Overwrites `value`, so that one which is used again keeps its memory.
template <typename T>
void ReadValue(const ColumnView& column, std::size_t row, T& value) {
  if (column.IsNull(row)) {
    if constexpr (kIs<T, std::optional>) return value.reset();
    column.RefuseNull();
  }
  if constexpr (kIs<T, std::optional>) {
    if (!value) value = typename T::value_type{};
    ReadValue(column, row, *value);
  } else if constexpr (Plain<T>) {
    value = column.At<T>(row);
  } else if constexpr (std::is_same_v<T, bool>) {
    value = column.At<std::uint8_t>(row) != 0;
  } else if constexpr (std::is_same_v<T, Date>) {
    value = Date(std::chrono::days(column.At<std::int32_t>(row)));
  } else if constexpr (Text<T>) {
    value = column.BytesAt(row);
  } else if constexpr (std::is_same_v<T, Bytes>) {
    const auto bytes = std::as_bytes(std::span(column.BytesAt(row)));
    value.assign(bytes.begin(), bytes.end());
  } else if constexpr (kIs<T, std::vector>) {
    value.resize(column.Offset(row + 1) - column.Offset(row));
    for (std::size_t i = 0; i < value.size(); ++i) {
      // A std::vector<bool> has no references to read into.
      typename T::value_type element = std::move(value[i]);
      ReadValue(column.Child(0), column.Offset(row) + i, element);
      value[i] = std::move(element);
    }
  } else if constexpr (kIs<T, std::map>) {
    value.clear();
    for (std::size_t i = column.Offset(row); i < column.Offset(row + 1); ++i) {
      ReadValue(column.Child(1), i, value[std::string(column.Child(0).BytesAt(i))]);
    }
  } else if constexpr (Record<T>) {
    ReadRow(column, row, value);
  }
}

template <typename T>
void ReadRow(const ColumnView& rows, std::size_t row, T& value) {
  std::size_t index = 0;
  ForEachField(value, [&](auto& field) { ReadValue(rows.Child(index++), row, field); });
}

template <typename... Parts>
void WriteRow(ColumnBuilder& rows, const Parts&... parts);

template <typename T>
void WriteValue(ColumnBuilder& column, const T& value) {
  if constexpr (kIs<T, std::optional>) {
    value ? WriteValue(column, *value) : column.AddNull();
  } else if constexpr (Plain<T> || std::is_same_v<T, bool>) {
    column.Values().Put(value);
    column.Close();
  } else if constexpr (std::is_same_v<T, Date>) {
    WriteValue(column, static_cast<std::int32_t>(value.time_since_epoch().count()));
  } else if constexpr (Text<T> || std::is_same_v<T, Bytes>) {
    column.Values().Append({reinterpret_cast<const char*>(value.data()), value.size()});
    column.CloseSized();
  } else if constexpr (kIs<T, std::vector>) {
    for (const auto& element : value) WriteValue<typename T::value_type>(column.Child(0), element);
    column.CloseSized();
  } else if constexpr (kIs<T, std::map>) {
    for (const auto& [key, element] : value) {
      WriteValue(column.Child(0), key);
      WriteValue(column.Child(1), element);
    }
    column.CloseSized();
  } else if constexpr (Record<T>) {
    WriteRow(column, value);
  }
}

/// Adds one row, which has the fields of all the parts.
template <typename... Parts>
void WriteRow(ColumnBuilder& rows, const Parts&... parts) {
  std::size_t index = 0;
  (ForEachField(parts, [&](const auto& field) { WriteValue(rows.Child(index++), field); }), ...);
  rows.Close();
}

}  // namespace detail
}  // namespace v1
}  // namespace weir

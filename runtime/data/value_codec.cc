#include "runtime/data/value_codec.h"

#include <cmath>
#include <limits>

#include "runtime/base/hash.h"

namespace weir {
namespace {

constexpr std::uint64_t kSignBit = std::uint64_t{1} << 63;

template <typename T>
T ReverseBytes(T value) {
  if constexpr (sizeof(T) == 4) {
    return __builtin_bswap32(value);
  } else if constexpr (sizeof(T) == 8) {
    return __builtin_bswap64(value);
  } else {
    return UInt128{__builtin_bswap64(static_cast<std::uint64_t>(value))} << 64 |
           __builtin_bswap64(static_cast<std::uint64_t>(value >> 64));
  }
}

template <typename T>
void PutOrdered(char* to, T value) {
  if constexpr (std::is_same_v<T, double>) {
    if (std::isnan(value)) value = std::numeric_limits<double>::quiet_NaN();
    const auto bits = std::bit_cast<std::uint64_t>(value == 0 ? 0.0 : value);
    Store(to, ReverseBytes((bits & kSignBit) != 0 ? ~bits : bits ^ kSignBit));
  } else if constexpr (sizeof(T) == 1) {
    Store(to, value);
  } else {
    Store(to, ReverseBytes(static_cast<std::make_unsigned_t<T>>(value)) ^ 0x80U);
  }
}

template <typename T>
T TakeOrdered(ByteReader& in) {
  if constexpr (std::is_same_v<T, double>) {
    const auto bits = ReverseBytes(in.Read<std::uint64_t>());
    return std::bit_cast<double>((bits & kSignBit) != 0 ? bits ^ kSignBit : ~bits);
  } else if constexpr (sizeof(T) == 1) {
    return in.Read<T>();
  } else {
    return static_cast<T>(ReverseBytes(in.Read<std::make_unsigned_t<T>>() ^ 0x80U));
  }
}

void EncodeString(std::string_view text, Buffer& out) {
  for (std::size_t zero = 0; (zero = text.find('\0')) != std::string_view::npos; text.remove_prefix(zero + 1)) {
    out.Append(text.substr(0, zero + 1));
    *out.Extend(1) = '\xff';
  }
  out.Append(text);
  Store(out.Extend(2), std::uint16_t{0});
}

void DecodeString(ByteReader& in, Column& into) {
  std::string unescaped;
  while (true) {
    const std::string_view piece = in.Take(in.rest().find('\0'));
    const bool last = in.Take(2)[1] == '\0';
    if (last && unescaped.empty()) return into.Append(piece);
    unescaped += piece;
    if (last) return into.Append(unescaped);
    unescaped.push_back('\0');
  }
}

// The commonest key: one fixed-width column with no NULLs.
Column EncodePlainColumn(const Column& column) {
  Column encoded(TypeKind::kBytes);
  VisitFixedWidth(column.type(), [&]<typename T>(T) {
    char* to = encoded.ExtendEqualStrings(column.size(), 1 + sizeof(T));
    for (std::size_t row = 0; row < column.size(); ++row, to += 1 + sizeof(T)) {
      *to = 1;
      PutOrdered(to + 1, column.Get<T>(row));
    }
  });
  return encoded;
}

}  // namespace

void EncodeValue(const Column& column, std::size_t row, Buffer& out) {
  const Type& type = column.type();
  const bool null = column.IsNull(row);
  *out.Extend(1) = null ? 0 : 1;
  if (null) return;
  if (type.IsVariableWidth()) {
    EncodeString(column.GetString(row), out);
  } else if (!type.IsNested()) {
    VisitFixedWidth(type, [&]<typename T>(T) { PutOrdered(out.Extend(sizeof(T)), column.Get<T>(row)); });
  } else if (type.kind() == TypeKind::kRow) {
    for (std::size_t i = 0; i < type.children().size(); ++i) EncodeValue(column.child(i), row, out);
  } else {
    for (std::size_t element = column.Offset(row); element < column.Offset(row + 1); ++element) {
      *out.Extend(1) = 1;
      for (std::size_t i = 0; i < type.children().size(); ++i) EncodeValue(column.child(i), element, out);
    }
    *out.Extend(1) = 0;
  }
}

void DecodeValue(ByteReader& in, Column& into) {
  const Type& type = into.type();
  if (in.Read<char>() == 0) return into.AppendNull();
  if (type.IsVariableWidth()) return DecodeString(in, into);
  if (!type.IsNested()) return VisitFixedWidth(type, [&]<typename T>(T) { into.Append(TakeOrdered<T>(in)); });
  const auto decode_children = [&] {
    for (std::size_t i = 0; i < type.children().size(); ++i) DecodeValue(in, into.child(i));
  };
  if (type.kind() == TypeKind::kRow) {
    decode_children();
  } else {
    while (in.Read<char>() != 0) decode_children();
  }
  into.CloseNested();
}

Column EncodeRows(std::span<const ColumnPtr> columns, std::size_t rows) {
  if (columns.size() == 1 && columns[0]->type().Width() > 0 && !columns[0]->MayHaveNulls()) {
    return EncodePlainColumn(*columns[0]);
  }
  Column encoded(TypeKind::kBytes);
  encoded.Reserve(rows);
  Buffer scratch;
  for (std::size_t row = 0; row < rows; ++row) {
    scratch.Truncate(0);
    for (const ColumnPtr& column : columns) EncodeValue(*column, row, scratch);
    encoded.Append(scratch.view());
  }
  return encoded;
}

void DecodeRow(std::string_view encoded, std::span<Column> columns) {
  ByteReader in(encoded);
  for (Column& column : columns) DecodeValue(in, column);
}

Keys Keys::Of(const Batch& batch, Rows key_columns) {
  std::vector<ColumnPtr> columns;
  for (const std::uint32_t index : key_columns) columns.push_back(batch.columns[index]);
  return OfEncoded(Share(EncodeRows(columns, batch.rows)));
}

Keys Keys::OfEncoded(ColumnPtr encoded) {
  Keys keys{.encoded = std::move(encoded)};
  keys.hashes.resize(keys.encoded->size());
  for (std::size_t row = 0; row < keys.size(); ++row) keys.hashes[row] = Hash(keys[row]);
  return keys;
}

}  // namespace weir

#include "runtime/data/value_codec.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "runtime/base/hash.h"

namespace weir {
namespace {

constexpr std::uint64_t kSignBit = std::uint64_t{1} << 63;
// Rows are written and read a column at a time, as many as stay in the processor's nearest cache.
constexpr std::size_t kChunkRows = 64;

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

// Each reader is within a Buffer, and moves past its value.
void DecodeColumn(std::span<ByteReader> readers, Column& into) {
  if (into.type().Width() > 0) {
    return VisitFixedWidth(into.type(), [&]<typename T>(T) {
      const std::size_t first = into.size();
      T* values = into.Extend<T>(readers.size());
      for (std::size_t i = 0; i < readers.size(); ++i) {
        const bool null = readers[i].Read<char>() == 0;
        values[i] = null ? T{} : TakeOrdered<T>(readers[i]);
        if (null) into.SetNull(first + i);
      }
    });
  }
  const bool strings = into.type().IsVariableWidth();
  for (ByteReader& in : readers) {
    const std::string_view rest = in.rest();
    const std::size_t zero = strings ? rest.find('\0') : 0;
    if (zero == 0 || zero >= rest.size() - 1 || rest[zero + 1] != '\0') {
      DecodeValue(in, into);
      continue;
    }
    into.AppendFromBuffer({rest.data() + 1, zero - 1});
    in.Take(zero + 2);
  }
}

// Writes one column of encoded rows.
class ColumnEncoder {
 public:
  ColumnEncoder(const Column& column, Rows rows) : column_(column), rows_(rows) {
    if (!column.type().IsNested() && (column.type().Width() > 0 || column.bytes().find('\0') == std::string_view::npos))
      return;
    unusual_.emplace(TypeKind::kBytes);
    Buffer value;
    for (const std::uint32_t row : rows) {
      value.Truncate(0);
      EncodeValue(column, row, value);
      unusual_->Append(value.view());
    }
  }

  void AddSizesTo(std::span<std::size_t> sizes) const {
    const std::size_t width = column_.type().Width();
    if (width > 0 && !column_.MayHaveNulls()) {
      for (std::size_t& size : sizes) size += 1 + width;
      return;
    }
    for (std::size_t i = 0; i < sizes.size(); ++i) {
      sizes[i] += unusual_                   ? unusual_->GetString(i).size()
                  : column_.IsNull(rows_[i]) ? 1
                  : width > 0                ? 1 + width
                                             : 3 + column_.GetString(rows_[i]).size();
    }
  }

  // Writes the values from the `first` on, one at each of `places`, which move past them.
  void Write(std::size_t first, std::span<char*> places) const {
    if (unusual_) {
      for (char*& place : places) place = CopyBytes(unusual_->GetString(first++), place);
    } else if (column_.type().Width() > 0) {
      VisitFixedWidth(column_.type(), [&]<typename T>(T) {
        WriteEach(first, places, [values = column_.Values<T>()](std::uint32_t row, char* to) {
          PutOrdered(to, values[row]);
          return to + sizeof(T);
        });
      });
    } else {
      WriteEach(first, places, [&](std::uint32_t row, char* to) {
        to = CopyBytes(column_.GetString(row), to);
        Store(to, std::uint16_t{0});
        return to + 2;
      });
    }
  }

 private:
  template <typename Put>
  void WriteEach(std::size_t first, std::span<char*> places, Put put) const {
    const bool may_be_null = column_.MayHaveNulls();
    const std::uint32_t* row = &rows_[first];
    for (char*& place : places) {
      char* const to = place;
      const bool null = may_be_null && column_.IsNull(*row);
      *to = null ? 0 : 1;
      place = null ? to + 1 : put(*row, to + 1);
      ++row;
    }
  }

  const Column& column_;
  Rows rows_;
  // Nested values, and strings among which is a zero, are encoded beforehand.
  std::optional<Column> unusual_;
};

// No encoding is the start of another, so flipping every bit turns the order round.
void Collate(char* value, const char* end, Collation collation) {
  *value = (*value == 0) == collation.nulls_last ? 1 : 0;
  if (!collation.descending) return;
  for (++value; end - value >= 8; value += 8) Store(value, ~Load<std::uint64_t>(value));
  for (; value != end; ++value) *value = static_cast<char>(~*value);
}

Column EncodeColumns(std::span<const ColumnPtr> columns, Rows rows, std::span<const Collation> collations,
                     std::size_t spare) {
  std::vector<ColumnEncoder> encoders;
  encoders.reserve(columns.size());
  std::vector<std::size_t> sizes(rows.size(), spare);
  for (const ColumnPtr& column : columns) encoders.emplace_back(*column, rows).AddSizesTo(sizes);
  Column encoded(TypeKind::kBytes);
  char* next_row = encoded.ExtendStrings(sizes);
  std::array<char*, kChunkRows> places{};
  for (std::size_t first = 0; first < rows.size(); first += kChunkRows) {
    const std::size_t count = std::min(kChunkRows, rows.size() - first);
    for (std::size_t i = 0; i < count; ++i) places[i] = std::exchange(next_row, next_row + sizes[first + i]);
    for (std::size_t column = 0; column < columns.size(); ++column) {
      const auto starts = places;
      encoders[column].Write(first, std::span(places).first(count));
      for (std::size_t i = 0; !collations.empty() && i < count; ++i) Collate(starts[i], places[i], collations[column]);
    }
  }
  return encoded;
}

// The commonest key: one fixed-width column with no NULLs.
Column EncodePlainColumn(const Column& column) {
  Column encoded(TypeKind::kBytes);
  VisitFixedWidth(column.type(), [&]<typename T>(T) {
    char* to = encoded.ExtendEqualStrings(column.size(), 1 + sizeof(T));
    for (const T value : std::span(column.Values<T>(), column.size())) {
      *to = 1;
      PutOrdered(to + 1, value);
      to += 1 + sizeof(T);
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
  return EncodeRows(columns, RowRange(0, rows));
}

Column EncodeRows(std::span<const ColumnPtr> columns, Rows rows) { return EncodeColumns(columns, rows, {}, 0); }

Column EncodeForSorting(std::span<const ColumnPtr> columns, std::span<const Collation> collations, std::size_t rows,
                        std::size_t spare) {
  return EncodeColumns(columns, RowRange(0, rows), collations, spare);
}

void DecodeRow(std::string_view encoded, std::span<Column> columns) {
  ByteReader in(encoded);
  for (Column& column : columns) DecodeValue(in, column);
}

void DecodeRows(const Column& encoded, std::span<Column> columns) {
  std::vector<ByteReader> readers;
  readers.reserve(kChunkRows);
  for (std::size_t first = 0; first < encoded.size(); first += kChunkRows) {
    readers.clear();
    for (std::size_t row = first; row < std::min(first + kChunkRows, encoded.size()); ++row)
      readers.emplace_back(encoded.GetString(row));
    for (Column& column : columns) {
      DecodeColumn(readers, column);
      // The first rows show about how much room all will need.
      if (first == 0 && column.size() == kChunkRows)
        column.Reserve(encoded.size(),
                       std::min(column.bytes().size() * encoded.size() / (kChunkRows * 7 / 8), encoded.bytes().size()));
    }
  }
}

Keys Keys::Of(const Batch& batch, Rows key_columns) {
  std::vector<ColumnPtr> columns;
  for (const std::uint32_t index : key_columns) columns.push_back(batch.columns[index]);
  return OfEncoded(Share(EncodeRows(columns, batch.rows)));
}

Keys Keys::OfEncoded(ColumnPtr encoded) {
  Keys keys{.encoded = std::move(encoded)};
  keys.hashes.resize(keys.encoded->size());
  HashEach(keys.encoded->bytes().data(), keys.encoded->offsets(), keys.hashes);
  return keys;
}

}  // namespace weir

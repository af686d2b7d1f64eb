#include <algorithm>

#include "operators/formats/avro/avro_schema.h"
#include "operators/formats/binary_formats.h"
#include "runtime/base/text.h"
#include "runtime/data/decimal.h"

namespace weir {
namespace {

using Kind = AvroType::Kind;

// Appends one value of a column.
using ValueWriter = std::function<void(std::string& out, const Column& column, std::size_t row)>;

void AppendLong(std::string& out, std::int64_t number) {
  std::uint64_t zigzag = static_cast<std::uint64_t>(number) << 1 ^ static_cast<std::uint64_t>(number >> 63);
  for (; zigzag >= 0x80; zigzag >>= 7) out.push_back(static_cast<char>(zigzag | 0x80));
  out.push_back(static_cast<char>(zigzag));
}

void AppendBytes(std::string& out, const AvroType& type, std::string_view bytes) {
  if (type.kind != Kind::kFixed) AppendLong(out, std::ssize(bytes));
  if (type.kind == Kind::kFixed && bytes.size() != type.size)
    Throw(Fault::kPermanent, "the value does not have the {} bytes of its Avro type", type.size);
  out += bytes;
}

std::optional<std::size_t> NullBranchOf(const AvroType& type) {
  const auto found = std::ranges::find(type.children, Kind::kNull, &AvroType::kind);
  return type.kind == Kind::kUnion && found != type.children.end() ? std::optional(found - type.children.begin())
                                                                   : std::nullopt;
}

ValueWriter WriterFor(const AvroType& type, const Field& field);

// `column_at` gives the columns of `fields`.
template <typename Holder, typename ColumnAt>
auto RecordWriterFor(const AvroType& type, const Schema& fields, ColumnAt column_at) {
  for (const Field& field : fields) {
    if (std::ranges::find(type.names, field.name) == type.names.end())
      Throw(Fault::kPermanent, "the Avro schema has no field {}{}", Quote(field.name), Suggest(field.name, type.names));
  }
  std::vector<std::function<void(std::string&, const Holder&, std::size_t)>> writers;
  for (std::size_t i = 0; i < type.names.size(); ++i) {
    if (const std::optional<std::size_t> place = FindField(fields, type.names[i])) {
      writers.emplace_back(
          [=, write = WriterFor(*type.children[i], fields[*place])](
              std::string& out, const Holder& holder, std::size_t row) { write(out, column_at(holder, *place), row); });
      continue;
    }
    const std::optional<std::size_t> null = NullBranchOf(*type.children[i]);
    if (!null)
      Throw(Fault::kPermanent, "the Avro field {} cannot be null, and no column has its name", Quote(type.names[i]));
    writers.emplace_back([null](std::string& out, const Holder&, std::size_t) { AppendLong(out, *null); });
  }
  return [writers](std::string& out, const Holder& holder, std::size_t row) {
    for (const auto& write : writers) write(out, holder, row);
  };
}

ValueWriter BlocksWriterFor(const AvroType& type, const Field& field) {
  const std::size_t values = type.kind == Kind::kMap ? 1 : 0;
  return [&type, values, write = WriterFor(*type.children[0], {field.name, field.type.children()[values].type})](
             std::string& out, const Column& column, std::size_t row) {
    if (const std::uint32_t count = column.Offset(row + 1) - column.Offset(row)) AppendLong(out, count);
    for (std::uint32_t item = column.Offset(row); item < column.Offset(row + 1); ++item) {
      if (values == 1) AppendBytes(out, type, column.child(0).GetString(item));
      write(out, column.child(values), item);
    }
    AppendLong(out, 0);
  };
}

void AppendDecimalBytes(std::string& out, const AvroType& type, const Column& column, std::size_t row) {
  const std::optional<Int128> digits = Rescale({column.Get<Int128>(row), column.type().scale()}, type.scale);
  if (!digits) Throw(Fault::kPermanent, "the decimal is too large for its Avro type");
  std::string bytes(BytesOf(*digits));
  const char sign = *digits < 0 ? -1 : 0;
  while (bytes.size() > 1 && bytes.back() == sign && (bytes[bytes.size() - 2] < 0) == (sign < 0)) bytes.pop_back();
  bytes.resize(std::max(bytes.size(), type.size), sign);
  AppendBytes(out, type, std::string(bytes.rbegin(), bytes.rend()));
}

ValueWriter IntegerWriterFor(const AvroType& type, const Type& given) {
  const bool fits = type.is_date          ? given.kind() == TypeKind::kDate
                    : type.per_second > 0 ? given.kind() == TypeKind::kTimestamp
                                          : given.IsInteger() || given.kind() == TypeKind::kInterval;
  if (!fits) return nullptr;
  return [&type](std::string& out, const Column& column, std::size_t row) {
    Int128 number = column.type().Width() == 4 ? column.Get<std::int32_t>(row) : column.Get<std::int64_t>(row);
    if (type.per_second > kSecond) number *= type.per_second / kSecond;
    if (type.per_second > 0 && type.per_second < kSecond)
      number = FloorDiv(static_cast<Micros>(number), kSecond / type.per_second);
    if (number != (type.kind == Kind::kInt ? static_cast<std::int32_t>(number) : static_cast<std::int64_t>(number)))
      Throw(Fault::kPermanent, "the number is too large for its Avro type");
    AppendLong(out, static_cast<std::int64_t>(number));
  };
}

// For values that are not NULL. Null if the types do not fit.
ValueWriter PlainWriterFor(const AvroType& type, const Field& field) {
  const TypeKind given = field.type.kind();
  const auto is = [&](Kind kind, TypeKind wanted) { return type.kind == kind && given == wanted; };
  if (type.kind == Kind::kInt || type.kind == Kind::kLong) return IntegerWriterFor(type, field.type);
  if (is(Kind::kArray, TypeKind::kArray) || is(Kind::kMap, TypeKind::kMap)) return BlocksWriterFor(type, field);
  if (is(Kind::kRecord, TypeKind::kRow))
    return RecordWriterFor<Column>(
        type, field.type.children(),
        [](const Column& row, std::size_t place) -> const Column& { return row.child(place); });
  if (type.scale >= 0) {
    if (given != TypeKind::kDecimal || field.type.scale() > type.scale) return nullptr;
    return [&type](std::string& out, const Column& column, std::size_t row) {
      AppendDecimalBytes(out, type, column, row);
    };
  }
  if (is(Kind::kBoolean, TypeKind::kBoolean))
    return [](std::string& out, const Column& column, std::size_t row) { out.push_back(column.IsTrue(row) ? 1 : 0); };
  if (is(Kind::kDouble, TypeKind::kDouble) || is(Kind::kFloat, TypeKind::kDouble)) {
    return [&type](std::string& out, const Column& column, std::size_t row) {
      const auto number = column.Get<double>(row);
      type.kind == Kind::kFloat ? AppendRaw(out, static_cast<float>(number)) : AppendRaw(out, number);
    };
  }
  if (is(Kind::kString, TypeKind::kString) || is(Kind::kBytes, TypeKind::kBytes) || is(Kind::kFixed, TypeKind::kBytes))
    return [&type](std::string& out, const Column& column, std::size_t row) {
      AppendBytes(out, type, column.GetString(row));
    };
  if (!is(Kind::kEnum, TypeKind::kString)) return nullptr;
  return [&type](std::string& out, const Column& column, std::size_t row) {
    const auto found = std::ranges::find(type.names, column.GetString(row));
    if (found == type.names.end())
      Throw(Fault::kPermanent, "{} is no symbol of its Avro enum", Quote(column.GetString(row)));
    AppendLong(out, found - type.names.begin());
  };
}

ValueWriter WriterFor(const AvroType& type, const Field& field) {
  const bool is_union = type.kind == Kind::kUnion;
  for (std::size_t branch = 0; branch < (is_union ? type.children.size() : 1); ++branch) {
    const ValueWriter write = PlainWriterFor(is_union ? *type.children[branch] : type, field);
    if (!write) continue;
    return [=, null = NullBranchOf(type), name = field.name](std::string& out, const Column& column, std::size_t row) {
      if (column.IsNull(row) && !null) Throw(Fault::kPermanent, "the Avro field {} cannot be null", Quote(name));
      if (is_union) AppendLong(out, static_cast<std::int64_t>(column.IsNull(row) ? *null : branch));
      if (!column.IsNull(row)) write(out, column, row);
    };
  }
  Throw(Fault::kPermanent, "the Avro field {} cannot hold {}; convert it with CAST", Quote(field.name),
        field.type.ToString());
}

class AvroEncoder final : public MessageEncoder {
 public:
  AvroEncoder(const proto::Format& format, const Schema& columns, std::string frame)
      : schema_(format), frame_(std::move(frame)) {
    if (schema_.root().kind != Kind::kRecord) Throw(Fault::kPermanent, "expected the Avro schema of a record");
    write_ = RecordWriterFor<Batch>(
        schema_.root(), columns,
        [](const Batch& batch, std::size_t place) -> const Column& { return *batch.columns[place]; });
  }

  void Append(std::string& out, const Batch& batch, std::size_t row) override { write_(out += frame_, batch, row); }

 private:
  const AvroSchema schema_;
  const std::string frame_;
  std::function<void(std::string&, const Batch&, std::size_t)> write_;
};

}  // namespace

std::unique_ptr<MessageEncoder> MakeAvroEncoder(const proto::Format& format, const Schema& schema) {
  return std::make_unique<AvroEncoder>(format, schema, RegisterSchema(format));
}

void CheckAvroSchema(const proto::Format& format, const Schema& written) {
  written.empty() ? void(AvroSchema(format)) : void(AvroEncoder(format, written, ""));
}

}  // namespace weir

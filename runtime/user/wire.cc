#include "runtime/user/wire.h"

#include "runtime/base/text.h"
#include "runtime/data/decimal.h"
#include "runtime/expr/type_parser.h"

namespace weir {
namespace {

constexpr std::size_t kAlignment = 8;
constexpr std::size_t kMaxFields = 10'000;

std::size_t Padded(std::size_t size) { return (size + kAlignment - 1) / kAlignment * kAlignment; }
bool HasOffsets(const Type& type) { return type.Width() == 0 && type.kind() != TypeKind::kRow; }

template <typename T, typename Predicate>
bool AllHold(const Column& column, Predicate holds) {
  for (std::size_t row = 0; row < column.size(); ++row) {
    if (!holds(column.Get<T>(row)) && !column.IsNull(row)) return false;
  }
  return true;
}

// What is wrong with a value that no source would let in, or "".
std::string FlawIn(const Column& column) {
  const Type& type = column.type();
  switch (type.kind()) {
    case TypeKind::kString:
      return IsAscii(column.bytes()) || AllHold<std::string_view>(column, IsUtf8) ? "" : "a string that is not UTF-8";
    case TypeKind::kBoolean:
      return AllHold<std::uint8_t>(column, [](int value) { return value <= 1; }) ? "" : "a boolean that is not 0 or 1";
    case TypeKind::kTimestamp:
      return AllHold<Micros>(column, IsValidTimestamp) ? "" : "a timestamp outside the years 1 to 9999";
    case TypeKind::kDate:
      return AllHold<std::int32_t>(column,
                                   [](int day) { return day >= kMinTimestamp / kDay && day <= kMaxTimestamp / kDay; })
                 ? ""
                 : "a date outside the years 1 to 9999";
    case TypeKind::kDecimal:
      return AllHold<Int128>(column, [limit = PowerOfTen(type.precision())](
                                         Int128 value) { return value < limit && value > -limit; })
                 ? ""
                 : "a number that overflows " + type.ToString();
    default:
      for (std::size_t i = 0; i < type.children().size(); ++i) {
        if (std::string flaw = FlawIn(column.child(i)); !flaw.empty()) return flaw;
      }
      return type.kind() == TypeKind::kMap && column.child(0).MayHaveNulls() ? "a map with a NULL for a key" : "";
  }
}

}  // namespace

WireWriter& WireWriter::Int(std::int64_t value) {
  AppendRaw(bytes_, value);
  return *this;
}

WireWriter& WireWriter::Text(std::string_view bytes) {
  Int(std::ssize(bytes));
  bytes_.append(bytes).append(Padded(bytes.size()) - bytes.size(), '\0');
  return *this;
}

WireWriter& WireWriter::Texts(const Pairs& pairs) {
  Int(2 * std::ssize(pairs));
  for (const auto& [name, value] : pairs) Text(name).Text(value);
  return *this;
}

WireWriter& WireWriter::Fields(const Schema& schema) {
  Pairs pairs;
  for (const Field& field : schema) pairs.emplace_back(field.name, field.type.ToString());
  return Texts(pairs);
}

WireWriter& WireWriter::Values(const Column& column) {
  std::vector<std::uint8_t> validity(column.MayHaveNulls() ? (column.size() + 7) / 8 : 0);
  for (std::size_t row = 0; !validity.empty() && row < column.size(); ++row)
    validity[row / 8] |= column.IsNull(row) ? 0 : 1 << (row % 8);
  Array(validity);
  const Type& type = column.type();
  if (HasOffsets(type))
    Text({reinterpret_cast<const char*>(column.offsets()), (column.size() + 1) * sizeof(std::uint32_t)});
  if (!type.IsNested()) Text(column.bytes());
  for (std::size_t i = 0; i < type.children().size(); ++i) Values(column.child(i));
  return *this;
}

WireWriter& WireWriter::Table(const Batch& batch) {
  bytes_.reserve(bytes_.size() + 2 * batch.ByteSize());
  Int(static_cast<std::int64_t>(batch.rows));
  for (const ColumnPtr& column : batch.columns) Values(*column);
  return *this;
}

void WireReader::Require(bool holds) {
  if (!holds) throw Error(Fault::kPermanent, "its answer is damaged, as if it had written over its memory");
}

std::string_view WireReader::Take(std::size_t size) {
  Require(size <= bytes_.size() - at_);
  return std::string_view(bytes_).substr(std::exchange(at_, at_ + size), size);
}

std::int64_t WireReader::Int() { return Load<std::int64_t>(Take(sizeof(std::int64_t)).data()); }

std::size_t WireReader::Count(std::size_t most) {
  const std::int64_t count = Int();
  Require(count >= 0 && std::cmp_less_equal(count, most));
  return count;
}

std::string_view WireReader::Text() {
  const std::size_t size = Count(bytes_.size());
  return Take(Padded(size)).substr(0, size);
}

Schema WireReader::Fields() {
  Schema schema(Count(2 * kMaxFields) / 2);
  for (Field& field : schema) {
    field.name = RepairUtf8(Text());
    const std::string type(Text());
    try {
      field.type = ParseType(type);
    } catch (const std::exception& error) {
      Throw(Fault::kPermanent, "its column {} has the type {}: {}", Quote(field.name), Quote(type), error.what());
    }
  }
  return schema;
}

// Into the form that a channel has, whose reader checks the sizes.
void WireReader::Transcribe(const Type& type, std::size_t rows, std::string& out) {
  std::string validity(Text().substr(0, (rows + 7) / 8));
  Require(validity.empty() || validity.size() == (rows + 7) / 8);
  if (!validity.empty() && rows % 8 != 0) validity.back() = static_cast<char>(validity.back() | 0xFF << (rows % 8));
  validity.erase(validity.find_last_not_of('\xff') + 1);
  validity.resize(Padded(validity.size()), '\xff');
  AppendSized(out, validity);
  const std::string_view offsets = HasOffsets(type) ? Text() : "";
  AppendSized(out, offsets);
  if (HasOffsets(type)) {
    Require(offsets.size() == (rows + 1) * sizeof(std::uint32_t) && Load<std::uint32_t>(offsets.data()) == 0);
    rows = Load<std::uint32_t>(offsets.data() + rows * sizeof(std::uint32_t));
  }
  AppendSized(out, type.IsNested() ? "" : Text());
  for (const Field& child : type.children()) Transcribe(child.type, rows, out);
}

Column WireReader::Values(const Type& type, std::size_t rows, const std::string& name) {
  std::string transcribed;
  Transcribe(type, rows, transcribed);
  ByteReader in(transcribed);
  Column column(type);
  column.ReadFrom(in, rows);
  if (const std::string flaw = FlawIn(column); !flaw.empty()) Throw(Fault::kPermanent, "it gave {} in {}", flaw, name);
  return column;
}

Batch WireReader::Table(const Schema& schema) {
  Batch batch{.rows = Count(INT32_MAX)};
  for (const Field& field : schema)
    batch.columns.push_back(Share(Values(field.type, batch.rows, "the column " + Quote(field.name))));
  return batch;
}

}  // namespace weir

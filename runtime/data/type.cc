#include "runtime/data/type.h"

#include <algorithm>
#include <array>

#include "runtime/base/backquote.h"
#include "runtime/base/text.h"

namespace weir {
namespace {

constexpr std::array<std::string_view, 14> kKindNames{"null",     "boolean", "int",   "bigint", "decimal",
                                                      "double",   "string",  "bytes", "date",   "timestamp",
                                                      "interval", "array",   "map",   "row"};

std::string AsIdentifier(const std::string& name) {
  const bool plain = !name.empty() && !IsDigit(name[0]) &&
                     std::ranges::all_of(name, [](char c) { return IsLetter(c) || IsDigit(c) || c == '_'; });
  return plain ? name : Backquote(name);
}

}  // namespace

Type Type::Decimal(int precision, int scale) {
  Type type(TypeKind::kDecimal);
  type.precision_ = static_cast<std::uint8_t>(precision);
  type.scale_ = static_cast<std::uint8_t>(scale);
  return type;
}

Type Type::Array(Type element) {
  Type type = Row({{"element", std::move(element)}});
  type.kind_ = TypeKind::kArray;
  return type;
}

Type Type::Map(Type value) {
  Type type = Row({{"key", TypeKind::kString}, {"value", std::move(value)}});
  type.kind_ = TypeKind::kMap;
  return type;
}

Type Type::Row(Schema fields) {
  Type type(TypeKind::kRow);
  type.children_ = std::make_shared<const Schema>(std::move(fields));
  return type;
}

Type Type::Instant(std::string zone) {
  Type type(TypeKind::kTimestamp);
  if (!zone.empty()) type.zone_ = std::make_shared<const std::string>(std::move(zone));
  return type;
}

const Schema& Type::children() const {
  static const Schema none;
  return children_ ? *children_ : none;
}

std::string Type::ToString() const {
  switch (kind_) {
    case TypeKind::kDecimal:
      return fmt::format("decimal({},{})", precision(), scale());
    case TypeKind::kTimestamp:
      return zone_ ? fmt::format("timestamp_ltz('{}')", *zone_) : "timestamp";
    case TypeKind::kArray:
      return fmt::format("array<{}>", children()[0].type.ToString());
    case TypeKind::kMap:
      return fmt::format("map<string,{}>", children()[1].type.ToString());
    case TypeKind::kRow:
      return fmt::format("row<{}>", weir::ToString(children()));
    default:
      return std::string(kKindNames[static_cast<std::size_t>(kind_)]);
  }
}

bool Type::operator==(const Type& other) const {
  return kind_ == other.kind_ && precision_ == other.precision_ && scale_ == other.scale_ &&
         (children_ == other.children_ || children() == other.children()) &&
         (zone_ == other.zone_ || zone() == other.zone());
}

std::optional<std::size_t> FindField(const Schema& schema, std::string_view name) {
  const auto found = std::ranges::find(schema, name, &Field::name);
  if (found == schema.end()) return std::nullopt;
  return found - schema.begin();
}

std::vector<std::string> FieldNames(const Schema& schema) {
  std::vector<std::string> names;
  for (const Field& field : schema) names.push_back(field.name);
  return names;
}

std::string ToString(const Schema& schema) {
  std::vector<std::string> fields;
  for (const Field& field : schema) fields.push_back(AsIdentifier(field.name) + " " + field.type.ToString());
  return Join(fields);
}

}  // namespace weir

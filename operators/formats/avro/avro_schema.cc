#include "operators/formats/avro/avro_schema.h"

#include <algorithm>
#include <array>

#include "operators/formats/binary_formats.h"
#include "runtime/base/json.h"
#include "runtime/data/decimal.h"

namespace weir {
namespace {

namespace json = boost::json;
using Kind = AvroType::Kind;

// In the order of Kind.
constexpr std::array<std::string_view, 13> kKindNames{"null",   "boolean", "int",  "long",  "float", "double", "bytes",
                                                      "string", "record",  "enum", "array", "map",   "fixed"};

std::optional<Kind> KindNamed(std::string_view name) {
  const auto* found = std::ranges::find(kKindNames, name);
  return found != kKindNames.end() ? std::optional(static_cast<Kind>(found - kKindNames.begin())) : std::nullopt;
}

// One that is unknown, or on the wrong type, is to be ignored.
void ReadLogicalType(const json::value& schema, AvroType& type) {
  const std::string logical = StringIn(schema, "logicalType");
  type.is_date = logical == "date" && type.kind == Kind::kInt;
  if (type.kind == Kind::kLong && logical.find("timestamp-") != std::string::npos)
    type.per_second = logical.ends_with("millis") ? 1000 : logical.ends_with("micros") ? 1'000'000 : 1'000'000'000;
  if (logical == "decimal" && (type.kind == Kind::kBytes || type.kind == Kind::kFixed)) {
    const double scale = NumberIn(schema, "scale");
    if (scale < 0 || scale > kMaxDecimalDigits) Throw(Fault::kPermanent, "a decimal's scale is over the limit of 38");
    type.scale = static_cast<int>(scale);
  }
}

json::value SchemaOf(const Type& type, int& records);

json::value RecordOf(const Schema& columns, int& records) {
  const std::string name = records++ == 0 ? "record" : fmt::format("record_{}", records - 1);
  json::array fields;
  for (const Field& field : columns) {
    const auto is_plain = [](char c) { return IsLetter(c) || IsDigit(c) || c == '_'; };
    if (IsDigit(field.name[0]) || !std::ranges::all_of(field.name, is_plain))
      Throw(Fault::kPermanent, "Avro's names have only letters, digits and _; rename the column {}", Quote(field.name));
    fields.emplace_back(
        json::object{{"name", field.name}, {"type", SchemaOf(field.type, records)}, {"default", nullptr}});
  }
  return json::object{{"type", "record"}, {"name", name}, {"fields", std::move(fields)}};
}

json::value ValueSchemaOf(const Type& type, int& records) {
  switch (type.kind()) {
    case TypeKind::kBigInt:
    case TypeKind::kInterval:
      return "long";
    case TypeKind::kDecimal:
      return json::object{
          {"type", "bytes"}, {"logicalType", "decimal"}, {"precision", type.precision()}, {"scale", type.scale()}};
    case TypeKind::kDate:
      return json::object{{"type", "int"}, {"logicalType", "date"}};
    case TypeKind::kTimestamp:
      return json::object{{"type", "long"}, {"logicalType", "timestamp-micros"}};
    case TypeKind::kArray:
      return json::object{{"type", "array"}, {"items", SchemaOf(type.children()[0].type, records)}};
    case TypeKind::kMap:
      return json::object{{"type", "map"}, {"values", SchemaOf(type.children()[1].type, records)}};
    case TypeKind::kRow:
      return RecordOf(type.children(), records);
    default:
      return json::string(type.ToString());
  }
}

json::value SchemaOf(const Type& type, int& records) { return json::array{"null", ValueSchemaOf(type, records)}; }

}  // namespace

AvroSchema::AvroSchema(const proto::Format& format) {
  // The first refers to the others, and each of those only to earlier ones.
  for (int i = 1; i <= format.schemas_size(); ++i)
    root_ = Parse(ParseJson(format.schemas(i % format.schemas_size()).text(), "the Avro schema"), "");
  if (root_ == nullptr) Throw(Fault::kPermanent, "there is no Avro schema");
}

const AvroType* AvroSchema::Parse(const json::value& schema, const std::string& space) {
  if (schema.is_object()) return ParseObject(schema, space);
  if (schema.is_array()) {
    AvroType& type = types_.emplace_back(AvroType{Kind::kUnion});
    for (const json::value& branch : schema.get_array()) type.children.push_back(Parse(branch, space));
    return &type;
  }
  const std::string name = schema.is_string() ? std::string(schema.get_string()) : json::serialize(schema) + " alone";
  if (const std::optional<Kind> kind = KindNamed(name); kind && *kind <= Kind::kString)
    return &types_.emplace_back(AvroType{*kind});
  for (const std::string& full : {fmt::format("{}.{}", space, name), "." + name, name}) {
    if (named_.contains(full)) return named_.at(full);
  }
  Throw(Fault::kPermanent, "the Avro schema has the unknown type {}", Quote(name));
}

const AvroType* AvroSchema::ParseObject(const json::value& schema, std::string space) {
  const std::optional<Kind> kind = KindNamed(StringIn(schema, "type"));
  if (!kind) return Parse(Member(schema, "type"), space);
  AvroType& type = types_.emplace_back(AvroType{*kind});
  if (std::string name = StringIn(schema, "name"); !name.empty()) {
    if (Member(schema, "namespace").is_string()) space = StringIn(schema, "namespace");
    if (name.find('.') == std::string::npos) name = space + "." + name;
    space = name.substr(0, name.rfind('.'));
    named_[name] = &type;
  }
  for (const json::value& field : ArrayIn(schema, *kind == Kind::kRecord ? "fields" : "")) {
    type.names.push_back(StringIn(field, "name"));
    type.children.push_back(Parse(Member(field, "type"), space));
  }
  for (const json::value& symbol : ArrayIn(schema, *kind == Kind::kEnum ? "symbols" : ""))
    type.names.emplace_back(symbol.is_string() ? symbol.get_string() : "");
  if (*kind == Kind::kArray || *kind == Kind::kMap)
    type.children.push_back(Parse(Member(schema, *kind == Kind::kArray ? "items" : "values"), space));
  type.size = static_cast<std::size_t>(std::clamp<double>(NumberIn(schema, "size"), 0, kMaxRecordBytes));
  ReadLogicalType(schema, type);
  return &type;
}

std::string AvroSchemaFor(const Schema& schema) {
  int records = 0;
  return json::serialize(RecordOf(schema, records));
}

}  // namespace weir

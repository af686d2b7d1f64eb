#include <cmath>

#include "operators/connectors/datagen/generator.h"
#include "operators/formats/record_builder.h"
#include "operators/registry.h"
#include "operators/source/source_operator.h"
#include "operators/source/source_plan.h"

namespace weir {
namespace {

using proto::GeneratedField;

constexpr double kLargestNumber = 1e15;  // A double holds every whole number up to here.
constexpr double kDefaultKeys = 100;
constexpr double kDefaultMax = 1000;

class DatagenLister final : public SplitLister {
 public:
  explicit DatagenLister(const proto::Node& node) : settings_(ConnectorOf<proto::Datagen>(node)) {}

  std::vector<proto::Split> List() override {
    const Micros now = SystemTime();
    std::vector<proto::Split> splits(settings_.splits());
    for (std::uint32_t i = 0; i < splits.size(); ++i) {
      proto::DatagenSplit description;
      description.set_index(i);
      description.set_start_micros(settings_.has_start_micros() ? settings_.start_micros() : FloorTo(now, kSecond));
      splits[i].set_id(std::to_string(i));
      splits[i].set_name(fmt::format("datagen-{}", i));
      splits[i].set_description(description.SerializeAsString());
    }
    return splits;
  }

 private:
  proto::Datagen settings_;
};

double NumberOr(const Setting& map, std::string_view key, double fallback, double least, double most) {
  const Setting* found = map.Find(key);
  return found != nullptr ? found->AsNumber(least, most) : fallback;
}

double LargestOf(const Type& type) {
  if (type.kind() == TypeKind::kDecimal)
    return std::max(std::min(std::pow(10.0, type.precision()) - 1, kLargestNumber) / std::pow(10.0, type.scale()),
                    std::min(std::pow(10.0, type.precision() - type.scale()) - 1, kLargestNumber));
  return type == TypeKind::kInt ? INT32_MAX : type == TypeKind::kBoolean ? 1 : kLargestNumber;
}

GeneratedField DefaultField(const Type& type) {
  GeneratedField field;
  const bool moment = type.kind() == TypeKind::kTimestamp || type == TypeKind::kDate;
  field.set_kind(moment                      ? GeneratedField::TIME
                 : type == TypeKind::kString ? GeneratedField::KEYS
                                             : GeneratedField::RANGE);
  field.set_max(type == TypeKind::kString ? kDefaultKeys : std::min(kDefaultMax, LargestOf(type)));
  return field;
}

void ReadField(const Setting& given, const FieldReader& reader, GeneratedField& field) {
  given.AllowOnly({"sequence", "keys", "values", "skew", "min", "max", "nulls"});
  const Type& type = reader.type;
  const Setting* choice = nullptr;
  for (const char* key : {"sequence", "keys", "values"}) {
    if (choice != nullptr) given.Forbid(key, fmt::format("this field has {} already", choice->key));
    if (choice == nullptr) choice = given.Find(key);
  }
  field.set_nulls(NumberOr(given, "nulls", 0, 0, 1));
  field.set_skew(NumberOr(given, "skew", 0, 0, 10));
  if (choice != nullptr || !type.IsNumeric()) {
    for (const char* key : {"min", "max"})
      given.Forbid(key, "this is for a number that has no sequence, keys or values");
  }
  if (choice == nullptr) {
    field.set_min(NumberOr(given, "min", 0, -LargestOf(type), LargestOf(type)));
    field.set_max(NumberOr(given, "max", std::max(field.max(), field.min()), field.min(), LargestOf(type)));
  } else if (choice->key == "values") {
    field.set_kind(GeneratedField::VALUES);
    for (const Setting& value : choice->Items()) {
      Column parsed(type);
      if (!reader.parser.Append(value.AsText(), parsed)) value.Fail(reader.parser.Complaint(value.text));
      field.add_values(value.text);
    }
    if (field.values().empty()) choice->Fail("expected at least one value");
  } else {
    if (!type.IsInteger() && type != TypeKind::kString) choice->FailAtKey("this is for an integer or a string");
    const bool keys = choice->key == "keys";
    const auto number =
        static_cast<double>(choice->AsInteger(keys ? 1 : 0, static_cast<std::int64_t>(LargestOf(type))));
    field.set_kind(keys ? GeneratedField::KEYS : GeneratedField::SEQUENCE);
    keys ? field.set_max(number) : field.set_min(number);
  }
}

void ReadFields(const Setting& node, const proto::Source& source, proto::Datagen& datagen) {
  const FieldReader columns = FieldReader::For(source);
  const Setting* fields = node.Find("fields");
  if (fields != nullptr) fields->AllowOnly(FieldNames(columns.type.children()));
  for (const FieldReader& column : columns.children) {
    if (column.type.IsNested() || column.type == TypeKind::kBytes)
      node.Get("schema").Get(column.name).Fail("datagen makes no bytes, arrays, maps or rows");
    GeneratedField& field = *datagen.add_fields() = DefaultField(column.type);
    if (const Setting* given = fields != nullptr ? fields->Find(column.name) : nullptr)
      ReadField(*given, column, field);
  }
}

void ReadTiming(const Setting& node, proto::Datagen& datagen) {
  if (const Setting* start = node.Find("start")) {
    const std::optional<Micros> time = ParseIsoTimestamp(start->AsText());
    if (!time) start->Fail("expected a time such as 2026-01-01T00:00:00Z");
    datagen.set_start_micros(*time);
  }
  const Setting* step = node.Find("step");
  datagen.set_step_micros(step != nullptr ? static_cast<double>(step->AsDuration())
                                          : kSecond / NumberOr(node, "rate", 1000, 0.001, 1e9));
  if (const Setting* delays = node.Find("delays")) {
    delays->AllowOnly({"share", "up_to"});
    datagen.set_delayed_share(NumberOr(*delays, "share", 1, 0, 1));
    datagen.set_max_delay_micros(delays->Get("up_to").AsDuration());
  }
}

NodeDraft PlanDatagen(const NodeRequest& request) {
  const Setting& node = request.node;
  node.AllowOnly(SourceKeys() + Words{"seed", "rows", "splits", "fields", "start", "step", "delays", "duplicates"});
  proto::Source source;
  const Schema schema = ReadSchema(node, source);
  proto::Datagen datagen;
  if (const Setting* seed = node.Find("seed")) datagen.set_seed(seed->AsInteger(0, INT64_MAX));
  if (const Setting* rows = node.Find("rows"))
    datagen.set_rows(rows->AsInteger(0, static_cast<std::int64_t>(kLargestNumber)));
  const Setting* splits = node.Find("splits");
  datagen.set_splits(splits != nullptr ? splits->AsInteger(1, 1024) : 1);
  datagen.set_duplicate_share(NumberOr(node, "duplicates", 0, 0, 0.9));
  ReadTiming(node, datagen);
  ReadFields(node, source, datagen);
  NodeDraft draft = PlanSource(
      request, std::move(source), schema,
      {.settings = datagen.SerializeAsString(),
       .signature = fmt::format("datagen with seed {} in {}", datagen.seed(), Plural(datagen.splits(), "split")),
       .summary = fmt::format("generate {} from seed {}",
                              datagen.has_rows() ? Plural(datagen.rows(), "row") : "rows without end", datagen.seed()),
       .bounded = datagen.has_rows(),
       .one_split = datagen.splits() == 1});
  if (!datagen.has_start_micros())
    draft.variations.emplace_back("its times start from the clock; set start to fix them");
  return draft;
}

std::unique_ptr<Operator> MakeDatagen(OperatorContext& context) {
  return MakeSourceOperator(context, ConnectGenerators);
}
std::unique_ptr<SplitLister> MakeDatagenLister(const proto::Node& node) {
  return std::make_unique<DatagenLister>(node);
}

}  // namespace

NodeKind DatagenSourceKind() {
  return {"datagen source", NodeKind::Role::kSource, "datagen", PlanDatagen, MakeDatagen, MakeDatagenLister};
}

}  // namespace weir

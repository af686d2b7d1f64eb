#include "operators/source/source_plan.h"

#include <algorithm>

#include "operators/drafts.h"
#include "operators/formats/encoder.h"
#include "runtime/base/text.h"
#include "runtime/expr/type_parser.h"
#include "runtime/time/duration.h"
#include "runtime/time/timestamp.h"

namespace weir {
namespace {

constexpr std::size_t kMaxColumns = 10'000;

bool Contains(const Type& type, TypeKind kind) {
  return type.kind() == kind ||
         std::ranges::any_of(type.children(), [&](const Field& child) { return Contains(child.type, kind); });
}

Type ReadType(const Setting& setting) {
  try {
    Type type = ParseType(setting.AsText());
    if (Contains(type, TypeKind::kNull) || Contains(type, TypeKind::kInterval))
      setting.Fail("a source cannot read this type");
    return type;
  } catch (const TextError& error) {
    const bool cut = error.offset() == setting.text.size() && setting.text.find_first_of("(<") != std::string::npos;
    setting.FailInText(
        error.offset(),
        cut ? "the type is cut off; inside { }, put one that holds a comma in quotes, as in \"decimal(12,2)\""
            : error.what());
  }
}

void AddColumn(proto::Source& source, const Field& field, const std::string& metadata = "") {
  proto::ReadColumn& column = *source.add_columns();
  column.set_name(field.name);
  column.set_type(field.type.ToString());
  column.set_metadata(metadata);
}

bool IsComputed(const Setting& entry) { return entry.IsMap() && entry.Find("expr") != nullptr; }

bool IsMetadata(const Setting& entry) { return entry.IsMap() && entry.Find("metadata") != nullptr; }

Field ReadMetadata(const Setting& entry, const Schema& metadata, proto::ReadColumn& column) {
  entry.AllowOnly({"type", "metadata"});
  Words names = FieldNames(metadata);
  names.erase(std::unique(names.begin(), names.end()), names.end());
  column.set_name(entry.key);
  column.set_metadata(entry.Get("metadata").AsChoice(names));
  Words types;
  for (const Field& offered : metadata) {
    if (offered.name != column.metadata()) continue;
    types.push_back(offered.type.ToString());
    const Type type = entry.Find("type") != nullptr ? ReadType(entry.Get("type")) : offered.type;
    column.set_type(type.ToString());
    if (type.IsNested() ? type == offered.type : type.kind() == offered.type.kind()) return {entry.key, type};
  }
  entry.Get("type").Fail(fmt::format("{} is of type {}", column.metadata(), Join(types, " or ")));
}

Field ReadColumn(const Setting& entry, proto::ReadColumn& column) {
  if (entry.IsMap()) entry.AllowOnly({"type", "format", "expr"});
  Type type = ReadType(entry.IsMap() ? entry.Get("type") : entry);
  column.set_name(entry.key);
  column.set_type(type.ToString());
  if (const Setting* format = entry.IsMap() ? entry.Find("format") : nullptr) {
    if (!Contains(type, TypeKind::kTimestamp) && !Contains(type, TypeKind::kDate))
      format->FailAtKey("only timestamps and dates have a format");
    format->Read([](const std::string& text) { return TimestampFormat(text, {}); });
    column.set_format(format->text);
  }
  return {entry.key, std::move(type)};
}

// Returns it in words.
std::string ReadEventTime(const Setting& time, const Schema& schema, proto::Source& source, NodeDraft& draft) {
  time.AllowOnly({"column", "out_of_orderness", "punctuation", "max_ahead", "idle_after"});
  const Setting& name = time.Get("column");
  name.AsText();
  const std::uint32_t column = ColumnsNamed(name, schema)[0];
  if (schema[column].type.kind() != TypeKind::kTimestamp) {
    name.Fail(
        fmt::format("the column is of type {}, and event time must be a timestamp; for a number, declare it as "
                    "{{type: timestamp, format: epoch_millis}}",
                    schema[column].type.ToString()));
  }
  source.set_time(proto::Source::EVENT);
  source.set_time_column(column);
  source.set_delay_micros(time.DurationOr("out_of_orderness", 0));
  if (const Setting* ahead = time.Find("max_ahead")) {
    source.set_max_ahead_micros(ahead->AsDuration());
    draft.variations.emplace_back("max_ahead reads the clock");
  }
  if (const Setting* idle = time.Find("idle_after")) source.set_idle_after_micros(idle->AsDuration(kMillisecond));
  const Setting* punctuation = time.Find("punctuation");
  if (punctuation == nullptr)
    return fmt::format("event time {}, watermark {} behind", name.text, FormatDuration(source.delay_micros()));
  time.Forbid("out_of_orderness", "with punctuation, only its rows move the watermark; remove one of the two");
  const Bound condition = BindConditionSetting(*punctuation, schema);
  draft.Reads(condition);
  *source.mutable_punctuation() = condition.expression;
  return fmt::format("event time {}, watermark from rows where {}", name.text, condition.expression.text());
}

std::string UseBrokerTime(proto::Source& source) {
  source.set_time(proto::Source::EVENT);
  source.set_broker_time_column(source.columns_size());
  AddColumn(source, {"timestamp", TypeKind::kTimestamp}, "timestamp");
  return "the broker's time";
}

std::string ReadTime(const Setting& time, const Schema& schema, proto::Source& source, NodeDraft& draft) {
  if (!time.IsText()) return ReadEventTime(time, schema, source, draft);
  if (FindField(schema, time.text) && time.text != "ingestion" && time.text != "processing")
    time.Fail(fmt::format("write {{column: {}}} for event time", time.text));
  source.set_time(proto::Source::CLOCK);
  draft.variations.emplace_back("its rows' times come from the clock");
  return time.AsChoice({"ingestion", "processing"}) + " time";
}

Bound BindComputed(const Setting& entry, const Schema& read) {
  entry.AllowOnly({"expr", "local_time_zone"});
  const Setting& text = entry.Get("expr");
  try {
    Tokens tokens(text.AsText(), entry.Find("local_time_zone") != nullptr);
    tokens.SetLocalZone(CheckedZone(entry.TextOr("local_time_zone", ""), 0));
    Bound column = Bind(ParseExpression(tokens), read);
    tokens.ExpectEnd();
    column.expression.set_text(std::string(Trim(text.text)));
    return column;
  } catch (const TextError& error) {
    text.FailInText(error.offset(), error.what());
  }
}

}  // namespace

Words SourceKeys() { return {"connector", "schema", "time", "timezone", "rate", "on_malformed"}; }

Schema ReadSchema(const Setting& node, proto::Source& source, const Schema& metadata, bool reads_kinds) {
  if (const Setting* zone = node.Find("timezone")) zone->Read(TimeZone::Named);
  source.set_timezone(node.TextOr("timezone", ""));
  const std::vector<Setting>& entries = node.Get("schema").Entries();
  if (entries.size() > kMaxColumns)
    node.Get("schema").FailAtKey(fmt::format("a source has at most {} columns", WithCommas(kMaxColumns)));
  Schema read;
  for (const Setting& entry : entries) {
    if (IsMetadata(entry) && !metadata.empty()) read.push_back(ReadMetadata(entry, metadata, *source.add_columns()));
    if (!IsComputed(entry) && !IsMetadata(entry)) read.push_back(ReadColumn(entry, *source.add_columns()));
  }
  if (reads_kinds) {
    source.set_kind_column(read.size());
    read.push_back({std::string(kKindColumn), TypeKind::kString});
    AddColumn(source, read.back());
  }
  Schema schema;
  std::size_t next_read = 0;
  for (const Setting& entry : entries) {
    if (IsMetadata(entry) && metadata.empty()) {
      entry.AllowOnly({"type", "metadata"});
      entry.Get("metadata").AsChoice({"file"});
      entry.ChoiceOr("type", {"string"}, "");
      source.set_reads_split_name(true);
      *source.add_outputs() = Bound::OfColumn(read.size(), TypeKind::kString).expression;
      schema.push_back({entry.key, TypeKind::kString});
      continue;
    }
    const Bound column =
        IsComputed(entry) ? BindComputed(entry, read) : Bound::OfColumn(next_read, read[next_read].type);
    if (column.type == TypeKind::kNull)
      entry.Fail("NULL alone has no type; write CAST(NULL AS string), or another type");
    if (column.reads_clock) source.set_reads_clock(true);
    next_read += IsComputed(entry) ? 0 : 1;
    *source.add_outputs() = column.expression;
    schema.push_back({entry.key, column.type});
  }
  return schema;
}

NodeDraft PlanSource(const NodeRequest& request, proto::Source source, const Schema& schema,
                     const ConnectorPlan& connector) {
  const Setting& node = request.node;
  if (request.job.batch && !connector.bounded)
    node.FailAtKey("--batch needs input that ends, and this source has no end");
  NodeDraft draft{.counters = {"read", "out", "malformed", "punctuation"},
                  .state_signature = connector.signature,
                  .also_fits = connector.also_fits,
                  .summary = connector.summary};
  source.set_connector(connector.settings);
  source.set_finds_more(connector.finds_more);
  source.set_skip_malformed(node.ChoiceOr("on_malformed", {"fail", "skip"}, "fail") == "skip");
  if (const Setting* rate = node.Find("rate")) {
    source.set_rate(rate->AsNumber(0.001, 1e9));
    draft.summary += fmt::format(", at {} rows a second", rate->text);
  }
  if (const Setting* time = node.Find("time")) {
    const bool by_broker = connector.has_broker_time && time->text == "ingestion";
    draft.summary += "; " + (by_broker ? UseBrokerTime(source) : ReadTime(*time, schema, source, draft));
  }
  if (source.reads_clock()) draft.variations.emplace_back("a computed column reads the clock");
  const bool unsettled = source.time() == proto::Source::EVENT && !request.job.batch &&
                         (connector.finds_more || connector.splits_beget_more || source.has_idle_after_micros());
  if (unsettled)
    draft.variations.emplace_back(
        "a split that was idle, or is found later, is judged by a watermark that depends on timing");

  const Stream rows{.schema = schema,
                    .timed = source.time() != proto::Source::NONE,
                    .time_columns = source.time() == proto::Source::EVENT && !source.has_broker_time_column()
                                        ? Selection{source.time_column()}
                                        : Selection(),
                    .bounded = connector.bounded,
                    .lateness_settled = !unsettled && source.time() != proto::Source::CLOCK,
                    .one_order = connector.one_split};
  const Schema malformed{{"split", TypeKind::kString},
                         {"position", TypeKind::kBigInt},
                         {"text", TypeKind::kString},
                         {"reason", TypeKind::kString}};
  draft.outputs = {{"", rows}, {"malformed", rows.Untimed(malformed)}};
  if (connector.is_changelog) {
    const Selection key = ColumnsNamed(node.Get("primary_key"), schema);
    if (key.empty()) node.Get("primary_key").Fail("expected at least one column");
    draft.follower = std::make_shared<NodeDraft>(DraftLatestRows(rows, key));
    draft.outputs[0].stream = draft.follower->outputs[0].stream;
    draft.summary += "; " + draft.follower->summary;
    if (!connector.one_split) draft.variations.emplace_back("each key's changes must come from one split");
  }
  draft.reads.clear();
  draft.settings = source.SerializeAsString();
  return draft;
}

}  // namespace weir

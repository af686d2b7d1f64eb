#include <algorithm>

#include "planner/sql/service_tables.h"
#include "planner/sql/tables.h"
#include "runtime/base/backquote.h"
#include "runtime/base/text.h"
#include "runtime/config/setting_edits.h"
#include "runtime/time/duration.h"

namespace weir::sql {
namespace {

using Column = TableDefinition::Column;

constexpr const char* kFileColumn = "file$";
constexpr std::int64_t kMaxGeneratedLength = 128;

bool IsStored(const Column& column) { return !column.computed && column.metadata.empty(); }

class SourceTable {
 public:
  SourceTable(GraphWriter& writer, const TableDefinition& table)
      : writer_(writer), table_(table), options_(writer, table.options, table.name.offset) {
    settings_.key = table.name.text;
    settings_.key_place = settings_.place = writer.PlaceOf(table.name.offset);
  }

  Relation Plan(const Word* idle_after) {
    const std::string connector = options_.Choice("connector", Connectors(), "");
    if (connector == "print" || connector == "blackhole")
      throw TextError(options_.Get("connector").offset, fmt::format("a {} table cannot be read", connector));
    if (const Word* own = options_.Find("scan.watermark.idle-timeout")) idle_after = own;
    is_service_ = IsService(connector);
    if (is_service_) {
      debezium_ = ReadServiceOptions(connector, {options_, table_, settings_}) == "debezium-json";
      has_payload_ = debezium_ && (options_.IsOn("debezium-json.schema-include") ||
                                   options_.IsOn("value.debezium-json.schema-include"));
    } else {
      connector == "filesystem" ? ReadFileOptions()
      : connector == "datagen"  ? ReadDatagenOptions()
                                : ReadNexmarkOptions();
      options_.Finish({"scan.parallelism", "scan.watermark.", "lookup.", "source.report-statistics", "json.decode."},
                      {"sink.", "partition.", "auto-compaction", "compaction.", "json.encode.", "csv.include-header",
                       "parquet.compression"});
    }
    DeclareColumns();
    if (!table_.time_column.empty()) DeclareTime(idle_after);

    Relation stored = ReadSource(writer_, settings_);
    if (debezium_) OpenEnvelopes(stored);
    return WithAllColumns(std::move(stored));
  }

 private:
  void ReadFileOptions() {
    Put(settings_, "connector", TextSetting("file"));
    const Word& path = options_.Get("path");
    std::string text = PlainPath(path);
    const std::string format = options_.Choice("format", {"json", "csv", "raw", "debezium-json", "parquet"}, "");
    for (const Word& partition : table_.partitions) text += "/" + partition.text + "=*";
    Put(settings_, "path", options_.At(table_.partitions.empty() ? text : text + "/*", path.offset, "path"));
    partitions_in_path_ = format == "json" || format == "parquet";
    if (const Word* name = options_.Find("partition.default-name")) null_partition_ = name->text;
    ReadAwsOptions(options_, settings_);
    debezium_ = format == "debezium-json";
    has_payload_ = debezium_ && options_.IsOn("debezium-json.schema-include");
    Put(settings_, "format", TextSetting(debezium_ ? "json" : format));
    if (options_.IsOn(format + ".ignore-parse-errors")) Put(settings_, "on_malformed", TextSetting("skip"));
    if (options_.Find("source.monitor-interval") != nullptr) {
      Put(settings_, "watch", TextSetting("new_files"));
      if (text.find("://") != std::string::npos)
        options_.CopyDuration("source.monitor-interval", settings_, "discover_every");
    }
    options_.Copy("watch", settings_, "watch");
    options_.Copy("rate", settings_, "rate");
    if (format == "csv") {
      options_.Copy("csv.field-delimiter", settings_, "delimiter");
      options_.Copy("csv.null-literal", settings_, "null_values");
      Put(settings_, "header", TextSetting(options_.IsOn("csv.header") ? "true" : "false"));
    } else if (format.ends_with("json")) {
      // Both spellings are read, whichever is named.
      options_.Choice(format + ".timestamp-format.standard", {"SQL", "ISO-8601"}, "SQL");
      options_.Choice(format + ".fail-on-missing-field", {"false"}, "false");
    }
  }

  void ReadNexmarkOptions() {
    Put(settings_, "connector", TextSetting("nexmark"));
    for (const auto& [key, name] : {std::pair("table", "table"),
                                    {"seed", "seed"},
                                    {"events.num", "events"},
                                    {"splits", "splits"},
                                    {"first-event.rate", "events_per_second"},
                                    {"rate", "rate"}})
      options_.Copy(key, settings_, name);
  }

  void ReadDatagenOptions() {
    Put(settings_, "connector", TextSetting("datagen"));
    Put(settings_, "rate", TextSetting("10000"));
    options_.Copy("rows-per-second", settings_, "rate");
    options_.Copy("number-of-rows", settings_, "rows");
    options_.Copy("seed", settings_, "seed");
    for (const Column& column : table_.columns) {
      if (IsStored(column)) ReadGeneratedField(column);
    }
  }

  void ReadGeneratedField(const Column& column) {
    const std::string prefix = "fields." + column.name.text + ".";
    Setting field{.shape = Setting::Shape::kMap, .place = settings_.place};
    const auto number = [&](const Word& value, std::int64_t least, std::int64_t most) {
      return options_.At(value.text, value.offset).AsInteger(least, most);
    };
    if (options_.Choice(prefix + "kind", {"random", "sequence"}, "random") == "sequence") {
      options_.Copy(prefix + "start", field, "sequence");
      const std::int64_t start = number(options_.Get(prefix + "start"), 0, INT64_MAX / 2);
      const std::int64_t rows = number(options_.Get(prefix + "end"), start, INT64_MAX / 2) - start + 1;
      if (settings_.Find("rows") == nullptr || settings_.Get("rows").AsInteger(0, INT64_MAX) > rows)
        Put(settings_, "rows", TextSetting(std::to_string(rows)));
    } else if (column.type == TypeKind::kString) {
      const Word* length = options_.Find(prefix + "length");
      text_lengths_[column.name.text] = length != nullptr ? number(*length, 1, kMaxGeneratedLength) : 100;
      Put(field, "keys", TextSetting("1000000000000000"));
    } else if (const Word* past =
                   column.type.kind() == TypeKind::kTimestamp ? options_.Find(prefix + "max-past") : nullptr) {
      Put(Entry(settings_, "delays"), "up_to", options_.DurationAt(*past));
    }
    options_.Copy(prefix + "min", field, "min");
    options_.Copy(prefix + "max", field, "max");
    options_.Copy(prefix + "null-rate", field, "nulls");
    if (!field.children.empty()) Put(Entry(settings_, "fields"), column.name.text, std::move(field));
  }

  bool IsInPath(const Column& column) const {
    return partitions_in_path_ &&
           std::ranges::find(table_.partitions, column.name.text, &Word::text) != table_.partitions.end();
  }

  void DeclareColumns() {
    Setting schema{.shape = Setting::Shape::kMap, .key_place = settings_.place, .place = settings_.place};
    for (const Column& column : table_.columns) {
      if (IsStored(column) && !IsInPath(column)) stored_.push_back({column.name.text, column.type});
      if (IsStored(column) && !IsInPath(column) && !debezium_)
        Put(schema, column.name.text, options_.At(column.type.ToString(), column.name.offset, column.name.text));
      if (column.metadata.empty() && !IsInPath(column)) continue;
      if (is_service_ && !debezium_) {
        DeclareMetadata(column, Entry(schema, column.name.text));
        continue;
      }
      if (debezium_ ||
          (!IsInPath(column) && column.metadata.text != "file.path" && column.metadata.text != "file.name"))
        throw TextError(column.name.offset,
                        "a file's only metadata are 'file.path' and 'file.name', and debezium-json has none");
      Put(Entry(schema, kFileColumn), "metadata", TextSetting("file"));
    }
    if (debezium_) {
      const Schema envelope{{"before", Type::Row(stored_)}, {"after", Type::Row(stored_)}, {"op", TypeKind::kString}};
      for (const Field& field : envelope)
        has_payload_ ? Put(Entry(schema, field.name), "expr", TextSetting("payload." + field.name))
                     : Put(schema, field.name, TextSetting(field.type.ToString()));
      if (has_payload_) Put(schema, "payload", TextSetting(Type::Row(envelope).ToString()));
    }
    Put(settings_, "schema", std::move(schema));
  }

  // Where the connector has several types, the column's decides. Otherwise it is converted.
  void DeclareMetadata(const Column& column, Setting& entry) const {
    Put(entry, "metadata", options_.At(MetadataNamed(column.metadata.text), column.metadata.offset, column.name.text));
    if (column.metadata.text == "key" || column.metadata.text == "headers" ||
        column.type.kind() == TypeKind::kTimestamp)
      Put(entry, "type", options_.At(column.type.ToString(), column.name.offset, column.name.text));
  }

  void DeclareTime(const Word* idle_after) {
    const Word& name = table_.time_column;
    const auto column = std::ranges::find(table_.columns, name.text, [](const Column& each) { return each.name.text; });
    if (column == table_.columns.end())
      throw TextError(name.offset, fmt::format("the table has no column {}", Quote(name.text)));
    if (!column->computed && column->type.kind() != TypeKind::kTimestamp)
      throw TextError(
          name.offset,
          "a watermark needs a timestamp; for a number, add a column such as \"ts AS TO_TIMESTAMP_LTZ(millis, 3)\"");
    if (column->computed && column->computed->IsCall("proctime"))
      throw TextError(name.offset,
                      "processing time has no watermark; remove it, or use CURRENT_TIMESTAMP for this column");
    if (column->computed && debezium_)
      throw TextError(name.offset, "with debezium-json, the watermark's column must be a stored one");
    const std::string quoted = Backquote(name.text);
    const std::string time_name = debezium_ ? "time$" : name.text;
    if (debezium_ || column->computed) {
      const std::string text =
          debezium_ ? fmt::format("coalesce({0}`after`.{1}, {0}`before`.{1})", has_payload_ ? "payload." : "", quoted)
                    : writer_.script().SourceOf(*column->computed);
      Setting computed{.shape = Setting::Shape::kMap, .place = writer_.PlaceOf(column->name.offset)};
      Put(computed, "expr", options_.At(text, column->name.offset, name.text));
      Put(computed, "local_time_zone", TextSetting(table_.local_zone.empty() ? "UTC" : table_.local_zone));
      Put(Entry(settings_, "schema"), time_name, std::move(computed));
    }
    const Syntax& watermark = table_.watermark;
    const Syntax& subject = watermark.IsCall("-") ? watermark.arguments[0] : watermark;
    const Micros delay = watermark.IsCall("-") ? writer_.BinderOf({}).Span(watermark.arguments[1]) : 0;
    if (subject.kind != Syntax::Kind::kName || subject.text != name.text || delay < 0)
      throw TextError(
          watermark.offset,
          fmt::format("a watermark must be its column less a constant, as in {} - INTERVAL '5' SECOND", name.text));
    Setting& time = Entry(settings_, "time");
    Put(time, "column", options_.At(time_name, name.offset));
    Put(time, "out_of_orderness", TextSetting(FormatDuration(delay)));
    if (idle_after != nullptr && options_.DurationAt(*idle_after).AsDuration() > 0)
      Put(time, "idle_after", options_.DurationAt(*idle_after));
  }

  void OpenEnvelopes(Relation& relation) {
    const std::optional<std::size_t> time = FindField(stored_, table_.time_column.text);
    NodeDraft draft = DraftChangelog(relation.stream, time ? std::optional<std::uint32_t>(*time) : std::nullopt);
    draft.outputs[0].stream.time_columns = time ? Selection{static_cast<std::uint32_t>(*time)} : Selection();
    writer_.Follow(relation, "changes", std::move(draft));
    relation = RelationOf(relation.ports, relation.stream);
  }

  Attribute ColumnOf(const Column& column, const Relation& stored) const {
    const std::size_t offset = column.name.offset;
    const Binder binder = writer_.BinderOf(stored);
    const auto named = [&](const std::string& name) {
      return binder.Column({.kind = Syntax::Kind::kName, .text = name, .offset = offset});
    };
    if (column.computed && column.name.text != table_.time_column.text) {
      Attribute computed = binder.Column(*column.computed);
      computed.ForgetEventTime();
      return computed;
    }
    if (column.metadata.empty() && !IsInPath(column)) {
      Attribute plain = named(column.name.text);
      if (const auto length = text_lengths_.find(column.name.text); length != text_lengths_.end())
        plain.value = BindFunction(
            "left", {BindFunction("sha512", {plain.value}, offset), Bound::OfNumber(length->second)}, offset);
      return plain;
    }
    if (is_service_) {
      Attribute metadata = named(column.name.text);
      metadata.value = Convert(metadata.value, column.type, offset);
      return metadata;
    }
    Bound value = named(kFileColumn).value;
    if (column.metadata.text == "file.name")
      value = BindFunction("regexp_extract", {value, Bound::OfText("[^/]*$")}, offset);
    if (IsInPath(column)) {
      value = BindFunction(
          "regexp_extract",
          {value, Bound::OfText(".*(?:^|/)\\Q" + column.name.text + "\\E=([^/]*)/"), Bound::OfNumber(1)}, offset);
      value = BindFunction("url_decode", {value}, offset);
      for (const std::string& name : Words{"__HIVE_DEFAULT_PARTITION__", null_partition_})
        value = BindFunction("nullif", {value, Bound::OfText(name)}, offset);
    }
    return {.value = Convert(std::move(value), column.type, offset)};
  }

  // A computed column may use those before it.
  Relation WithAllColumns(Relation stored) {
    std::vector<Attribute> columns;
    for (const Column& given : table_.columns) {
      Attribute& column = columns.emplace_back(ColumnOf(given, stored));
      column.name = given.name.text;
      column.in_primary_key =
          std::ranges::find(table_.primary_key, column.name, &Word::text) != table_.primary_key.end();
      const auto earlier = std::ranges::find(stored.columns, column.name, &Attribute::name);
      earlier == stored.columns.end() ? stored.columns.push_back(column) : void(*earlier = column);
    }
    stored.columns = std::move(columns);
    if (std::ranges::any_of(stored.columns, [](const Attribute& column) { return column.value.reads_clock; }))
      writer_.Materialize(stored, table_.name.offset);
    return stored;
  }

  GraphWriter& writer_;
  const TableDefinition& table_;
  OptionReader options_;
  Setting settings_{.shape = Setting::Shape::kMap};
  Schema stored_;
  std::map<std::string, std::int64_t> text_lengths_;
  std::string null_partition_ = "__DEFAULT_PARTITION__";
  bool partitions_in_path_ = false;
  bool debezium_ = false;
  bool is_service_ = false;
  bool has_payload_ = false;
};

}  // namespace

Relation RelationOf(std::vector<JobGraph::Port> ports, const Stream& stream) {
  Relation relation{std::move(ports), stream};
  for (std::uint32_t i = 0; i < stream.schema.size(); ++i) {
    const bool is_time = stream.timed && std::ranges::find(stream.time_columns, i) != stream.time_columns.end();
    relation.columns.push_back({.name = stream.schema[i].name,
                                .value = Bound::OfColumn(i, stream.schema[i].type),
                                .time = is_time ? Attribute::Time::kEvent : Attribute::Time::kNone,
                                .carried = is_time});
  }
  return relation;
}

Relation ReadSource(GraphWriter& writer, Setting settings) {
  NodeDraft draft = PlanConnector(std::move(settings), NodeKind::Role::kSource, {}, writer.options());
  const Stream stream = draft.outputs[0].stream;
  return RelationOf({{writer.Add("", std::move(draft), {}, NodeKind::Role::kSource), 0}}, stream);
}

Relation ReadTable(GraphWriter& writer, const TableDefinition& table, const Word* idle_after) {
  return SourceTable(writer, table).Plan(idle_after);
}

}  // namespace weir::sql

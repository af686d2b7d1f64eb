#include <algorithm>

#include "operators/rank/rank.h"
#include "planner/sql/ordering.h"
#include "planner/sql/partition_commit.h"
#include "planner/sql/service_tables.h"
#include "planner/sql/tables.h"
#include "runtime/base/backquote.h"
#include "runtime/base/text.h"
#include "runtime/config/setting_edits.h"
#include "runtime/expr/function.h"

namespace weir::sql {
namespace {

using Column = TableDefinition::Column;

void ReadFileOptions(OptionReader& options, const TableDefinition& table, Setting& settings) {
  const Word& path = options.Get("path");
  Put(settings, "path", options.At(PlainPath(path), path.offset, "path"));
  const std::string format = options.Choice("format", {"json", "csv", "raw", "debezium-json", "parquet"}, "");
  Put(settings, "format", options.At(format, options.Get("format").offset, "format"));
  options.Find(format + ".ignore-parse-errors");
  if (format == "csv") {
    options.Copy("csv.field-delimiter", settings, "delimiter");
    options.Choice("csv.null-literal", {""}, "none");
    Put(settings, "header", TextSetting(options.IsOn("csv.header") ? "true" : "false"));
  } else if (format == "parquet") {
    const std::string codec =
        options.Choice("parquet.compression", {"snappy", "gzip", "zstd", "uncompressed"}, "snappy");
    Put(settings, "compression", TextSetting(codec == "uncompressed" ? "none" : codec));
  } else if (format != "raw") {
    options.Choice(format + ".timestamp-format.standard", {"SQL", "ISO-8601"}, "SQL");
    options.Choice(format + ".fail-on-missing-field", {"false"}, "false");
    options.Choice(format + ".schema-include", {"false"}, "false");
  }
  options.Copy("compression", settings, "compression");
  ReadAwsOptions(options, settings);
  if (const Word* size = options.Find("sink.rolling-policy.file-size"))
    Put(Entry(settings, "roll"), "size", options.At(size->text, size->offset, "sink.rolling-policy.file-size"));
  if (const Word* age = options.Find("sink.rolling-policy.rollover-interval"))
    Put(Entry(settings, "roll"), "every", options.DurationAt(*age, "sink.rolling-policy.rollover-interval"));
  options.Choice("partition.default-name", {"__HIVE_DEFAULT_PARTITION__"}, "__HIVE_DEFAULT_PARTITION__");
  ReadPartitionCommit(options, table, settings);
  for (const Word& column : table.partitions) {
    Put(Entry(settings, "partition_by"), column.text, options.At(Backquote(column.text), column.offset));
  }
}

// Whether the rows' own changes come in order for each value of the key.
bool IsKeyedBy(const Relation& rows, const std::vector<Attribute>& key) {
  return std::ranges::all_of(rows.stream.own_key, [&](const Stream::KeyPart& part) {
    return std::ranges::any_of(key, [&](const Attribute& column) {
      return column.value.AsColumn() && std::ranges::find(part.columns, *column.value.AsColumn()) != part.columns.end();
    });
  });
}

// A changelog whose rows of one key can come from several tasks is folded first: a key's row is the last that has not
// been taken back. With --batch, any changelog is folded, so that each result is written once.
void Fold(GraphWriter& writer, Relation& rows, const TableDefinition& table) {
  if (!rows.stream.revises) return;
  const std::size_t offset = table.name.offset;
  writer.Materialize(rows, offset);
  if (writer.options().batch) return void(PlanTopRows(writer, rows, {rows.columns}, kNoLimit, true, offset));
  Ordering latest;
  for (const Word& name : table.primary_key)
    latest.partition.push_back(
        writer.BinderOf(rows).Column({.kind = Syntax::Kind::kName, .text = name.text, .offset = name.offset}));
  if (latest.partition.empty() || IsKeyedBy(rows, latest.partition)) return;
  latest.keys.push_back({{.value = latest.partition[0].value, .time = Attribute::Time::kProcessing}, true});
  PlanTopRows(writer, rows, latest, 1, false, offset);
}

}  // namespace

Relation FitToTable(Relation rows, const TableDefinition& table, const std::vector<Word>& columns, std::size_t offset) {
  std::vector<const Column*> stored;
  Words names;
  for (const Column& column : table.columns) {
    if (column.computed || (!column.metadata.empty() && !column.IsWrittenMetadata())) continue;
    stored.push_back(&column);
    names.push_back(column.name.text);
  }
  Words given;
  for (const Word& name : columns) {
    if (std::ranges::find(names, name.text) == names.end())
      throw TextError(name.offset, fmt::format("{} has no column {}{}", table.name.text, Quote(name.text),
                                               Suggest(name.text, names)));
    if (std::ranges::find(given, name.text) != given.end())
      throw TextError(name.offset, fmt::format("the column {} is there twice", Quote(name.text)));
    given.push_back(name.text);
  }
  if (columns.empty()) given = names;
  if (given.size() != rows.columns.size())
    throw TextError(offset, fmt::format("{} takes {} ({}), and the query gives {}", table.name.text,
                                        Plural(std::ssize(given), "column"), Join(given), rows.columns.size()));
  const std::vector<Attribute> values = std::exchange(rows.columns, {});
  for (const Column* column : stored) {
    const auto place = std::ranges::find(given, column->name.text);
    const Bound value = place == given.end() ? Bound::OfNull(column->type) : values[place - given.begin()].value;
    const bool nests_alike = value.type.IsNested() && value.type.kind() == column->type.kind();
    if (!CommonType(value.type, column->type) && !nests_alike) {
      throw TextError(offset,
                      fmt::format("the column {} of {} is {}, and the query gives {} in its place; columns go by "
                                  "position, so check their order, or convert with CAST",
                                  column->name.text, table.name.text, column->type.ToString(), value.type.ToString()));
    }
    rows.columns.push_back({.name = column->name.text, .value = Convert(value, column->type, offset)});
    rows.columns.back().value.expression.set_text(value.expression.text());
  }
  return rows;
}

std::size_t WriteTable(GraphWriter& writer, const TableDefinition& table, Relation rows) {
  OptionReader options(writer, table.options, table.name.offset);
  const std::string connector = options.Choice("connector", Connectors(), "");
  if (connector == "datagen" || connector == "nexmark")
    throw TextError(options.Get("connector").offset, fmt::format("a {} table cannot be written", connector));
  Setting settings{.shape = Setting::Shape::kMap,
                   .key = table.name.text,
                   .key_place = writer.PlaceOf(table.name.offset),
                   .place = writer.PlaceOf(table.name.offset)};
  if (IsService(connector)) {
    ReadServiceOptions(connector, {options, table, settings, true});
  } else {
    Put(settings, "connector", TextSetting(connector == "filesystem" ? "file" : connector));
    if (connector == "filesystem") ReadFileOptions(options, table, settings);
    options.Finish({"sink.parallelism", "sink.shuffle-by-partition", "sink.rolling-policy.", "auto-compaction",
                    "compaction.", "json.encode.decimal-as-plain-number", "print-identifier", "standard-error"},
                   {"source.", "scan.", "lookup.", "watch", "rate", "json.decode."});
  }

  Fold(writer, rows, table);
  writer.Materialize(rows, table.name.offset, {.label = "select"});
  if (!table.primary_key.empty() && settings.TextOr("format", "") != "debezium-json")
    Put(settings, "key", ListOf(options, table.primary_key));
  NodeDraft draft = PlanConnector(std::move(settings), NodeKind::Role::kSink, rows.stream, writer.options());
  return writer.Add("", std::move(draft), rows.ports, NodeKind::Role::kSink);
}

}  // namespace weir::sql

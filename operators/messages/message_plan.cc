#include "operators/messages/message_plan.h"

#include <algorithm>

#include "operators/formats/binary_formats.h"
#include "operators/formats/format_settings.h"
#include "operators/remote/service_settings.h"
#include "runtime/base/text.h"
#include "runtime/storage/storage.h"
#include "runtime/task/plan_view.h"
#include "runtime/time/timestamp.h"

namespace weir {
namespace {

using proto::Format;

bool Has(const Selection& columns, std::uint32_t column) { return std::ranges::find(columns, column) != columns.end(); }
bool IsBinary(const Format& format) { return format.kind() == Format::AVRO || format.kind() == Format::PROTOBUF; }

void ReadRegistry(const NodeRequest& request, const std::string& subject, Format& format) {
  const Setting* given = request.node.Find("schema_registry");
  if (given == nullptr || !IsBinary(format)) return;
  proto::SchemaRegistry& registry = *format.mutable_registry();
  registry.set_subject(subject);
  registry.set_url(ReadUrl(given->IsMap() ? given->Get("url") : *given, request.job));
  if (!given->IsMap()) return;
  given->AllowOnly({"url", "user", "password", "subject"});
  registry.set_user(request.job.SecretText(*given, "user"));
  registry.set_password(request.job.SecretText(*given, "password"));
  if (subject.ends_with("-value")) registry.set_subject(given->TextOr("subject", subject));
}

void DeriveAvroSchema(const Setting& name, const Schema& written, Format& format) {
  if (!format.has_registry())
    name.Fail(R"(Avro needs a schema; add "schema_registry", or for the value "avro_schema")");
  if (!written.empty()) name.Check([&] { format.add_schemas()->set_text(AvroSchemaFor(written)); });
}

// `written` is empty for a source.
Format ReadValueFormat(const NodeRequest& request, const std::string& subject, const Schema& written) {
  const Setting& node = request.node;
  Format format = ReadFormat(node, Format::JSON, {"json", "csv", "raw", "avro", "protobuf", "debezium-json"});
  format.set_no_header(true);
  ReadRegistry(request, subject + "-value", format);
  if (format.kind() != Format::AVRO) node.Forbid("avro_schema", "this is for Avro");
  for (const char* key : {"proto_file", "proto_message"}) {
    if (format.kind() != Format::PROTOBUF) node.Forbid(key, "this is for Protobuf");
  }
  if (const Setting* schema = node.Find("avro_schema")) {
    const bool is_inline = Trim(schema->AsText()).starts_with('{');
    const std::string path = is_inline ? "" : request.job.Resolve(*schema);
    schema->Check([&] {
      format.add_schemas()->set_text(is_inline ? schema->text : RepairUtf8(AnyStorage()->Read(path)));
      CheckAvroSchema(format, written);
    });
  } else if (format.kind() == Format::AVRO) {
    DeriveAvroSchema(node.Get("format"), written, format);
  } else if (format.kind() == Format::PROTOBUF &&
             (node.Find("proto_file") != nullptr || !format.has_registry() || !written.empty())) {
    format.set_proto_message(node.TextOr("proto_message", ""));
    const std::string path = request.job.Resolve(node.Get("proto_file"));
    node.Get("proto_file").Check([&] { LoadProtoFile(path, written, format); });
  }
  return format;
}

Format ReadKeyFormat(const NodeRequest& request, std::size_t columns, const std::string& subject,
                     const Schema& written) {
  const Setting& node = request.node;
  Format format;
  format.set_kind(
      KindNamed(node.ChoiceOr("key_format", {"raw", "json", "csv", "avro"}, columns == 1 ? "raw" : "json")));
  format.set_no_header(true);
  if (format.kind() == Format::RAW && columns > 1) node.Get("key_format").Fail("raw holds one column; use json");
  ReadRegistry(request, subject + "-key", format);
  if (format.kind() == Format::AVRO) DeriveAvroSchema(node.Get("key_format"), written, format);
  return format;
}

// Metadata has no name here.
Schema StoredColumnsOf(const proto::Source& source) {
  Schema stored;
  for (const proto::ReadColumn& column : source.columns())
    stored.push_back({column.metadata().empty() ? column.name() : ""});
  return stored;
}

void CheckValue(const Setting& node, const proto::MessageLayout& layout) {
  if (layout.value_columns().empty()) node.FailAtKey("no column is left for the value of a message");
  if (layout.value_format().kind() == Format::RAW && layout.value_columns_size() != 1)
    node.Get("format").Fail("raw holds one column");
  if (!IsBinary(layout.value_format()) && !IsBinary(layout.key_format()))
    node.Forbid("schema_registry", "this is for Avro and Protobuf");
}

}  // namespace

Words MessageFormatKeys() {
  return {"format", "delimiter", "null_values", "schema_registry", "avro_schema", "proto_file", "proto_message"};
}

Words MessageKeyKeys() { return {"key_format", "key_in_value"}; }

Schema ReadMessageSource(const NodeRequest& request, const Schema& metadata, proto::Source& source,
                         proto::MessageLayout& layout) {
  const Setting& node = request.node;
  *layout.mutable_value_format() = ReadValueFormat(request, "", {});
  layout.set_upsert(node.BoolOr("upsert", false));
  const bool tells_kinds = layout.upsert() || layout.value_format().debezium();
  if (tells_kinds) node.Get("primary_key");
  Schema schema = ReadSchema(node, source, metadata, !tells_kinds && node.Find("primary_key") != nullptr);
  const Schema read = StoredColumnsOf(source);
  if (layout.upsert()) node.Forbid("key_columns", "with upsert, a message's key is the primary_key");
  const Setting* named = node.Find(layout.upsert() ? "primary_key" : "key_columns");
  const Selection key = named != nullptr ? ColumnsNamed(*named, read) : Selection();
  const bool key_in_value = node.BoolOr("key_in_value", true);
  for (std::uint32_t column = 0; column < read.size(); ++column) {
    if (!read[column].name.empty() && (key_in_value || !Has(key, column))) layout.add_value_columns(column);
  }
  if (key.empty()) node.Forbid("key_format", R"(no column is read from the key; add "key_columns")");
  if (!key.empty()) *layout.mutable_key_format() = ReadKeyFormat(request, key.size(), "", {});
  if (layout.upsert() || !key_in_value) layout.mutable_key_columns()->Assign(key.begin(), key.end());
  CheckValue(node, layout);
  return schema;
}

proto::MessageLayout JsonLayoutOf(const proto::Source& source) {
  proto::MessageLayout layout;
  for (int place = 0; place < source.columns_size(); ++place) {
    if (source.columns(place).metadata().empty()) layout.add_value_columns(place);
  }
  return layout;
}

proto::MessageLayout KeyedJsonLayoutOf(const proto::Source& source, const Setting& primary_key) {
  proto::MessageLayout layout = JsonLayoutOf(source);
  const Selection key = ColumnsNamed(primary_key, StoredColumnsOf(source));
  layout.mutable_key_columns()->Assign(key.begin(), key.end());
  layout.set_upsert(true);
  return layout;
}

proto::MessageLayout ReadMessageSink(const NodeRequest& request, const proto::Sink& sink, const MessageTarget& target) {
  const Setting& node = request.node;
  const std::string& subject = target.subject;
  const Schema& schema = request.input.schema;
  proto::MessageLayout layout;
  Selection key(sink.key().begin(), sink.key().end());
  if (!key.empty()) node.Forbid("partition_key", "a message's key is the sink's key; remove one of the two");
  if (const Setting* given = node.Find("partition_key")) key = ColumnsNamed(*given, schema);
  const bool key_in_value = node.BoolOr("key_in_value", true);
  for (std::uint32_t column = 0; column < schema.size(); ++column) {
    if (!Has(target.apart, column) && (key_in_value || !Has(key, column))) layout.add_value_columns(column);
  }
  layout.mutable_key_columns()->Assign(key.begin(), key.end());
  if (!key.empty()) *layout.mutable_key_format() = ReadKeyFormat(request, key.size(), subject, FieldsAt(schema, key));
  if (key.empty()) node.Forbid("key_format", R"(the messages have no key; add "partition_key")");
  const Format& format = *layout.mutable_value_format() =
      ReadValueFormat(request, subject, FieldsAt(schema, AsRows(layout.value_columns())));
  layout.set_upsert(target.has_tombstones && !sink.key().empty() && !format.debezium());
  if (sink.mode() == proto::Sink::UPDATE && !layout.upsert() && (IsBinary(format) || format.kind() == Format::RAW))
    node.Get("format").Fail("this format cannot tell a retraction from a row; use json, or upsert to Kafka by a key");
  CheckValue(node, layout);
  return layout;
}

proto::LogPlace ReadLogPlace(const Setting& node, const std::string& key, const Words& words,
                             const std::string& fallback, bool takes_offsets) {
  proto::LogPlace place;
  const Setting* given = node.Find(key);
  if (given != nullptr && given->IsMap() && takes_offsets) {
    place.set_kind(proto::LogPlace::OFFSETS);
    for (Setting entry : given->Entries()) {
      proto::LogPlace::Offset& offset = *place.add_offsets();
      offset.set_offset(entry.AsInteger(0, INT64_MAX));
      entry.text = entry.key;
      offset.set_partition(static_cast<std::int32_t>(entry.AsInteger(0, INT32_MAX)));
    }
    return place;
  }
  const std::string word = node.TextOr(key, fallback);
  if (given == nullptr || std::ranges::find(words, word) != words.end()) {
    place.set_kind(word == "earliest"    ? proto::LogPlace::EARLIEST
                   : word == "latest"    ? proto::LogPlace::LATEST
                   : word == "committed" ? proto::LogPlace::COMMITTED
                                         : proto::LogPlace::NONE);
    return place;
  }
  const std::optional<Micros> time = ParseIsoTimestamp(word);
  if (!time || *time < 0)
    given->Fail(
        fmt::format("expected {}, or a time such as 2026-01-01T10:00:00Z, but found {}", Join(words), Quote(word)));
  place.set_kind(proto::LogPlace::TIME);
  place.set_time_micros(*time);
  return place;
}

std::string Describe(const proto::MessageLayout& layout) { return NameOf(layout.value_format()); }

}  // namespace weir

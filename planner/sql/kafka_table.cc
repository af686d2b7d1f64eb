#include <re2/re2.h>

#include <algorithm>

#include "operators/connectors/kafka/kafka_parts.h"
#include "planner/sql/service_tables.h"
#include "runtime/base/text.h"
#include "runtime/config/setting_edits.h"
#include "runtime/time/timestamp.h"

namespace weir::sql {
namespace {

// Secrets' marks are no UTF-8, so patterns go by bytes.
std::string Capture(const std::string& text, const std::string& pattern) {
  std::string found;
  RE2::PartialMatch(text, RE2(pattern, RE2::Latin1), &found);
  return found;
}

void ReadJaas(const ServiceTable& target, const Word& config) {
  if (config.text.find("IAMLoginModule") != std::string::npos) return;
  for (const std::string name : {"username", "password"}) {
    std::string value = Capture(config.text, name + R"re(\s*=\s*"((?:[^"\\]|\\.)*)")re");
    if (value.empty())
      throw TextError(config.offset,
                      R"(expected username="..." and password="..." in this; a secret can stand between the quotes)");
    RE2::GlobalReplace(&value, RE2(R"(\\(.))", RE2::Latin1), R"(\1)");
    Put(Entry(target.settings, "properties"), "sasl." + name,
        target.options.At(value, config.offset, "sasl.jaas.config"));
  }
}

// Those of Java's client that only tune it, and that librdkafka lacks, are left for Finish to warn of.
void ReadProperties(const ServiceTable& target) {
  OptionReader& options = target.options;
  options.CopyRequired("properties.bootstrap.servers", target.settings, "brokers");
  if (options.Find("properties.group.id") != nullptr && !target.is_sink)
    options.Copy("properties.group.id", target.settings, "group");
  const Word* jaas = options.Find("properties.sasl.jaas.config");
  if (jaas != nullptr) ReadJaas(target, *jaas);
  const bool uses_iam = jaas != nullptr && jaas->text.find("IAMLoginModule") != std::string::npos;
  if (uses_iam) {
    Put(Entry(target.settings, "auth"), "mechanism", TextSetting("aws_msk_iam"));
    options.Copy("aws.region", Entry(target.settings, "auth"), "region");
    for (const char* key : {"sasl.mechanism", "sasl.client.callback.handler.class"})
      options.Find(std::string("properties.") + key);
  }
  for (const std::string& name : options.NamesAfter("properties.")) {
    if (name == "bootstrap.servers" || name == "group.id" || name == "sasl.jaas.config" ||
        name == "enable.auto.commit" || (uses_iam && name.starts_with("sasl.")))
      continue;
    const bool secures = name.starts_with("ssl.") || name.starts_with("sasl.") || name.starts_with("security.");
    if (secures || IsKafkaProperty(name))
      options.Copy("properties." + name, Entry(target.settings, "properties"), name);
  }
}

// `prefix` is "scan.startup." or "scan.bounded.".
void ReadPlace(const ServiceTable& target, const std::string& prefix, const std::string& mode, const std::string& key) {
  OptionReader& options = target.options;
  if (mode == "timestamp") {
    const Word& millis = options.Get(prefix + "timestamp-millis");
    const std::int64_t time = options.At(millis.text, millis.offset).AsInteger(0, kMaxTimestamp / kMillisecond);
    Put(target.settings, key, TextSetting(FormatTimestamp(time * kMillisecond)));
  } else if (mode == "specific-offsets") {
    const Word& given = options.Get(prefix + "specific-offsets");
    for (const Setting& entry : ListOf(options, given).children) {
      const std::string partition = Capture(entry.text, R"(^partition:(\d+),\s*offset:\d+$)");
      if (partition.empty())
        throw TextError(given.offset, "expected offsets as in 'partition:0,offset:42;partition:1,offset:300'");
      Put(Entry(target.settings, key), partition, options.At(Capture(entry.text, R"((\d+)$)"), given.offset));
    }
  } else if (mode != "unbounded") {
    const std::size_t offset =
        options.Find(prefix + "mode") != nullptr ? options.Get(prefix + "mode").offset : target.table.name.offset;
    Put(target.settings, key,
        options.At(mode == "group-offsets" ? "committed" : mode.substr(0, mode.find('-')), offset, prefix + "mode"));
  }
}

void ReadScan(const ServiceTable& target, bool upserts) {
  OptionReader& options = target.options;
  options.Copy("topic-pattern", target.settings, "topic_pattern");
  if (options.Find("topic-pattern") == nullptr || options.Find("topic") != nullptr)
    Put(target.settings, "topic", ListOf(options, options.Get("topic")));
  const bool has_group = target.settings.Find("group") != nullptr;
  const Words ends{"latest-offset", "group-offsets", "timestamp", "specific-offsets"};
  ReadPlace(target, "scan.startup.",
            options.Choice("scan.startup.mode", ends + Words{"earliest-offset"},
                           has_group && !upserts ? "group-offsets" : "earliest-offset"),
            "start");
  ReadPlace(target, "scan.bounded.", options.Choice("scan.bounded.mode", ends + Words{"unbounded"}, "unbounded"),
            "stop");
  options.CopyDuration("scan.topic-partition-discovery.interval", target.settings, "discover_every");
  if (!upserts) return;
  Put(target.settings, "upsert", TextSetting("true"));
  Put(target.settings, "primary_key", ListOf(options, target.table.primary_key));
}

void ReadDelivery(const ServiceTable& target) {
  OptionReader& options = target.options;
  options.CopyRequired("topic", target.settings, "topic");
  if (options.Choice("sink.delivery-guarantee", {"exactly-once", "at-least-once", "none"}, "exactly-once") !=
      "exactly-once")
    Put(target.settings, "delivery", TextSetting("at_least_once"));
  if (const Word* prefix = options.Find("sink.transactional-id-prefix"))
    Put(target.settings, "transactional_id", options.At(prefix->text + "-" + target.table.name.text, prefix->offset));
  for (const TableDefinition::Column& column : target.table.columns) {
    if (column.IsWrittenMetadata())
      Put(target.settings, column.metadata.text, options.At(column.name.text, column.name.offset));
  }
}

}  // namespace

std::string ReadKafkaOptions(const ServiceTable& target, bool upserts) {
  OptionReader& options = target.options;
  if (upserts && target.table.primary_key.empty())
    throw TextError(target.table.name.offset, "an upsert-kafka table needs a PRIMARY KEY");
  ReadProperties(target);
  target.is_sink ? ReadDelivery(target) : ReadScan(target, upserts);
  std::string format = ReadFormatOptions(target, options.Find("value.format") != nullptr ? "value." : "");
  if (!upserts && !target.table.primary_key.empty() && format != "debezium-json")
    throw TextError(target.table.primary_key[0].offset,
                    "a kafka table with a PRIMARY KEY needs debezium-json; or use 'upsert-kafka'");
  if (upserts || options.Find("key.format") != nullptr) ReadKeyFormatOptions(target);
  if (!upserts && options.Find("key.format") != nullptr)
    Put(target.settings, target.is_sink ? "partition_key" : "key_columns", ListOf(options, options.Get("key.fields")));
  if (format == "debezium-json" && !target.is_sink) {
    std::erase_if(target.settings.children, [](const Setting& entry) { return entry.key.starts_with("key_"); });
    options.Find("debezium-json.schema-include");
    options.Find("value.debezium-json.schema-include");
  }
  options.Finish({"properties.", "scan.parallelism", "scan.watermark.", "sink.parallelism", "sink.partitioner",
                  "sink.buffer-flush.", "sink.transaction-naming-strategy"},
                 target.is_sink ? Words{"scan.", "topic-pattern"} : Words{"sink."});
  return format;
}

}  // namespace weir::sql

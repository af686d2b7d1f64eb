#include "planner/sql/service_tables.h"

#include <algorithm>

#include "runtime/base/secret.h"
#include "runtime/base/text.h"
#include "runtime/config/setting_edits.h"
#include "runtime/net/http_client.h"

namespace weir::sql {
namespace {

Words ServiceConnectors() {
  return {"kafka", "upsert-kafka", "kinesis",    "kinesis-legacy", "firehose", "dynamodb-streams",
          "jdbc",  "postgres-cdc", "opensearch", "opensearch-2",   "http",     "custom"};
}

void PutPrimaryKey(const ServiceTable& target, const std::string& connector) {
  if (target.table.primary_key.empty())
    throw TextError(target.table.name.offset, fmt::format("a {} table needs a PRIMARY KEY", connector));
  Put(target.settings, "primary_key", ListOf(target.options, target.table.primary_key));
}

// Flink has had two names for it.
void ReadShardStart(const ServiceTable& target) {
  OptionReader& options = target.options;
  const bool is_old = options.Find("scan.stream.initpos") != nullptr;
  const std::string place = options.Choice(is_old ? "scan.stream.initpos" : "source.init.position",
                                           {"LATEST", "TRIM_HORIZON", "AT_TIMESTAMP"}, "LATEST");
  Put(target.settings, "start", TextSetting(place == "LATEST" ? "latest" : "earliest"));
  if (place == "AT_TIMESTAMP")
    options.CopyRequired(is_old ? "scan.stream.initpos-timestamp" : "source.init.timestamp", target.settings, "start");
  for (const char* key : {"source.init.timestamp.format", "scan.stream.initpos-timestamp-format"})
    options.Forbid(key, "write the time in ISO 8601, as in 2026-01-01T10:00:00Z");
  options.Copy("scan.stop", target.settings, "stop");
}

std::string ReadKinesis(const ServiceTable& target) {
  OptionReader& options = target.options;
  options.CopyRequired(options.Find("stream") != nullptr ? "stream" : "stream.arn", target.settings, "stream");
  ReadAwsOptions(options, target.settings);
  if (!target.is_sink) ReadShardStart(target);
  if (target.is_sink && !target.table.partitions.empty() && target.table.primary_key.empty())
    Put(target.settings, "partition_key", ListOf(options, target.table.partitions));
  std::string format = ReadFormatOptions(target, "");
  options.Finish({"sink.batch.", "sink.requests.", "sink.flush-buffer.", "sink.http-client.", "sink.parallelism",
                  "sink.partitioner", "sink.producer.", "sink.fail-on-error", "source.shard.", "source.reader.",
                  "source.efo.", "scan.shard.", "scan.stream.", "scan.watermark."},
                 target.is_sink ? Words{"source.", "scan."} : Words{"sink."});
  return format;
}

std::string ReadFirehose(const ServiceTable& target) {
  target.options.CopyRequired("delivery-stream", target.settings, "stream");
  ReadAwsOptions(target.options, target.settings);
  std::string format = ReadFormatOptions(target, "");
  target.options.Finish({"sink."});
  return format;
}

void ReadDynamoDb(const ServiceTable& target) {
  target.options.CopyRequired("stream", target.settings, "stream");
  target.options.Copy("start", target.settings, "start");
  ReadAwsOptions(target.options, target.settings);
  PutPrimaryKey(target, "dynamodb-streams");
  target.options.Finish({"scan.watermark."});
}

void ReadLookupCache(const ServiceTable& target) {
  OptionReader& options = target.options;
  Setting cache{.shape = Setting::Shape::kMap};
  const bool is_partial = options.Choice("lookup.cache", {"NONE", "PARTIAL"}, "NONE") == "PARTIAL";
  options.Copy(is_partial ? "lookup.partial-cache.max-rows" : "lookup.cache.max-rows", cache, "rows");
  options.CopyDuration(is_partial ? "lookup.partial-cache.expire-after-write" : "lookup.cache.ttl", cache, "ttl");
  if (is_partial || !cache.children.empty()) Put(target.settings, "cache", std::move(cache));
}

void ReadLogin(const ServiceTable& target) {
  target.options.Copy("username", target.settings, "user");
  target.options.Copy("password", target.settings, "password");
}

void ReadJdbc(const ServiceTable& target) {
  OptionReader& options = target.options;
  options.CopyRequired("url", target.settings, "url");
  options.CopyRequired("table-name", target.settings, "table");
  ReadLogin(target);
  options.Choice("driver", {"org.postgresql.Driver"}, "org.postgresql.Driver");
  if (!target.is_sink) ReadLookupCache(target);
  for (const std::string& bound : target.is_sink ? Words() : Words{"lower-bound", "upper-bound"})
    options.Forbid("scan.partition." + bound, "in Flink it leaves out rows; remove scan.partition.*, and use WHERE");
  if (target.is_sink &&
      options.Choice("sink.delivery-guarantee", {"exactly-once", "at-least-once"}, "exactly-once") == "at-least-once")
    Put(target.settings, "delivery", TextSetting("at_least_once"));
  options.Finish({"sink.", "scan.", "lookup.", "connection.", "filter.handling.policy"},
                 target.is_sink ? Words{"scan.", "lookup."} : Words{"sink."});
}

void ReadPostgresChanges(const ServiceTable& target) {
  OptionReader& options = target.options;
  const auto text_of = [&](const std::string& key, const std::string& fallback) {
    const Word* value = fallback.empty() ? &options.Get(key) : options.Find(key);
    return value != nullptr ? options.At(value->text, value->offset, key).AsText() : fallback;
  };
  const auto quoted = [](const std::string& name) { return "\"" + ReplaceAll(name, "\"", "\"\"") + "\""; };
  const std::string url = fmt::format("postgresql://{}:{}/{}", UrlEncode(text_of("hostname", "")),
                                      UrlEncode(text_of("port", "5432")), UrlEncode(text_of("database-name", "")));
  Put(target.settings, "url", options.At(url, options.Get("hostname").offset, "hostname"));
  Put(target.settings, "table",
      TextSetting(quoted(text_of("schema-name", "public")) + "." + quoted(text_of("table-name", ""))));
  ReadLogin(target);
  options.CopyRequired("slot.name", target.settings, "slot");
  options.Copy("debezium.publication.name", target.settings, "publication");
  options.Choice("decoding.plugin.name", {"pgoutput"}, "pgoutput");
  options.Choice("scan.read-changelog-as-append-only.enabled", {"false"}, "false");
  const bool never_snapshots = options.Choice("debezium.snapshot.mode", {"initial", "never"}, "initial") == "never";
  if (options.Choice("scan.startup.mode", {"initial", "latest-offset"}, "initial") == "latest-offset" ||
      never_snapshots)
    Put(target.settings, "start", TextSetting("latest"));
  PutPrimaryKey(target, "postgres-cdc");
  options.Finish({"scan.", "heartbeat.", "connect.", "connection.", "changelog-mode", "chunk-meta."});
}

void ReadOpenSearch(const ServiceTable& target) {
  OptionReader& options = target.options;
  Setting hosts = ListOf(options, options.Get("hosts"));
  if (const Word* prefix = options.Find("connection.path-prefix")) {
    for (Setting& host : hosts.children) host.text += (prefix->text.starts_with('/') ? "" : "/") + prefix->text;
  }
  Put(target.settings, "hosts", std::move(hosts));
  options.Choice("document-id.key-delimiter", {"_"}, "_");
  options.Choice("allow-insecure", {"false"}, "false");
  options.Choice("failure-handler", {"fail", "retry-rejected"}, "fail");
  options.CopyRequired("index", target.settings, "index");
  if (options.Find("username") != nullptr) {
    options.Copy("username", Entry(target.settings, "auth"), "user");
    options.CopyRequired("password", Entry(target.settings, "auth"), "password");
  }
  if (options.Find("tls.ca") != nullptr) options.Copy("tls.ca", Entry(target.settings, "tls"), "ca");
  options.Choice("format", {"json"}, "json");
  options.Finish({"sink.", "connection.", "socket."});
}

void ReadHttp(const ServiceTable& target) {
  OptionReader& options = target.options;
  options.CopyRequired("url", target.settings, "url");
  for (const char* key : {"method", "timeout", "retries", "concurrency"}) options.Copy(key, target.settings, key);
  if (const Word* key = options.Find("idempotency-key")) Put(target.settings, "idempotency_key", ListOf(options, *key));
  for (const std::string& name : options.NamesAfter("headers."))
    options.Copy("headers." + name, Entry(target.settings, "headers"), name);
  if (options.Find("tls.ca") != nullptr) options.Copy("tls.ca", Entry(target.settings, "tls"), "ca");
  options.Choice("format", {"json"}, "json");
  options.Finish({"sink.parallelism"});
}

void ReadCustom(const ServiceTable& target) {
  OptionReader& options = target.options;
  options.CopyRequired("library", target.settings, "library");
  options.CopyRequired("function", target.settings, "function");
  for (const std::string& name : options.NamesAfter("params."))
    options.Copy("params." + name, Entry(target.settings, "params"), name);
  options.Finish({"sink.parallelism"});
}

// Flink still takes the older names, which have "schema-registry." before them.
std::string RegistryKey(OptionReader& options, const std::string& prefix, const std::string& name) {
  const std::string older = prefix + "schema-registry." + name;
  return options.Find(older) != nullptr ? older : prefix + name;
}

void ReadRegistryOptions(OptionReader& options, const std::string& prefix, Setting& settings) {
  Setting& registry = Entry(settings, "schema_registry");
  const std::string url = RegistryKey(options, prefix, "url");
  if (const Setting* known = registry.Find("url"); known != nullptr && known->text != options.Get(url).text)
    options.Forbid(url, "the key and the value must have the same registry");
  options.CopyRequired(url, registry, "url");
  options.Choice(prefix + "basic-auth.credentials-source", {"USER_INFO"}, "USER_INFO");
  const Word* login = options.Find(prefix + "basic-auth.user-info");
  if (login == nullptr) return;
  std::size_t colon = 0;
  for (bool in_secret = false; colon < login->text.size() && (in_secret || login->text[colon] != ':'); ++colon)
    in_secret = in_secret != (login->text[colon] == kSecretMark);
  if (colon == login->text.size()) throw TextError(login->offset, "expected user:password");
  Put(registry, "user", options.At(login->text.substr(0, colon), login->offset));
  Put(registry, "password", options.At(login->text.substr(colon + 1), login->offset));
}

}  // namespace

Words Connectors() { return Words{"filesystem", "datagen", "nexmark", "print", "blackhole"} + ServiceConnectors(); }

bool IsService(const std::string& connector) { return std::ranges::count(ServiceConnectors(), connector) > 0; }

std::string ReadServiceOptions(const std::string& connector, const ServiceTable& target) {
  const bool only_writes = connector == "firehose" || connector == "http" || connector.starts_with("opensearch");
  if (target.is_sink ? connector == "postgres-cdc" || connector == "dynamodb-streams" : only_writes) {
    throw TextError(target.options.Get("connector").offset,
                    fmt::format("a {} table cannot be {}", connector, target.is_sink ? "written" : "read"));
  }
  const std::string own = connector == "upsert-kafka"                          ? "kafka"
                          : connector == "jdbc" || connector == "postgres-cdc" ? "postgres"
                          : connector == "kinesis-legacy"                      ? "kinesis"
                          : connector == "opensearch-2"                        ? "opensearch"
                                                                               : ReplaceAll(connector, "-", "_");
  Put(target.settings, "connector", TextSetting(own));
  if (own == "kafka") return ReadKafkaOptions(target, connector != own);
  if (own == "kinesis") return ReadKinesis(target);
  if (own == "firehose") return ReadFirehose(target);
  if (own == "dynamodb_streams") ReadDynamoDb(target);
  if (own == "postgres") connector == "jdbc" ? ReadJdbc(target) : ReadPostgresChanges(target);
  if (own == "opensearch") ReadOpenSearch(target);
  if (own == "http") ReadHttp(target);
  if (own == "custom") ReadCustom(target);
  return "";
}

std::string MetadataNamed(const std::string& name) {
  return name == "shard-id" ? "shard" : name == "op_ts" ? "timestamp" : ReplaceAll(name, "-", "_");
}

void ReadAwsOptions(OptionReader& options, Setting& settings) {
  options.Copy("aws.region", settings, "region");
  options.Copy("aws.endpoint", settings, "endpoint");
  const std::string provider =
      options.Choice("aws.credentials.provider", {"AUTO", "ENV_VAR", "BASIC", "PROFILE", "WEB_IDENTITY_TOKEN"}, "AUTO");
  options.Choice("aws.trust.all.certificates", {"false"}, "false");
  if (provider == "PROFILE") {
    Put(Entry(settings, "credentials"), "profile", TextSetting("default"));
    options.Copy("aws.credentials.profile.name", Entry(settings, "credentials"), "profile");
  }
  if (provider != "BASIC" && options.Find("aws.credentials.basic.accesskeyid") == nullptr) return;
  options.CopyRequired("aws.credentials.basic.accesskeyid", Entry(settings, "credentials"), "access_key_id");
  options.CopyRequired("aws.credentials.basic.secretkey", Entry(settings, "credentials"), "secret_access_key");
}

std::string ReadFormatOptions(const ServiceTable& target, const std::string& prefix) {
  OptionReader& options = target.options;
  Setting& settings = target.settings;
  std::string format = options.Choice(
      prefix + "format",
      {"json", "csv", "raw", "avro", "avro-confluent", "protobuf", "protobuf-confluent", "debezium-json"}, "");
  const std::string own = prefix + format + ".";
  // A source's envelopes are opened by a node of their own.
  const std::string name =
      format == "debezium-json" && !target.is_sink ? "json" : format.substr(0, format.find("-confluent"));
  Put(settings, "format", options.At(name, options.Get(prefix + "format").offset, "format"));
  if (options.IsOn(own + "ignore-parse-errors") && !target.is_sink) Put(settings, "on_malformed", TextSetting("skip"));
  if (format.ends_with("json")) {
    options.Choice(own + "timestamp-format.standard", {"SQL", "ISO-8601"}, "SQL");
    options.Choice(own + "fail-on-missing-field", {"false"}, "false");
    // Weir has one parser, and writes no decimal with an exponent.
    for (const char* key : {"decode.json-parser.enabled", "encode.decimal-as-plain-number"}) options.IsOn(own + key);
  }
  if (format == "csv") options.Copy(own + "field-delimiter", settings, "delimiter");
  if (format == "csv" && !target.is_sink) options.Copy(own + "null-literal", settings, "null_values");
  if (format.ends_with("-confluent")) {
    ReadRegistryOptions(options, own, settings);
    options.Copy(RegistryKey(options, own, "subject"), Entry(settings, "schema_registry"), "subject");
  }
  if (format == "avro") options.Choice(own + "encoding", {"binary"}, "binary");
  if (format == "avro" && options.Find(own + "schema") == nullptr) {
    throw TextError(options.Get(prefix + "format").offset,
                    fmt::format("unlike Flink, Weir does not make Avro's schema of the columns; add '{}schema', with "
                                "a file or the schema itself",
                                own));
  }
  if (name == "avro") options.Copy(RegistryKey(options, own, "schema"), settings, "avro_schema");
  if (format == "protobuf")
    options.Forbid(own + "message-class-name",
                   fmt::format("Weir cannot load Java's classes; give '{0}file' and '{0}message'", own));
  if (format == "protobuf") options.Get(own + "file");
  if (name == "protobuf") options.Copy(own + "file", settings, "proto_file");
  if (name == "protobuf") options.Copy(own + "message", settings, "proto_message");
  return format;
}

void ReadKeyFormatOptions(const ServiceTable& target) {
  OptionReader& options = target.options;
  const std::string format = options.Choice("key.format", {"json", "csv", "raw", "avro-confluent"}, "");
  Put(target.settings, "key_format",
      options.At(format.substr(0, format.find('-')), options.Get("key.format").offset, "key.format"));
  options.Find("key." + format + ".ignore-parse-errors");
  if (format == "avro-confluent") {
    ReadRegistryOptions(options, "key.avro-confluent.", target.settings);
    const std::string subject = RegistryKey(options, "key.avro-confluent.", "subject");
    if (options.Find(subject) != nullptr && target.is_sink)
      options.Choice(subject, {options.Get("topic").text + "-key"}, "");
  }
  if (options.Choice("value.fields-include", {"ALL", "EXCEPT_KEY"}, "ALL") != "ALL")
    Put(target.settings, "key_in_value", TextSetting("false"));
}

}  // namespace weir::sql

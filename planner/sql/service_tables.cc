#include "planner/sql/service_tables.h"

#include <algorithm>

#include "runtime/base/secret.h"
#include "runtime/base/text.h"
#include "runtime/config/setting_edits.h"
#include "runtime/net/http_client.h"

namespace weir::sql {
namespace {

Words ServiceConnectors() {
  return {"kafka", "upsert-kafka", "kinesis",    "firehose",     "dynamodb-streams",
          "jdbc",  "postgres-cdc", "opensearch", "opensearch-2", "http"};
}

void CopyDuration(OptionReader& options, const std::string& key, Setting& map, const std::string& name) {
  if (const Word* span = options.Find(key)) Put(map, name, options.At(WithUnit(span->text), span->offset, key));
}

void CopyRequired(OptionReader& options, const std::string& key, Setting& map, const std::string& name) {
  options.Get(key);
  options.Copy(key, map, name);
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
    CopyRequired(options, is_old ? "scan.stream.initpos-timestamp" : "source.init.timestamp", target.settings, "start");
  options.Copy("scan.stop", target.settings, "stop");
}

std::string ReadKinesis(const ServiceTable& target) {
  OptionReader& options = target.options;
  CopyRequired(options, options.Find("stream") != nullptr ? "stream" : "stream.arn", target.settings, "stream");
  ReadAwsOptions(options, target.settings);
  if (!target.is_sink) ReadShardStart(target);
  if (target.is_sink && !target.table.partitions.empty() && target.table.primary_key.empty())
    Put(target.settings, "partition_key", ListOf(options, target.table.partitions));
  std::string format = ReadFormatOptions(target, "");
  options.Finish({"sink.batch.", "sink.requests.", "sink.flush-buffer.", "sink.http-client.", "sink.parallelism",
                  "source.shard.", "scan.shard.", "scan.watermark."},
                 target.is_sink ? Words{"source.", "scan."} : Words{"sink."});
  return format;
}

std::string ReadFirehose(const ServiceTable& target) {
  CopyRequired(target.options, "delivery-stream", target.settings, "stream");
  ReadAwsOptions(target.options, target.settings);
  std::string format = ReadFormatOptions(target, "");
  target.options.Finish({"sink."});
  return format;
}

void ReadDynamoDb(const ServiceTable& target) {
  CopyRequired(target.options, "stream", target.settings, "stream");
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
  CopyDuration(options, is_partial ? "lookup.partial-cache.expire-after-write" : "lookup.cache.ttl", cache, "ttl");
  if (is_partial || !cache.children.empty()) Put(target.settings, "cache", std::move(cache));
}

void ReadLogin(const ServiceTable& target) {
  target.options.Copy("username", target.settings, "user");
  target.options.Copy("password", target.settings, "password");
}

void ReadJdbc(const ServiceTable& target) {
  OptionReader& options = target.options;
  CopyRequired(options, "url", target.settings, "url");
  CopyRequired(options, "table-name", target.settings, "table");
  ReadLogin(target);
  options.Choice("driver", {"org.postgresql.Driver"}, "org.postgresql.Driver");
  if (!target.is_sink) ReadLookupCache(target);
  if (target.is_sink &&
      options.Choice("sink.delivery-guarantee", {"exactly-once", "at-least-once"}, "exactly-once") == "at-least-once")
    Put(target.settings, "delivery", TextSetting("at_least_once"));
  options.Finish({"sink.", "scan.", "lookup.", "connection."},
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
  CopyRequired(options, "slot.name", target.settings, "slot");
  options.Copy("debezium.publication.name", target.settings, "publication");
  options.Choice("decoding.plugin.name", {"pgoutput"}, "pgoutput");
  if (options.Choice("scan.startup.mode", {"initial", "latest-offset"}, "initial") == "latest-offset")
    Put(target.settings, "start", TextSetting("latest"));
  PutPrimaryKey(target, "postgres-cdc");
  options.Finish({"scan.", "heartbeat.", "connect.", "connection.", "changelog-mode"});
}

void ReadOpenSearch(const ServiceTable& target) {
  OptionReader& options = target.options;
  Put(target.settings, "hosts", ListOf(options, options.Get("hosts")));
  CopyRequired(options, "index", target.settings, "index");
  if (options.Find("username") != nullptr) {
    options.Copy("username", Entry(target.settings, "auth"), "user");
    CopyRequired(options, "password", Entry(target.settings, "auth"), "password");
  }
  if (options.Find("tls.ca") != nullptr) options.Copy("tls.ca", Entry(target.settings, "tls"), "ca");
  options.Choice("format", {"json"}, "json");
  options.Finish({"sink.", "connection.", "socket."});
}

void ReadHttp(const ServiceTable& target) {
  OptionReader& options = target.options;
  CopyRequired(options, "url", target.settings, "url");
  for (const char* key : {"method", "timeout", "retries", "concurrency"}) options.Copy(key, target.settings, key);
  if (const Word* key = options.Find("idempotency-key")) Put(target.settings, "idempotency_key", ListOf(options, *key));
  for (const std::string& name : options.NamesAfter("headers."))
    options.Copy("headers." + name, Entry(target.settings, "headers"), name);
  if (options.Find("tls.ca") != nullptr) options.Copy("tls.ca", Entry(target.settings, "tls"), "ca");
  options.Choice("format", {"json"}, "json");
  options.Finish({"sink.parallelism"});
}

void ReadRegistryOptions(OptionReader& options, const std::string& prefix, Setting& settings) {
  Setting& registry = Entry(settings, "schema_registry");
  CopyRequired(options,
               prefix + (options.Find(prefix + "schema-registry.url") != nullptr ? "schema-registry.url" : "url"),
               registry, "url");
  options.Copy(prefix + "subject", registry, "subject");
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
  if (provider == "PROFILE")
    CopyRequired(options, "aws.credentials.profile.name", Entry(settings, "credentials"), "profile");
  if (provider != "BASIC" && options.Find("aws.credentials.basic.accesskeyid") == nullptr) return;
  CopyRequired(options, "aws.credentials.basic.accesskeyid", Entry(settings, "credentials"), "access_key_id");
  CopyRequired(options, "aws.credentials.basic.secretkey", Entry(settings, "credentials"), "secret_access_key");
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
  }
  if (format == "csv") options.Copy(own + "field-delimiter", settings, "delimiter");
  if (format == "csv" && !target.is_sink) options.Copy(own + "null-literal", settings, "null_values");
  if (format.ends_with("-confluent")) ReadRegistryOptions(options, own, settings);
  if (format == "avro") options.Get(own + "schema");
  if (name == "avro") options.Copy(own + "schema", settings, "avro_schema");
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
  if (format == "avro-confluent") ReadRegistryOptions(options, "key.avro-confluent.", target.settings);
  if (options.Choice("value.fields-include", {"ALL", "EXCEPT_KEY"}, "ALL") != "ALL")
    Put(target.settings, "key_in_value", TextSetting("false"));
}

Setting ListOf(const OptionReader& options, const Word& text) {
  std::vector<Word> parts;
  for (std::size_t at = 0; at <= text.text.size();) {
    const std::size_t end = std::min(text.text.find(';', at), text.text.size());
    parts.push_back({std::string(Trim(std::string_view(text.text).substr(at, end - at))), text.offset});
    at = end + 1;
  }
  return ListOf(options, parts);
}

Setting ListOf(const OptionReader& options, const std::vector<Word>& names) {
  Setting list = options.At("", names[0].offset);
  list.shape = Setting::Shape::kList;
  for (const Word& name : names) list.children.push_back(options.At(name.text, name.offset));
  return list;
}

}  // namespace weir::sql

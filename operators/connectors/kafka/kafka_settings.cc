#include <algorithm>

#include "operators/connectors/kafka/kafka_client.h"
#include "operators/connectors/kafka/kafka_parts.h"
#include "operators/remote/service_settings.h"
#include "runtime/base/confinement.h"
#include "runtime/base/secret.h"
#include "runtime/base/text.h"

namespace weir {
namespace {

using proto::KafkaCluster;

constexpr std::size_t kMaxTopicBytes = 249;

void Add(KafkaCluster& cluster, const std::string& name, const std::string& value) {
  KafkaCluster::Property& property = *cluster.add_properties();
  property.set_name(name);
  property.set_value(value);
}

bool ReadTls(const NodeRequest& request, KafkaCluster& cluster) {
  const Setting* tls = request.node.Find("tls");
  if (tls == nullptr || !tls->IsMap()) return request.node.BoolOr("tls", false);
  tls->AllowOnly({"ca", "cert", "key", "key_password"});
  for (const auto& [key, name] :
       {std::pair("ca", "ssl.ca.location"), {"cert", "ssl.certificate.location"}, {"key", "ssl.key.location"}}) {
    if (const Setting* path = tls->Find(key)) Add(cluster, name, request.job.Resolve(*path));
  }
  if (tls->Find("key_password") != nullptr)
    Add(cluster, "ssl.key.password", request.job.SecretText(*tls, "key_password"));
  return true;
}

void ReadAuth(const Setting& auth, const JobOptions& job, KafkaCluster& cluster) {
  const std::string mechanism =
      auth.ChoiceOr("mechanism", {"plain", "scram-sha-256", "scram-sha-512", "aws_msk_iam"}, "plain");
  if (mechanism == "aws_msk_iam") {
    auth.AllowOnly({"mechanism", "region", "credentials"});
    *cluster.mutable_iam() = ReadAws(auth, job);
    return Add(cluster, "sasl.mechanism", "OAUTHBEARER");
  }
  auth.AllowOnly({"mechanism", "user", "password"});
  for (const char* required : {"user", "password"}) auth.Get(required);
  Add(cluster, "sasl.mechanism", mechanism == "plain" ? "PLAIN" : ReplaceAll(mechanism, "scram-sha", "SCRAM-SHA"));
  Add(cluster, "sasl.username", job.SecretText(auth, "user"));
  Add(cluster, "sasl.password", job.SecretText(auth, "password"));
}

void ReadProperties(const Setting& given, const JobOptions& job, KafkaCluster& cluster) {
  const std::map<std::string, std::string> own{{"bootstrap.servers", R"(set "brokers")"},
                                               {"metadata.broker.list", R"(set "brokers")"},
                                               {"group.id", R"(set "group")"},
                                               {"transactional.id", R"(set "transactional_id")"},
                                               {"enable.auto.commit", "offsets are committed with each checkpoint"},
                                               {"enable.partition.eof", "Weir needs this as it is"},
                                               {"plugin.library.paths", "a job cannot load libraries here"},
                                               {"ssl.engine.location", "a job cannot load libraries here"},
                                               {"ssl.providers", "a job cannot load libraries here"},
                                               {"sasl.kerberos.kinit.cmd", "a job cannot run commands"}};
  for (const Setting& entry : given.Entries()) {
    if (own.contains(entry.key)) entry.FailAtKey(own.at(entry.key));
    const std::string value = job.SecretText(given, entry.key);
    entry.Check([&] { CheckKafkaProperty(entry.key, value); });
    if (entry.key.ends_with(".location") || entry.key.ends_with(".keytab")) {
      if (CurrentConfinement().confines() && HasSecret(value))
        entry.Fail("this cluster must check the path, so it cannot hold a secret");
      entry.Check([&] { CheckPathIsAllowed(value); });
    }
    Add(cluster, entry.key, value);
  }
}

}  // namespace

Words KafkaClusterKeys() { return {"brokers", "tls", "auth", "properties"}; }

KafkaCluster ReadKafkaCluster(const NodeRequest& request) {
  const Setting& node = request.node;
  KafkaCluster cluster;
  Words brokers;
  for (const Setting& broker : node.Get("brokers").Items()) brokers.emplace_back(Trim(broker.AsText()));
  cluster.set_brokers(Join(brokers, ","));
  if (cluster.brokers().empty()) node.Get("brokers").Fail("expected host:port");
  const Setting* auth = node.Find("auth");
  if (auth != nullptr) ReadAuth(*auth, request.job, cluster);
  const bool has_tls = ReadTls(request, cluster) || (cluster.has_iam() && node.Find("tls") == nullptr);
  Add(cluster, "security.protocol", std::string(auth != nullptr ? "sasl_" : "") + (has_tls ? "ssl" : "plaintext"));
  if (const Setting* properties = node.Find("properties")) ReadProperties(*properties, request.job, cluster);
  return cluster;
}

bool IsKafkaProperty(const std::string& name) {
  const Owned<rd_kafka_conf_t, rd_kafka_conf_destroy> trial(rd_kafka_conf_new());
  return rd_kafka_conf_set(trial.get(), name.c_str(), "", nullptr, 0) != RD_KAFKA_CONF_UNKNOWN;
}

const std::string& ReadTopicName(const Setting& name) {
  const auto is_plain = [](char c) { return IsLetter(c) || IsDigit(c) || c == '.' || c == '_' || c == '-'; };
  if (name.AsText().empty() || name.text.size() > kMaxTopicBytes || !std::ranges::all_of(name.text, is_plain))
    name.Fail("a topic's name has up to 249 letters, digits, dots, _ and -");
  return name.text;
}

}  // namespace weir

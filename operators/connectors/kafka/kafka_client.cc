#include "operators/connectors/kafka/kafka_client.h"

#include <algorithm>
#include <array>
#include <span>

#include "runtime/aws/signature.h"
#include "runtime/base/base64.h"
#include "runtime/base/secret.h"
#include "runtime/base/text.h"

namespace weir {
namespace {

using Configuration = Owned<rd_kafka_conf_t, rd_kafka_conf_destroy>;
using Cause = std::array<char, 512>;

constexpr int kTokenSeconds = 900;
constexpr int kFirstWithSoundScram = 0x02060100;

void Set(rd_kafka_conf_t* configuration, const std::string& name, const std::string& value) {
  Cause cause{};
  if (rd_kafka_conf_set(configuration, name.c_str(), value.c_str(), cause.data(), cause.size()) != RD_KAFKA_CONF_OK)
    Throw(Fault::kInvalid, "librdkafka refuses this: {}", cause.data());
}

Fault FaultOf(rd_kafka_resp_err_t code) {
  switch (code) {
    case RD_KAFKA_RESP_ERR__FENCED:
    case RD_KAFKA_RESP_ERR_PRODUCER_FENCED:
    case RD_KAFKA_RESP_ERR_INVALID_PRODUCER_EPOCH:
      return Fault::kTransient;
    case RD_KAFKA_RESP_ERR__AUTHENTICATION:
    case RD_KAFKA_RESP_ERR__BAD_COMPRESSION:
    case RD_KAFKA_RESP_ERR__INVALID_ARG:
    case RD_KAFKA_RESP_ERR__NOT_IMPLEMENTED:
    case RD_KAFKA_RESP_ERR_CLUSTER_AUTHORIZATION_FAILED:
    case RD_KAFKA_RESP_ERR_GROUP_AUTHORIZATION_FAILED:
    case RD_KAFKA_RESP_ERR_INVALID_RECORD:
    case RD_KAFKA_RESP_ERR_INVALID_TIMESTAMP:
    case RD_KAFKA_RESP_ERR_INVALID_TRANSACTION_TIMEOUT:
    case RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE:
    case RD_KAFKA_RESP_ERR_POLICY_VIOLATION:
    case RD_KAFKA_RESP_ERR_RECORD_LIST_TOO_LARGE:
    case RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED:
    case RD_KAFKA_RESP_ERR_TOPIC_EXCEPTION:
    case RD_KAFKA_RESP_ERR_TRANSACTIONAL_ID_AUTHORIZATION_FAILED:
      return Fault::kPermanent;
    default:
      return Fault::kOutage;
  }
}

// A signed URL that asks to connect, in Base64 for URLs.
std::string IamToken(const proto::Aws& aws) {
  const std::string region = RegionOf(aws);
  const std::string url = Signer{CredentialsOf(aws), region, "kafka-cluster"}.Presign(
      fmt::format("https://kafka.{}.amazonaws.com/", region), {{"Action", "kafka-cluster:Connect"}}, kTokenSeconds);
  return ReplaceAll(ReplaceAll(ReplaceAll(ToBase64(url + "&User-Agent=weir"), "+", "-"), "/", "_"), "=", "");
}

}  // namespace

KafkaClient::KafkaClient(const proto::KafkaCluster& cluster, rd_kafka_type_t type, const Properties& defaults,
                         const Properties& fixed)
    : cluster_(cluster) {
  Configuration configuration(rd_kafka_conf_new());
  Properties all{{"client.id", "weir"}, {"reconnect.backoff.max.ms", "1000"}, {"socket.nagle.disable", "true"}};
  for (const auto& [name, value] : defaults) all[name] = value;
  for (const proto::KafkaCluster::Property& property : cluster.properties())
    all[property.name()] = Reveal(property.value());
  for (const auto& [name, value] : fixed) all[name] = value;
  all["bootstrap.servers"] = cluster.brokers();
  for (const auto& [name, value] : all) Set(configuration.get(), name, value);
  rd_kafka_conf_set_opaque(configuration.get(), this);
  rd_kafka_conf_set_log_cb(configuration.get(), nullptr);
  rd_kafka_conf_set_error_cb(configuration.get(), OnError);
  if (type == RD_KAFKA_PRODUCER) rd_kafka_conf_set_dr_msg_cb(configuration.get(), OnDelivery);
  if (cluster.has_iam()) {
    CredentialsOf(cluster.iam());
    rd_kafka_conf_set_oauthbearer_token_refresh_cb(configuration.get(), RenewToken);
    rd_kafka_conf_enable_sasl_queue(configuration.get(), 1);
  }
  Cause cause{};
  handle_.reset(rd_kafka_new(type, configuration.get(), cause.data(), cause.size()));
  if (!handle_) Throw(Fault::kPermanent, "cannot connect to Kafka at {}: {}", cluster.brokers(), cause.data());
  [[maybe_unused]] const rd_kafka_conf_t* taken_over = configuration.release();
  if (cluster.has_iam()) Check(rd_kafka_sasl_background_callbacks_enable(get()), "renew tokens");
}

KafkaTopic KafkaClient::Topic(const std::string& name) const {
  KafkaTopic topic(rd_kafka_topic_new(get(), name.c_str(), nullptr));
  if (!topic) Throw(Fault::kPermanent, "the topic {}: {}", Quote(name), rd_kafka_err2str(rd_kafka_last_error()));
  return topic;
}

// It asks for all topics, since a producer that names one could create it.
std::map<std::string, int> KafkaClient::Partitions(const std::vector<std::string>& topics) {
  const rd_kafka_metadata_t* answer = nullptr;
  Check(rd_kafka_metadata(get(), 1, nullptr, &answer, kKafkaTimeoutMillis), "list the topics");
  const Owned<const rd_kafka_metadata_t, rd_kafka_metadata_destroy> metadata(answer);
  std::map<std::string, int> partitions;
  std::vector<std::string> names;
  for (const rd_kafka_metadata_topic_t& topic : std::span(metadata->topics, metadata->topic_cnt)) {
    if (!std::string_view(topic.topic).starts_with("__")) names.emplace_back(topic.topic);
    if (topics.empty() || std::ranges::find(topics, topic.topic) != topics.end())
      partitions[topic.topic] = topic.partition_cnt;
  }
  for (const std::string& topic : topics) {
    if (partitions.contains(topic)) continue;
    const std::string nearest = Suggest(topic, names);
    // A broker that has just started may not know all topics yet.
    Throw(Fault::kOutage, "Kafka at {} has no topic {}, or may not show it{}", cluster_.brokers(), Quote(topic),
          nearest.ends_with('?') ? nearest : "");
  }
  return partitions;
}

KafkaClient::Properties KafkaClient::SettingsOf(const std::string& topic) {
  const Owned<rd_kafka_ConfigResource_t, rd_kafka_ConfigResource_destroy> resource(
      rd_kafka_ConfigResource_new(RD_KAFKA_RESOURCE_TOPIC, topic.c_str()));
  const KafkaQueue queue(rd_kafka_queue_new(get()));
  rd_kafka_ConfigResource_t* asked = resource.get();
  rd_kafka_DescribeConfigs(get(), &asked, 1, nullptr, queue.get());
  const Owned<rd_kafka_event_t, rd_kafka_event_destroy> event(rd_kafka_queue_poll(queue.get(), kKafkaTimeoutMillis));
  Check(event ? rd_kafka_event_error(event.get()) : RD_KAFKA_RESP_ERR__TIMED_OUT, "describe the topic " + topic);
  std::size_t count = 0;
  const rd_kafka_ConfigResource_t** described =
      rd_kafka_DescribeConfigs_result_resources(rd_kafka_event_DescribeConfigs_result(event.get()), &count);
  const rd_kafka_ConfigEntry_t** entries = count > 0 ? rd_kafka_ConfigResource_configs(described[0], &count) : nullptr;
  Properties settings;
  for (const rd_kafka_ConfigEntry_t* entry : std::span(entries, count)) {
    if (const char* value = rd_kafka_ConfigEntry_value(entry)) settings[rd_kafka_ConfigEntry_name(entry)] = value;
  }
  return settings;
}

bool KafkaClient::Poll(int millis) {
  rd_kafka_poll(get(), millis);
  const std::scoped_lock lock(mutex_);
  return std::exchange(trouble_is_new_, false);
}

void KafkaClient::Check(rd_kafka_resp_err_t code, std::string_view action) {
  if (code != RD_KAFKA_RESP_ERR_NO_ERROR) Fail(code, action, rd_kafka_err2str(code));
}

void KafkaClient::Check(rd_kafka_error_t* error, std::string_view action) {
  const Owned<rd_kafka_error_t, rd_kafka_error_destroy> owned(error);
  if (owned) Fail(rd_kafka_error_code(error), action, rd_kafka_error_string(error));
}

void KafkaClient::Fail(rd_kafka_resp_err_t code, std::string_view action, std::string cause) {
  rd_kafka_poll(get(), 0);
  const std::scoped_lock lock(mutex_);
  const bool got_no_answer = code == RD_KAFKA_RESP_ERR__TRANSPORT || code == RD_KAFKA_RESP_ERR__TIMED_OUT ||
                             code == RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN || code == RD_KAFKA_RESP_ERR__MSG_TIMED_OUT;
  if (got_no_answer && !trouble_.empty()) cause = trouble_;
  if (is_refused_ && cause.find("SCRAM") != std::string::npos && rd_kafka_version() < kFirstWithSoundScram)
    cause +=
        fmt::format("; Kafka 4 refuses the SCRAM of librdkafka before 2.6.1, and this is {}", rd_kafka_version_str());
  Throw(got_no_answer && is_refused_ ? Fault::kPermanent : FaultOf(code), "Kafka at {}: cannot {}: {}",
        cluster_.brokers(), action, cause);
}

rd_kafka_resp_err_t KafkaClient::TakeDeliveryFailure() {
  const std::scoped_lock lock(mutex_);
  return std::exchange(delivery_failure_, RD_KAFKA_RESP_ERR_NO_ERROR);
}

void KafkaClient::OnError(rd_kafka_t* /*handle*/, int code, const char* reason, void* client) {
  KafkaClient& self = *static_cast<KafkaClient*>(client);
  const std::scoped_lock lock(self.mutex_);
  self.trouble_is_new_ = true;
  if (code == RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN && !self.trouble_.empty()) return;
  self.trouble_ = std::string_view(reason).substr(0, std::string_view(reason).rfind(" (after "));
  // A handshake that a broker's death cuts short is reported in the same way.
  self.is_refused_ =
      code == RD_KAFKA_RESP_ERR__AUTHENTICATION && self.trouble_.find("transport failure") == std::string::npos;
}

void KafkaClient::OnDelivery(rd_kafka_t* /*handle*/, const rd_kafka_message_t* message, void* client) {
  if (message->err == RD_KAFKA_RESP_ERR_NO_ERROR) return;
  KafkaClient& self = *static_cast<KafkaClient*>(client);
  const std::scoped_lock lock(self.mutex_);
  if (self.delivery_failure_ == RD_KAFKA_RESP_ERR_NO_ERROR) self.delivery_failure_ = message->err;
}

void KafkaClient::RenewToken(rd_kafka_t* handle, const char* /*settings*/, void* client) {
  try {
    const std::string token = IamToken(static_cast<KafkaClient*>(client)->cluster_.iam());
    Cause cause{};
    const std::int64_t expiry_millis = (std::time(nullptr) + kTokenSeconds) * 1000;
    if (rd_kafka_oauthbearer_set_token(handle, token.c_str(), expiry_millis, "weir", nullptr, 0, cause.data(),
                                       cause.size()) != RD_KAFKA_RESP_ERR_NO_ERROR)
      rd_kafka_oauthbearer_set_token_failure(handle, cause.data());
  } catch (const std::exception& error) {
    rd_kafka_oauthbearer_set_token_failure(handle, error.what());
  }
}

KafkaPartitions NewPartitionList() { return KafkaPartitions(rd_kafka_topic_partition_list_new(1)); }

void CheckKafkaProperty(const std::string& name, const std::string& value) {
  const Configuration trial(rd_kafka_conf_new());
  if (!HasSecret(value)) Set(trial.get(), name, value);
}

}  // namespace weir

#pragma once

#include <librdkafka/rdkafka.h>

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "operators/connectors/kafka/kafka.pb.h"

namespace weir {

template <auto Destroy>
struct DestroyWith {
  void operator()(auto* handle) const { Destroy(handle); }
};

/// Owns one of librdkafka's objects.
template <typename Handle, auto Destroy>
using Owned = std::unique_ptr<Handle, DestroyWith<Destroy>>;

using KafkaTopic = Owned<rd_kafka_topic_t, rd_kafka_topic_destroy>;
using KafkaQueue = Owned<rd_kafka_queue_t, rd_kafka_queue_destroy>;
using KafkaPartitions = Owned<rd_kafka_topic_partition_list_t, rd_kafka_topic_partition_list_destroy>;

/// For one call to the brokers.
constexpr int kKafkaTimeoutMillis = 5000;

/// A connection to a cluster. Calls block, and are thread-safe.
class KafkaClient {
 public:
  using Properties = std::map<std::string, std::string>;

  /// The cluster's properties override `defaults`, and `fixed` overrides both.
  KafkaClient(const proto::KafkaCluster& cluster, rd_kafka_type_t type, const Properties& defaults,
              const Properties& fixed = {});

  rd_kafka_t* get() const { return handle_.get(); }
  KafkaTopic Topic(const std::string& name) const;

  /// How many partitions each topic has. With no `topics`, all that there are. It throws for one that is not there.
  std::map<std::string, int> Partitions(const std::vector<std::string>& topics);

  /// A topic's settings. None if it may not ask.
  Properties SettingsOf(const std::string& topic);

  /// Serves librdkafka's callbacks. Returns whether a connection has failed since the last call.
  bool Poll(int millis = 0);

  /// Throws unless `code` is no error: "Kafka at <brokers>: cannot <action>: <cause>", with the fault that fits.
  void Check(rd_kafka_resp_err_t code, std::string_view action);
  /// The same, and it takes the error over.
  void Check(rd_kafka_error_t* error, std::string_view action);

  /// Why the first message that was lost since the last call was lost.
  rd_kafka_resp_err_t TakeDeliveryFailure();

 private:
  [[noreturn]] void Fail(rd_kafka_resp_err_t code, std::string_view action, std::string cause);
  static void OnError(rd_kafka_t* handle, int code, const char* reason, void* client);
  static void OnDelivery(rd_kafka_t* handle, const rd_kafka_message_t* message, void* client);
  static void RenewToken(rd_kafka_t* handle, const char* settings, void* client);

  const proto::KafkaCluster cluster_;
  std::mutex mutex_;
  // What librdkafka last reported by itself. It says more than the time-out of a call.
  std::string trouble_;
  bool trouble_is_new_ = false;
  bool is_refused_ = false;
  rd_kafka_resp_err_t delivery_failure_ = RD_KAFKA_RESP_ERR_NO_ERROR;
  // Last, as its threads call the rest.
  Owned<rd_kafka_t, rd_kafka_destroy> handle_;
};

KafkaPartitions NewPartitionList();

/// Throws an invalid-input error if librdkafka does not take it.
void CheckKafkaProperty(const std::string& name, const std::string& value);

}  // namespace weir

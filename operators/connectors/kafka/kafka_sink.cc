#include <sstream>

#include "operators/connectors/kafka/kafka_client.h"
#include "operators/connectors/kafka/kafka_parts.h"
#include "operators/formats/binary_formats.h"
#include "operators/messages/message_codec.h"
#include "operators/messages/message_plan.h"
#include "operators/registry.h"
#include "operators/sink/destination.h"
#include "operators/sink/sink_plan.h"
#include "runtime/base/text.h"

namespace weir {
namespace {

using proto::KafkaSink;

constexpr int kTransactionMillis = 30'000;
// What a batch of one message takes beside it.
constexpr std::int64_t kBatchOverheadBytes = 100;

// The mark is the note of an offset that the transaction commits, in a group that is named as the producer is.
class KafkaDestination final : public TransactionalDestination {
 public:
  explicit KafkaDestination(const SinkIdentity& identity)
      : sink_(identity.sink),
        id_(!settings_.transactional_id().empty() ? settings_.transactional_id()
                                                  : fmt::format("weir-{}-{}", identity.job, identity.node)) {}

  RowErrors Write(const Batch& batch) override {
    Open();
    RowErrors errors =
        writer_->ForEach(batch, [&](const MessageWriter::Message& message) { return Produce(batch, message); });
    if (!sink_.exactly_once()) Flush();
    return errors;
  }

  Mark Peek() override { return ReadMark("read_uncommitted"); }

  Mark Begin() override {
    if (!producer_) {
      Open();
      producer_->Check(rd_kafka_init_transactions(producer_->get(), kTransactionMillis), "take over the transactions");
      mark_ = ReadMark("read_committed");
    }
    producer_->Check(rd_kafka_begin_transaction(producer_->get()), "begin a transaction");
    return mark_;
  }

  void Commit(const proto::CheckpointName& mark) override {
    Flush();
    const KafkaPartitions offsets = MarkedPartition();
    const std::string note = fmt::format("{} {}", mark.run(), mark.id());
    offsets->elems[0].offset = 0;
    offsets->elems[0].metadata = strdup(note.c_str());  // The list frees it.
    offsets->elems[0].metadata_size = note.size();
    const Owned<rd_kafka_consumer_group_metadata_t, rd_kafka_consumer_group_metadata_destroy> group(
        rd_kafka_consumer_group_metadata_new(id_.c_str()));
    producer_->Check(
        rd_kafka_send_offsets_to_transaction(producer_->get(), offsets.get(), group.get(), kKafkaTimeoutMillis),
        "mark a transaction");
    producer_->Check(rd_kafka_commit_transaction(producer_->get(), kKafkaTimeoutMillis), "commit a transaction");
    mark_ = mark;
  }

  void Abort() override {
    producer_->Check(rd_kafka_abort_transaction(producer_->get(), kKafkaTimeoutMillis), "abort a transaction");
  }

 private:
  KafkaPartitions MarkedPartition() const {
    KafkaPartitions list = NewPartitionList();
    rd_kafka_topic_partition_list_add(list.get(), settings_.topic().c_str(), 0);
    return list;
  }

  Mark ReadMark(const std::string& isolation) const {
    KafkaClient client(settings_.cluster(), RD_KAFKA_CONSUMER, {}, {{"group.id", id_}, {"isolation.level", isolation}});
    const KafkaPartitions list = MarkedPartition();
    client.Check(rd_kafka_committed(client.get(), list.get(), kKafkaTimeoutMillis), "read the last transaction's mark");
    const rd_kafka_topic_partition_t& entry = list->elems[0];
    client.Check(entry.err, "read the last transaction's mark");
    std::istringstream note(
        entry.metadata_size > 0 ? std::string(static_cast<char*>(entry.metadata), entry.metadata_size) : "");
    proto::CheckpointName mark;
    std::uint64_t id = 0;
    if (!(note >> *mark.mutable_run() >> id)) return std::nullopt;
    mark.set_id(id);
    return mark;
  }

  // A broker refuses whole batches, so what it would refuse of single messages is found here.
  void Open() {
    if (producer_) return;
    KafkaClient admin(settings_.cluster(), RD_KAFKA_PRODUCER, {});
    admin.Partitions({settings_.topic()});
    KafkaClient::Properties topic = admin.SettingsOf(settings_.topic());
    needs_keys_ = topic["cleanup.policy"].find("compact") != std::string::npos;
    KafkaClient::Properties defaults{{"partitioner", "murmur2_random"},
                                     {"queue.buffering.max.kbytes", "32768"},
                                     {"message.timeout.ms", "10000"},
                                     {"delivery.report.only.error", "true"}};
    if (!topic["max.message.bytes"].empty()) {
      defaults["message.max.bytes"] = std::to_string(
          std::clamp<std::int64_t>(std::stoll(topic["max.message.bytes"]) - kBatchOverheadBytes, 1000, 1'000'000'000));
    }
    KafkaClient::Properties fixed{{"enable.idempotence", "true"}};
    if (sink_.exactly_once()) fixed["transactional.id"] = id_;
    writer_.emplace(sink_, settings_.layout());
    producer_.emplace(settings_.cluster(), RD_KAFKA_PRODUCER, defaults, fixed);
    topic_ = producer_->Topic(settings_.topic());
  }

  Owned<rd_kafka_headers_t, rd_kafka_headers_destroy> HeadersOf(const Batch& batch, std::size_t row) const {
    if (!settings_.has_headers_column() || batch.columns[settings_.headers_column()]->IsNull(row)) return nullptr;
    const Column& map = *batch.columns[settings_.headers_column()];
    Owned<rd_kafka_headers_t, rd_kafka_headers_destroy> headers(
        rd_kafka_headers_new(map.Offset(row + 1) - map.Offset(row)));
    for (std::uint32_t entry = map.Offset(row); entry < map.Offset(row + 1); ++entry) {
      const std::string name(map.child(0).GetString(entry));
      const std::string value(map.child(1).GetString(entry));
      rd_kafka_header_add(headers.get(), name.c_str(), std::ssize(name),
                          map.child(1).IsNull(entry) ? nullptr : value.c_str(), std::ssize(value));
    }
    return headers;
  }

  // 0 has librdkafka use the current time.
  std::int64_t MillisOf(const Batch& batch, std::size_t row) const {
    const Column* times =
        settings_.has_timestamp_column() ? batch.columns[settings_.timestamp_column()].get() : nullptr;
    return times == nullptr || times->IsNull(row) ? 0 : FloorDiv(times->Get<Micros>(row), kMillisecond);
  }

  std::string Produce(const Batch& batch, const MessageWriter::Message& message) {
    if (needs_keys_ && !message.key) return "the topic is compacted, and the message has no key";
    const std::int64_t millis = MillisOf(batch, message.row);
    if (millis < 0) return "Kafka takes no time before 1970";
    const std::string_view key = message.key.value_or(std::string_view());
    const std::string_view value = message.value.value_or(std::string_view());
    auto headers = HeadersOf(batch, message.row);
    while (true) {
      const rd_kafka_resp_err_t code = rd_kafka_producev(
          producer_->get(), RD_KAFKA_V_RKT(topic_.get()), RD_KAFKA_V_MSGFLAGS(RD_KAFKA_MSG_F_COPY),
          RD_KAFKA_V_KEY(key.data(), key.size()), RD_KAFKA_V_VALUE(const_cast<char*>(value.data()), value.size()),
          RD_KAFKA_V_TIMESTAMP(millis), RD_KAFKA_V_HEADERS(headers.get()), RD_KAFKA_V_END);
      if (code == RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE)
        return fmt::format("the message of {} bytes is too large for the topic",
                           WithCommas(std::ssize(key) + std::ssize(value)));
      if (code == RD_KAFKA_RESP_ERR_NO_ERROR) break;
      producer_->Poll(1);
      CheckDeliveries();
      if (code != RD_KAFKA_RESP_ERR__QUEUE_FULL) producer_->Check(code, "write to the topic " + settings_.topic());
    }
    [[maybe_unused]] const rd_kafka_headers_t* taken_over = headers.release();
    return "";
  }

  void CheckDeliveries() {
    producer_->Check(producer_->TakeDeliveryFailure(), "write to the topic " + settings_.topic());
  }

  void Flush() {
    const rd_kafka_resp_err_t code = rd_kafka_flush(producer_->get(), kTransactionMillis);
    CheckDeliveries();
    producer_->Check(code, "write to the topic " + settings_.topic());
  }

  const proto::Sink sink_;
  const KafkaSink settings_ = Unpack<KafkaSink>(sink_.connector());
  const std::string id_;
  std::optional<MessageWriter> writer_;
  std::optional<KafkaClient> producer_;
  KafkaTopic topic_;
  bool needs_keys_ = false;
  Mark mark_;
};

std::optional<std::uint32_t> ColumnOfType(const NodeRequest& request, const char* key, const std::vector<Type>& types) {
  const Setting* name = request.node.Find(key);
  if (name == nullptr) return std::nullopt;
  name->AsText();
  const std::uint32_t column = ColumnsNamed(*name, request.input.schema)[0];
  const Type& type = request.input.schema[column].type;
  if (std::ranges::find(types, type.kind() == TypeKind::kTimestamp ? TypeKind::kTimestamp : type) == types.end())
    name->Fail("expected a column of type " + types[0].ToString());
  return column;
}

NodeDraft PlanKafka(const NodeRequest& request) {
  const Setting& node = request.node;
  node.AllowOnly(SinkKeys() + KafkaClusterKeys() + MessageFormatKeys() + MessageKeyKeys() +
                 Words{"topic", "partition_key", "timestamp", "headers", "transactional_id"});
  proto::Sink sink = ReadServiceSinkSettings(request, true);
  KafkaSink kafka;
  *kafka.mutable_cluster() = ReadKafkaCluster(request);
  kafka.set_topic(ReadTopicName(node.Get("topic")));
  kafka.set_transactional_id(node.TextOr("transactional_id", ""));
  MessageTarget target{kafka.topic(), true};
  if (const auto column = ColumnOfType(request, "timestamp", {TypeKind::kTimestamp}))
    kafka.set_timestamp_column(target.apart.emplace_back(*column));
  if (const auto column = ColumnOfType(request, "headers", {Type::Map(TypeKind::kString), Type::Map(TypeKind::kBytes)}))
    kafka.set_headers_column(target.apart.emplace_back(*column));
  *kafka.mutable_layout() = ReadMessageSink(request, sink, target);
  sink.set_connector(kafka.SerializeAsString());
  return PlanServiceSink(request, sink,
                         fmt::format("write {} to the topic {} of Kafka at {}", Describe(kafka.layout()), kafka.topic(),
                                     kafka.cluster().brokers()));
}

std::unique_ptr<Operator> MakeSink(OperatorContext& context) {
  return MakeServiceSink(context, ConnectTo<KafkaDestination>);
}

std::unique_ptr<Committer> MakeCommitter(const proto::Node& node, const SinkRun& run) {
  return MakeWriteAheadCommitter(node, run, "the topic " + SinkConnectorOf<KafkaSink>(node).topic(),
                                 ConnectTo<KafkaDestination>);
}

bool TryConnection(const proto::Node& node) {
  const auto kafka = SinkConnectorOf<KafkaSink>(node);
  TryRegistry(kafka.layout().value_format());
  TryRegistry(kafka.layout().key_format());
  KafkaClient(kafka.cluster(), RD_KAFKA_PRODUCER, {}).Partitions({kafka.topic()});
  return true;
}

}  // namespace

NodeKind KafkaSinkKind() {
  return {.name = "kafka sink",
          .role = NodeKind::Role::kSink,
          .word = "kafka",
          .plan = PlanKafka,
          .make = MakeSink,
          .make_committer = MakeCommitter,
          .try_connection = TryConnection};
}

}  // namespace weir

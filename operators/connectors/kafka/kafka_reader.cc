#include <algorithm>
#include <array>

#include "operators/connectors/kafka/kafka_client.h"
#include "operators/connectors/kafka/kafka_parts.h"
#include "operators/messages/message_codec.h"
#include "runtime/base/retry.h"
#include "runtime/base/text.h"
#include "runtime/task/plan_view.h"

namespace weir {
namespace {

// What librdkafka holds for all partitions of a source, and the bounds for one. It fetches up to 1 MiB more.
constexpr std::uint32_t kQueuedKilobytes = 32 << 10;
constexpr std::uint32_t kLeastQueuedKilobytes = 512;
constexpr std::uint32_t kMostQueuedKilobytes = 4 << 10;
constexpr int kWaitForBacklogMillis = 50;
constexpr std::size_t kMessagesAtOnce = 64;

using KafkaMessage = Owned<rd_kafka_message_t, rd_kafka_message_destroy>;

// The partitions of one task share a connection, which the last of them closes.
class Consumers {
 public:
  explicit Consumers(const proto::Source& source)
      : settings_(Unpack<proto::KafkaSource>(source.connector())),
        reader_(std::make_shared<MessageReader>(source, settings_.layout())) {}

  const MessageReader& reader() const { return *reader_; }

  std::shared_ptr<KafkaClient> Connect(std::uint32_t partitions) {
    const std::scoped_lock lock(mutex_);
    if (std::shared_ptr<KafkaClient> client = client_.lock()) return client;
    const std::uint32_t queued =
        std::clamp(kQueuedKilobytes / std::max(partitions, 1U), kLeastQueuedKilobytes, kMostQueuedKilobytes);
    // A partition that is added, or whose queue has room again, waits for the fetch that is under way.
    auto client = std::make_shared<KafkaClient>(
        settings_.cluster(), RD_KAFKA_CONSUMER,
        KafkaClient::Properties{{"queued.max.messages.kbytes", std::to_string(queued)},
                                {"fetch.max.bytes", "16777216"},
                                {"fetch.wait.max.ms", "50"},
                                {"fetch.error.backoff.ms", "100"}},
        KafkaClient::Properties{
            {"enable.partition.eof", "true"}, {"enable.auto.commit", "false"}, {"auto.offset.reset", "error"}});
    client_ = client;
    return client;
  }

 private:
  const proto::KafkaSource settings_;
  const std::shared_ptr<MessageReader> reader_;
  std::mutex mutex_;
  std::weak_ptr<KafkaClient> client_;
};

std::optional<std::string_view> BytesAt(const void* bytes, std::size_t size) {
  return bytes != nullptr ? std::optional(std::string_view(static_cast<const char*>(bytes), size)) : std::nullopt;
}

void AppendBytes(Column& column, std::optional<std::string_view> bytes) {
  if (!bytes) return column.AppendNull();
  column.type() == TypeKind::kBytes || IsUtf8(*bytes) ? column.Append(*bytes) : column.Append(RepairUtf8(*bytes));
}

void AppendHeaders(Column& column, const rd_kafka_message_t& message) {
  rd_kafka_headers_t* headers = nullptr;
  const std::size_t count =
      rd_kafka_message_headers(&message, &headers) == RD_KAFKA_RESP_ERR_NO_ERROR ? rd_kafka_header_cnt(headers) : 0;
  // Of a name that is there twice, the last counts.
  std::map<std::string_view, std::optional<std::string_view>> values;
  for (std::size_t i = 0; i < count; ++i) {
    const char* name = nullptr;
    const void* value = nullptr;
    std::size_t size = 0;
    rd_kafka_header_get_all(headers, i, &name, &value, &size);
    values[name] = BytesAt(value, size);
  }
  for (const auto& [name, value] : values) {
    AppendBytes(column.child(0), name);
    AppendBytes(column.child(1), value);
  }
  column.CloseNested();
}

void AppendMetadata(Messages::Metadata& metadata, const rd_kafka_message_t& message) {
  Column& column = metadata.column;
  if (metadata.name == "timestamp") {
    const std::int64_t millis = rd_kafka_message_timestamp(&message, nullptr);
    millis >= 0 && millis <= kMaxTimestamp / kMillisecond ? column.Append(millis * kMillisecond) : column.AppendNull();
  }
  if (metadata.name == "offset") column.Append(message.offset);
  if (metadata.name == "partition") column.Append(message.partition);
  if (metadata.name == "topic") column.Append(std::string_view(rd_kafka_topic_name(message.rkt)));
  if (metadata.name == "key") AppendBytes(column, BytesAt(message.key, message.key_len));
  if (metadata.name == "headers") AppendHeaders(column, message);
}

class KafkaReader final : public SplitReader {
 public:
  KafkaReader(std::shared_ptr<Consumers> consumers, const proto::Split& split)
      : consumers_(std::move(consumers)),
        name_(split.name()),
        split_(Unpack<proto::KafkaSplit>(split.description())),
        next_(NextOffsetOf(split)) {}

  ~KafkaReader() override {
    if (!queue_) return;
    rd_kafka_queue_cb_event_enable(queue_.get(), nullptr, nullptr);
    rd_kafka_consume_stop(topic_.get(), split_.partition());
  }

  bool IsRemote() const override { return true; }
  void Watch(const std::function<void()>& arrived) override { arrived_ = arrived; }

  ReadResult Read() override {
    if (HasStopped()) return {.ended = true, .lag = 0};
    if (!queue_) Open();
    if (client_->Poll()) AskForEnd();
    const std::int64_t first = next_;
    Messages messages = consumers_->reader().NewMessages();
    Take(messages, 0);
    if (next_ == first && !at_end_) {
      // Before 2.2, librdkafka sleeps for a second once its queues are full. Any request wakes it.
      AskForEnd();
      Take(messages, kWaitForBacklogMillis);
    }
    ReadResult result{.ended = HasStopped(), .behind = !at_end_, .lag = at_end_ ? 0 : Lag()};
    if (next_ == first) return result;
    const auto position_after = [offsets = messages.positions()](std::size_t count) {
      return std::to_string(offsets[count - 1] + 1);
    };
    result.block = consumers_->reader().MakeBlock(std::move(messages), position_after, std::to_string(next_));
    return result;
  }

 private:
  bool HasStopped() const { return split_.has_stop() && next_ >= split_.stop(); }

  void Open() {
    client_ = consumers_->Connect(split_.partitions());
    topic_ = client_->Topic(split_.topic());
    KafkaQueue queue(rd_kafka_queue_new(client_->get()));
    if (rd_kafka_consume_start_queue(topic_.get(), split_.partition(), next_, queue.get()) != 0)
      client_->Check(rd_kafka_last_error(), "read " + name_);
    queue_ = std::move(queue);
    rd_kafka_queue_cb_event_enable(
        queue_.get(), [](rd_kafka_t*, void* reader) { static_cast<KafkaReader*>(reader)->arrived_(); }, this);
  }

  // This is also what tells an outage from a partition that is silent. The call for watermarks would not time out.
  void AskForEnd() {
    Retrying([&] {
      const KafkaPartitions list = NewPartitionList();
      rd_kafka_topic_partition_list_add(list.get(), split_.topic().c_str(), split_.partition())->offset =
          RD_KAFKA_OFFSET_END;
      client_->Check(rd_kafka_offsets_for_times(client_->get(), list.get(), kKafkaTimeoutMillis), "read " + name_);
    });
  }

  std::int64_t Lag() const {
    std::int64_t low = 0;
    std::int64_t high = 0;
    rd_kafka_get_watermark_offsets(client_->get(), split_.topic().c_str(), split_.partition(), &low, &high);
    return std::max<std::int64_t>((split_.has_stop() ? split_.stop() : high) - next_, 0);
  }

  // Asking for messages one by one reads the clock for each. Asking for many waits for them all, so that never waits.
  bool Fetch(int wait_millis) {
    std::array<rd_kafka_message_t*, kMessagesAtOnce> messages{};
    const ssize_t count =
        rd_kafka_consume_batch_queue(queue_.get(), wait_millis, messages.data(), wait_millis > 0 ? 1 : messages.size());
    fetched_.clear();
    taken_ = 0;
    for (rd_kafka_message_t* message : std::span(messages).first(std::max<ssize_t>(count, 0)))
      fetched_.emplace_back(message);
    return !fetched_.empty();
  }

  void Take(Messages& messages, int wait_millis) {
    while (!messages.IsFull() && !HasStopped()) {
      if (taken_ == fetched_.size() && !Fetch(std::exchange(wait_millis, 0))) return;
      const KafkaMessage message = std::move(fetched_[taken_++]);
      if (message->err != RD_KAFKA_RESP_ERR_NO_ERROR) {
        Note(*message);
        continue;
      }
      at_end_ = false;
      MoveTo(message->offset);
      if (HasStopped()) return;
      ++next_;
      if (!messages.Add(BytesAt(message->key, message->key_len), BytesAt(message->payload, message->len),
                        message->offset))
        continue;
      for (Messages::Metadata& metadata : messages.metadata()) AppendMetadata(metadata, *message);
    }
  }

  // Transactions' markers and compaction leave gaps.
  void MoveTo(std::int64_t offset) {
    next_ = std::max(next_, split_.has_stop() ? std::min(offset, split_.stop()) : offset);
  }

  void Note(const rd_kafka_message_t& event) {
    if (event.err == RD_KAFKA_RESP_ERR__AUTO_OFFSET_RESET || event.err == RD_KAFKA_RESP_ERR_OFFSET_OUT_OF_RANGE) {
      Throw(Fault::kPermanent,
            "{} has no offset {}: retention has removed it, or the topic was made anew; to go on without what is "
            "lost, add --drop-state with this source's name, or --fresh",
            name_, next_);
    }
    if (event.err != RD_KAFKA_RESP_ERR__PARTITION_EOF) return client_->Check(event.err, "read " + name_);
    at_end_ = true;
    MoveTo(event.offset);
  }

  const std::shared_ptr<Consumers> consumers_;
  const std::string name_;
  const proto::KafkaSplit split_;
  std::int64_t next_;
  bool at_end_ = false;
  std::function<void()> arrived_;
  std::shared_ptr<KafkaClient> client_;
  KafkaTopic topic_;
  KafkaQueue queue_;
  std::vector<KafkaMessage> fetched_;
  std::size_t taken_ = 0;
};

}  // namespace

ReaderFactory ConnectKafkaReaders(const proto::Source& source) {
  return [consumers = std::make_shared<Consumers>(source)](const proto::Split& split) {
    return std::make_unique<KafkaReader>(consumers, split);
  };
}

}  // namespace weir

#include <algorithm>
#include <cmath>
#include <thread>

#include "operators/connectors/kinesis/shards.h"
#include "operators/messages/message_codec.h"
#include "runtime/base/base64.h"
#include "runtime/base/json.h"
#include "runtime/base/retry.h"
#include "runtime/task/plan_view.h"

namespace weir {
namespace {

namespace json = boost::json;
using Clock = std::chrono::steady_clock;

// Kinesis allows five calls a second for a shard, and DynamoDB advises four.
constexpr std::chrono::milliseconds kBetweenCalls(250);
constexpr std::chrono::seconds kIdlePositionInterval(60);
// DynamoDB does not say how far behind a page is, and pages can be empty in the middle of a shard.
constexpr int kEmptyPagesUntilSilent = 4;

// DynamoDB wraps each value in an object whose one key is its type. Numbers are texts, which lose no digits.
json::value Unwrapped(const json::value& wrapped);

json::value UnwrappedItem(const json::value& item) {
  json::object plain;
  if (!item.is_object()) return plain;
  for (const auto& attribute : item.get_object()) plain[attribute.key()] = Unwrapped(attribute.value());
  return plain;
}

json::value Unwrapped(const json::value& wrapped) {
  if (!wrapped.is_object() || wrapped.get_object().empty() || Member(wrapped, "NULL").is_bool()) return nullptr;
  if (Member(wrapped, "M").is_object()) return UnwrappedItem(Member(wrapped, "M"));
  if (!Member(wrapped, "L").is_array()) return wrapped.get_object().begin()->value();
  json::array items;
  for (const json::value& item : ArrayIn(wrapped, "L")) items.push_back(Unwrapped(item));
  return items;
}

struct ShardRecord {
  std::string sequence_number;
  Micros time = 0;
  std::string key;
  std::optional<std::string> value;
};

Micros ToMicros(double seconds) { return std::llround(std::clamp(seconds, 0.0, 1e11) * 1000) * kMillisecond; }

ShardRecord OfKinesis(const json::value& record) {
  return {StringIn(record, "SequenceNumber"), ToMicros(NumberIn(record, "ApproximateArrivalTimestamp")),
          StringIn(record, "PartitionKey"), FromBase64(StringIn(record, "Data")).value_or("")};
}

ShardRecord OfDynamoDb(const json::value& event) {
  const json::value& change = Member(event, "dynamodb");
  ShardRecord record{StringIn(change, "SequenceNumber"), ToMicros(NumberIn(change, "ApproximateCreationDateTime")),
                     json::serialize(UnwrappedItem(Member(change, "Keys")))};
  if (StringIn(event, "eventName") == "REMOVE") return record;
  if (Member(change, "NewImage").is_null())
    Throw(Fault::kPermanent, "the stream has no new images; it must be of NEW_IMAGE or NEW_AND_OLD_IMAGES");
  record.value = json::serialize(UnwrappedItem(Member(change, "NewImage")));
  return record;
}

class ShardReader final : public SplitReader {
 public:
  ShardReader(const proto::AwsStream& settings, std::shared_ptr<MessageReader> reader, const proto::Split& split)
      : settings_(settings),
        reader_(std::move(reader)),
        shard_(split.id()),
        split_(Unpack<proto::ShardSplit>(split.description())),
        position_(Unpack<proto::ShardPosition>(split.position())) {}

  bool IsRemote() const override { return true; }

  ReadResult Read() override {
    if (Clock::now() < next_call_ && !is_behind_) return {};
    std::this_thread::sleep_until(next_call_);
    next_call_ = Clock::now() + kBetweenCalls;
    if (!stream_) Open();
    if (is_exhausted_) return Finish();
    const Micros asked_at = SystemTime();
    const json::value page = Retrying([&] { return NextPage(); });
    if (page.is_null()) return {.behind = is_behind_ = true};

    const json::array& records = ArrayIn(page, "Records");
    iterator_ = StringIn(page, "NextShardIterator");
    is_exhausted_ = iterator_.empty() || (records.empty() && !ArrayIn(page, "ChildShards").empty());
    empty_pages_ = records.empty() ? empty_pages_ + 1 : 0;
    const bool is_at_tip = stream_->is_dynamodb() ? empty_pages_ >= kEmptyPagesUntilSilent
                                                  : records.empty() && NumberIn(page, "MillisBehindLatest") == 0;
    is_behind_ = is_exhausted_ || !is_at_tip;
    if (is_at_tip) position_.set_read_until_micros(asked_at);
    ReadResult result = Take(records);
    result.ended =
        result.ended || (is_at_tip && !is_exhausted_ && split_.stop_micros() > 0 && asked_at > split_.stop_micros());
    return result;
  }

 private:
  void Open() {
    stream_.emplace(settings_);
    if (stream_->is_dynamodb() || position_.read_until_micros() == 0) return;
    // Kinesis itself would go on from the oldest that it has.
    const json::value summary =
        Retrying([&] { return stream_->service().Call("DescribeStreamSummary", stream_->Naming(split_.stream())); });
    const auto hours =
        static_cast<Micros>(NumberIn(Member(summary, "StreamDescriptionSummary"), "RetentionPeriodHours"));
    if (hours > 0 && position_.read_until_micros() < SystemTime() - hours * kHour) FailLost();
  }

  [[noreturn]] void FailLost() const {
    Throw(Fault::kPermanent,
          "{} of {} was last read longer ago than the stream keeps its records; to go on without what is lost, add "
          "--drop-state with this source's name, or --fresh",
          shard_, split_.stream());
  }

  std::string NewIterator() const {
    json::object request = stream_->Naming(split_.stream());
    request["ShardId"] = shard_;
    request["ShardIteratorType"] = "TRIM_HORIZON";
    if (!position_.last_sequence_number().empty()) {
      request["ShardIteratorType"] = "AFTER_SEQUENCE_NUMBER";
      request[stream_->is_dynamodb() ? "SequenceNumber" : "StartingSequenceNumber"] = position_.last_sequence_number();
    } else if (split_.start_micros() > 0 && !stream_->is_dynamodb()) {
      request["ShardIteratorType"] = "AT_TIMESTAMP";
      request["Timestamp"] = split_.start_micros() / kSecond;
    }
    return StringIn(stream_->service().Call("GetShardIterator", request), "ShardIterator");
  }

  // Null if it has to be asked for again later.
  json::value NextPage() try {
    if (iterator_.empty()) iterator_ = NewIterator();
    if (iterator_.empty()) return json::object();
    json::object request{{"ShardIterator", iterator_}};
    if (!stream_->is_dynamodb() && split_.stream().starts_with("arn:")) request["StreamARN"] = split_.stream();
    return stream_->service().Call("GetRecords", request);
  } catch (const AwsError& error) {
    if (error.code() == "TrimmedDataAccessException") FailLost();
    if (error.code() == "ExpiredIteratorException") iterator_.clear();
    if (error.code() != "ExpiredIteratorException" && !IsThrottling(error.code())) throw;
    return nullptr;
  }

  ReadResult Take(const json::array& records) {
    ReadResult result{.behind = is_behind_};
    Messages messages = reader_->NewMessages();
    std::vector<std::string> positions;
    // DynamoDB's times are whole seconds.
    const Micros start = FloorTo(split_.start_micros(), stream_->is_dynamodb() ? kSecond : kMillisecond);
    for (const json::value& each : records) {
      const ShardRecord record = stream_->is_dynamodb() ? OfDynamoDb(each) : OfKinesis(each);
      result.ended = split_.stop_micros() > 0 && record.time > split_.stop_micros();
      if (result.ended) break;
      position_.set_last_sequence_number(record.sequence_number);
      position_.set_read_until_micros(record.time);
      if (record.time < start) continue;
      position_.set_records(position_.records() + 1);
      messages.Add(record.key, record.value, position_.records());
      for (Messages::Metadata& metadata : messages.metadata()) AppendMetadata(metadata, record);
      positions.push_back(position_.SerializeAsString());
    }
    if (records.empty() && Clock::now() < next_idle_block_) return result;
    next_idle_block_ = Clock::now() + kIdlePositionInterval;
    result.block = reader_->MakeBlock(
        std::move(messages), [positions](std::size_t count) { return positions[count - 1]; },
        position_.SerializeAsString());
    return result;
  }

  void AppendMetadata(Messages::Metadata& metadata, const ShardRecord& record) const {
    if (metadata.name == "timestamp") return metadata.column.Append(record.time);
    metadata.column.Append(metadata.name == "shard" ? shard_
                           : metadata.name == "key" ? record.key
                                                    : record.sequence_number);
  }

  // A listing can lag behind the end of a shard.
  ReadResult Finish() const {
    ReadResult result{.behind = true};
    for (const Shard& shard : stream_->Shards(split_.stream(), &result.ended)) {
      if (std::ranges::find(shard.parents, shard_) == shard.parents.end()) continue;
      result.ended = true;
      if (shard.parents[0] == shard_) result.successors.push_back(SplitOf(shard, split_));
    }
    return result;
  }

  const proto::AwsStream settings_;
  const std::shared_ptr<MessageReader> reader_;
  const std::string shard_;
  const proto::ShardSplit split_;
  proto::ShardPosition position_;
  std::optional<ShardedStream> stream_;
  std::string iterator_;
  bool is_behind_ = true;
  bool is_exhausted_ = false;
  int empty_pages_ = 0;
  Clock::time_point next_call_;
  Clock::time_point next_idle_block_;
};

}  // namespace

ReaderFactory ConnectShardReaders(const proto::Source& source) {
  const auto settings = Unpack<proto::AwsStream>(source.connector());
  return [settings, reader = std::make_shared<MessageReader>(source, settings.layout())](const proto::Split& split) {
    return std::make_unique<ShardReader>(settings, reader, split);
  };
}

}  // namespace weir

#include "operators/connectors/kinesis/shards.h"
#include "operators/formats/binary_formats.h"
#include "operators/messages/message_codec.h"
#include "operators/messages/message_plan.h"
#include "operators/registry.h"
#include "operators/remote/bulk.h"
#include "operators/remote/service_settings.h"
#include "operators/sink/destination.h"
#include "operators/sink/sink_plan.h"
#include "runtime/base/base64.h"
#include "runtime/base/hash.h"
#include "runtime/base/json.h"

namespace weir {
namespace {

namespace json = boost::json;
using proto::AwsStream;

struct Service {
  AwsService::Kind kind;
  const char* title;
  const char* describe;
  const char* put;
  const char* answers;
  BulkLimits limits;
  std::size_t record_bytes;
};

constexpr Service kKinesis{
    AwsService::Kind::kKinesis, "Kinesis", "DescribeStreamSummary", "PutRecords", "Records", {500, 5 << 20}, 1 << 20};
constexpr Service kFirehose{AwsService::Kind::kFirehose,
                            "Firehose",
                            "DescribeDeliveryStream",
                            "PutRecordBatch",
                            "RequestResponses",
                            {500, 4'000'000},
                            1'024'000};
constexpr std::size_t kMaxKeyBytes = 256;

class StreamDestination final : public Destination {
 public:
  explicit StreamDestination(const SinkIdentity& identity) : sink_(identity.sink) {}

  RowErrors Write(const Batch& batch) override {
    if (!writer_) writer_.emplace(sink_, settings_.layout());
    std::vector<BulkEntry> entries;
    RowErrors errors = writer_->ForEach(batch, [&](const MessageWriter::Message& message) -> std::string {
      entries.push_back(EntryOf(message));
      const std::size_t size = entries.back().size;
      if (size <= service_.record_bytes) return "";
      entries.pop_back();
      return fmt::format("the record of {} bytes is too large for {}", WithCommas(static_cast<std::int64_t>(size)),
                         service_.title);
    });
    SendInBulk(std::move(entries), service_.limits, [&](std::span<const BulkEntry> some) { return Put(some); }, errors);
    return errors;
  }

  void Try() const {
    TryRegistry(settings_.layout().value_format());
    aws_.Call(service_.describe, Naming());
  }

 private:
  bool IsKinesis() const { return settings_.service() == AwsStream::KINESIS; }

  json::object Naming() const {
    return IsKinesis() ? NamingKinesis(settings_.stream()) : json::object{{"DeliveryStreamName", settings_.stream()}};
  }

  // A key that Kinesis would refuse is replaced by its hash, and none by that of the value. Firehose joins records, so
  // text gets a line's end.
  BulkEntry EntryOf(const MessageWriter::Message& message) const {
    std::string data(*message.value);
    const proto::Format::Kind format = settings_.layout().value_format().kind();
    if (!IsKinesis() && (format == proto::Format::JSON || format == proto::Format::CSV)) data.push_back('\n');
    json::object record{{"Data", ToBase64(data)}};
    if (!IsKinesis()) return {message.row, json::serialize(record), data.size()};
    std::string key(message.key.value_or(""));
    if (key.empty() || key.size() > kMaxKeyBytes || !IsUtf8(key))
      key = fmt::format("{:016x}", Hash(message.key.value_or(data)));
    record["PartitionKey"] = key;
    return {message.row, json::serialize(record), data.size() + key.size()};
  }

  std::vector<BulkVerdict> Put(std::span<const BulkEntry> entries) const {
    json::object request = Naming();
    json::array& records = request["Records"].emplace_array();
    for (const BulkEntry& entry : entries) records.push_back(json::parse(entry.text));
    const json::value answer = aws_.Call(service_.put, request);
    std::vector<BulkVerdict> verdicts;
    for (const json::value& each : ArrayIn(answer, service_.answers)) {
      const std::string code = StringIn(each, "ErrorCode");
      verdicts.push_back(
          {code.empty() ? BulkVerdict::Kind::kTaken : BulkVerdict::Kind::kAgain,
           code.empty() ? "" : fmt::format("{} says {}: {}", service_.title, code, StringIn(each, "ErrorMessage"))});
    }
    return verdicts;
  }

  const proto::Sink sink_;
  const AwsStream settings_ = Unpack<AwsStream>(sink_.connector());
  const Service& service_ = IsKinesis() ? kKinesis : kFirehose;
  const AwsService aws_{service_.kind, settings_.aws()};
  std::optional<MessageWriter> writer_;
};

NodeDraft PlanStream(const NodeRequest& request, AwsStream::Service service) {
  const Setting& node = request.node;
  const bool is_kinesis = service == AwsStream::KINESIS;
  node.AllowOnly(SinkKeys() + AwsKeys() + MessageFormatKeys() + Words{"stream"} +
                 (is_kinesis ? Words{"partition_key"} : Words()));
  proto::Sink sink = ReadServiceSinkSettings(request, false);
  AwsStream stream;
  stream.set_service(service);
  stream.set_stream(node.Get("stream").AsText());
  *stream.mutable_aws() = InRegionOf(stream.stream(), ReadAws(node, request.job));
  *stream.mutable_layout() = ReadMessageSink(request, sink, {stream.stream()});
  sink.set_connector(stream.SerializeAsString());
  NodeDraft draft = PlanServiceSink(request, sink,
                                    fmt::format("write {} to the stream {} of {}", Describe(stream.layout()),
                                                stream.stream(), (is_kinesis ? kKinesis : kFirehose).title));
  if (request.input.revises)
    draft.warnings.push_back(node.Describe(
        "this service does not keep the order of a request's records, so changes can overtake each other"));
  return draft;
}

template <AwsStream::Service Which>
NodeKind KindOfStream(const std::string& word) {
  return {.name = word + " sink",
          .role = NodeKind::Role::kSink,
          .word = word,
          .plan = [](const NodeRequest& request) { return PlanStream(request, Which); },
          .make = [](OperatorContext& context) { return MakeServiceSink(context, ConnectTo<StreamDestination>); },
          .try_connection = TryDestination<StreamDestination>};
}

}  // namespace

NodeKind KinesisSinkKind() { return KindOfStream<AwsStream::KINESIS>("kinesis"); }
NodeKind FirehoseSinkKind() { return KindOfStream<AwsStream::FIREHOSE>("firehose"); }

}  // namespace weir

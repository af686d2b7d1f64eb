#include "operators/connectors/kinesis/shards.h"
#include "operators/formats/binary_formats.h"
#include "operators/messages/message_plan.h"
#include "operators/registry.h"
#include "operators/remote/service_settings.h"
#include "operators/source/source_operator.h"

namespace weir {
namespace {

using proto::AwsStream;

class ShardLister final : public SplitLister {
 public:
  explicit ShardLister(AwsStream settings) : settings_(std::move(settings)) {}

  bool Repeatable() const override { return false; }

  // "latest" becomes a time, so that every attempt and every later shard means the same by it.
  std::vector<proto::Split> List() override {
    const auto time_of = [](const proto::LogPlace& place) {
      return place.kind() == proto::LogPlace::LATEST ? SystemTime() : place.time_micros();
    };
    const ShardedStream stream(settings_);
    proto::ShardSplit description;
    description.set_stream(stream.Resolve());
    description.set_start_micros(time_of(settings_.start()));
    description.set_stop_micros(time_of(settings_.stop()));
    std::vector<proto::Split> splits;
    for (const Shard& shard : stream.Shards(description.stream())) {
      if (shard.parents.empty()) splits.push_back(SplitOf(shard, description));
    }
    if (splits.empty()) Throw(Fault::kOutage, "the stream {} has no shard yet", settings_.stream());
    return splits;
  }

 private:
  AwsStream settings_;
};

NodeDraft PlanShards(const NodeRequest& request, AwsStream::Service service) {
  const Setting& node = request.node;
  const bool is_kinesis = service == AwsStream::KINESIS;
  node.AllowOnly(SourceKeys() + AwsKeys() + Words{"stream", "start", "primary_key"} +
                 (is_kinesis ? MessageFormatKeys() + Words{"stop"} : Words()));
  AwsStream stream;
  stream.set_service(service);
  stream.set_stream(node.Get("stream").AsText());
  *stream.mutable_aws() = InRegionOf(stream.stream(), ReadAws(node, request.job));
  *stream.mutable_start() = ReadLogPlace(node, "start", {"earliest", "latest"}, "earliest", false);
  *stream.mutable_stop() = ReadLogPlace(node, "stop", {"latest"}, "", false);
  Schema metadata{
      {"shard", TypeKind::kString}, {"sequence_number", TypeKind::kString}, {"timestamp", TypeKind::kTimestamp}};
  if (is_kinesis) metadata.push_back({"key", TypeKind::kString});
  proto::Source source;
  source.set_keeps_splits_open(true);
  const Schema schema = is_kinesis ? ReadMessageSource(request, metadata, source, *stream.mutable_layout())
                                   : ReadSchema(node, source, metadata);
  if (!is_kinesis) *stream.mutable_layout() = KeyedJsonLayoutOf(source, node.Get("primary_key"));
  const bool bounded = stream.stop().kind() != proto::LogPlace::NONE;
  const std::string what = fmt::format("the stream {} of {}", stream.stream(), is_kinesis ? "Kinesis" : "DynamoDB");
  return PlanSource(request, std::move(source), schema,
                    {.settings = stream.SerializeAsString(),
                     .signature = what + (bounded ? ", up to a stop" : ""),
                     .summary = "read " + what,
                     .bounded = bounded,
                     .splits_beget_more = true,
                     .is_changelog = node.Find("primary_key") != nullptr,
                     .has_broker_time = true});
}

std::unique_ptr<Operator> MakeSource(OperatorContext& context) {
  return MakeSourceOperator(context, ConnectShardReaders);
}

std::unique_ptr<SplitLister> MakeLister(const proto::Node& node) {
  return std::make_unique<ShardLister>(ConnectorOf<AwsStream>(node));
}

bool TryConnection(const proto::Node& node) {
  TryRegistry(ConnectorOf<AwsStream>(node).layout().value_format());
  MakeLister(node)->List();
  return true;
}

template <AwsStream::Service Service>
NodeKind KindOfShards(const std::string& word) {
  return {.name = word + " source",
          .role = NodeKind::Role::kSource,
          .word = word,
          .plan = [](const NodeRequest& request) { return PlanShards(request, Service); },
          .make = MakeSource,
          .make_lister = MakeLister,
          .try_connection = TryConnection};
}

}  // namespace

NodeKind KinesisSourceKind() { return KindOfShards<AwsStream::KINESIS>("kinesis"); }
NodeKind DynamoDbSourceKind() { return KindOfShards<AwsStream::DYNAMODB>("dynamodb_streams"); }

}  // namespace weir

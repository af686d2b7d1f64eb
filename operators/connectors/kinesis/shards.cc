#include "operators/connectors/kinesis/shards.h"

#include <set>

#include "runtime/base/json.h"
#include "runtime/base/retry.h"

namespace weir {

namespace json = boost::json;

ShardedStream::ShardedStream(const proto::AwsStream& settings)
    : settings_(settings),
      is_dynamodb_(settings.service() == proto::AwsStream::DYNAMODB),
      service_(is_dynamodb_ ? AwsService::Kind::kDynamoDbStreams : AwsService::Kind::kKinesis, settings.aws()) {}

std::string ShardedStream::Resolve() const {
  if (!is_dynamodb_ || settings_.stream().find("/stream/") != std::string::npos) return settings_.stream();
  const AwsService tables(AwsService::Kind::kDynamoDb, settings_.aws());
  const json::value table =
      Retrying([&] { return Member(tables.Call("DescribeTable", {{"TableName", settings_.stream()}}), "Table"); });
  if (!StringIn(Member(table, "StreamSpecification"), "StreamViewType").starts_with("NEW_"))
    Throw(Fault::kPermanent, "the table {} has no stream of NEW_IMAGE or NEW_AND_OLD_IMAGES", settings_.stream());
  return StringIn(table, "LatestStreamArn");
}

json::object ShardedStream::Naming(const std::string& stream) const {
  return is_dynamodb_ ? json::object{{"StreamArn", stream}} : NamingKinesis(stream);
}

std::vector<Shard> ShardedStream::Shards(const std::string& stream, bool* is_closed) const {
  std::vector<Shard> shards;
  std::set<std::string> ids;
  for (json::object request = Naming(stream); !request.empty();) {
    json::value page = Retrying([&] { return service_.Call(is_dynamodb_ ? "DescribeStream" : "ListShards", request); });
    if (is_dynamodb_) page = json::value(Member(page, "StreamDescription"));
    if (is_closed != nullptr) *is_closed = StringIn(page, "StreamStatus") == "DISABLED";
    for (const json::value& shard : ArrayIn(page, "Shards")) {
      if (ids.insert(StringIn(shard, "ShardId")).second)
        shards.push_back(
            {StringIn(shard, "ShardId"), {StringIn(shard, "ParentShardId"), StringIn(shard, "AdjacentParentShardId")}});
    }
    const std::string next = StringIn(page, is_dynamodb_ ? "LastEvaluatedShardId" : "NextToken");
    // Kinesis refuses the stream's name beside a token.
    if (!is_dynamodb_ || next.empty()) request.clear();
    if (!next.empty()) request[is_dynamodb_ ? "ExclusiveStartShardId" : "NextToken"] = next;
  }
  for (Shard& shard : shards)
    std::erase_if(shard.parents, [&](const std::string& parent) { return !ids.contains(parent); });
  return shards;
}

json::object NamingKinesis(const std::string& stream) {
  json::object names{{"StreamName", stream.substr(stream.find('/') + 1)}};
  if (stream.starts_with("arn:")) names["StreamARN"] = stream;
  return names;
}

proto::Split SplitOf(const Shard& shard, const proto::ShardSplit& description) {
  proto::Split split;
  split.set_id(shard.id);
  split.set_name(shard.id);
  split.set_description(description.SerializeAsString());
  split.mutable_after()->Assign(shard.parents.begin(), shard.parents.end());
  return split;
}

}  // namespace weir

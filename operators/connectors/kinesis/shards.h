#pragma once

#include "operators/connectors/kinesis/kinesis.pb.h"
#include "operators/source/split_reader.h"
#include "runtime/aws/service.h"

namespace weir {

struct Shard {
  std::string id;
  /// A merge has two.
  std::vector<std::string> parents;
};

/// A stream of Kinesis or of DynamoDB, which have nearly the same calls. They block.
class ShardedStream {
 public:
  explicit ShardedStream(const proto::AwsStream& settings);

  bool is_dynamodb() const { return is_dynamodb_; }
  const AwsService& service() const { return service_; }

  /// What the other calls take as `stream`.
  std::string Resolve() const;

  /// The parameter that names it.
  boost::json::object Naming(const std::string& stream) const;

  /// All that it still has. Parents that it no longer has are left out. `is_closed` tells whether no more will come.
  std::vector<Shard> Shards(const std::string& stream, bool* is_closed = nullptr) const;

 private:
  proto::AwsStream settings_;
  bool is_dynamodb_;
  AwsService service_;
};

/// A child is not listed, but found by the reader of its first parent, at that one's end.
proto::Split SplitOf(const Shard& shard, const proto::ShardSplit& description);

ReaderFactory ConnectShardReaders(const proto::Source& source);

/// The parameters that name a stream of Kinesis.
boost::json::object NamingKinesis(const std::string& stream);

}  // namespace weir

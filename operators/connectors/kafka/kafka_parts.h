#pragma once

#include "operators/connectors/kafka/kafka.pb.h"
#include "operators/node_draft.h"
#include "operators/source/split_lister.h"
#include "operators/source/split_reader.h"

namespace weir {

Words KafkaClusterKeys();

/// Reads `brokers`, `tls`, `auth` and `properties`.
proto::KafkaCluster ReadKafkaCluster(const NodeRequest& request);

const std::string& ReadTopicName(const Setting& name);

/// Whether librdkafka knows the name.
bool IsKafkaProperty(const std::string& name);

std::unique_ptr<SplitLister> MakeKafkaLister(proto::KafkaSource settings);
ReaderFactory ConnectKafkaReaders(const proto::Source& source);

std::int64_t NextOffsetOf(const proto::Split& split);

}  // namespace weir

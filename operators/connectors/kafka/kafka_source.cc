#include <re2/re2.h>

#include "operators/connectors/kafka/kafka_parts.h"
#include "operators/formats/binary_formats.h"
#include "operators/messages/message_plan.h"
#include "operators/registry.h"
#include "operators/source/source_operator.h"
#include "runtime/base/text.h"

namespace weir {
namespace {

using proto::KafkaSource;
using proto::LogPlace;

constexpr Micros kDiscoverEvery = 30 * kSecond;

Schema Metadata() {
  return {{"topic", TypeKind::kString},
          {"partition", TypeKind::kInt},
          {"offset", TypeKind::kBigInt},
          {"timestamp", TypeKind::kTimestamp},
          {"key", TypeKind::kString},
          {"key", TypeKind::kBytes},
          {"headers", Type::Map(TypeKind::kString)},
          {"headers", Type::Map(TypeKind::kBytes)}};
}

// Returns them in words.
std::string ReadTopics(const Setting& node, KafkaSource& kafka) {
  if (const Setting* pattern = node.Find("topic_pattern")) {
    node.Forbid("topic", "give topic or topic_pattern, not both");
    kafka.set_topic_pattern(pattern->AsText());
    if (const RE2 trial(pattern->text, RE2::Quiet); !trial.ok()) pattern->Fail(trial.error());
    return "the topics like " + pattern->text;
  }
  for (const Setting& name : node.Get("topic").Items()) kafka.add_topics(ReadTopicName(name));
  if (kafka.topics().empty()) node.Get("topic").Fail("expected at least one topic");
  return "the topic " + Join({kafka.topics().begin(), kafka.topics().end()});
}

void ReadRange(const Setting& node, KafkaSource& kafka) {
  kafka.set_group(node.TextOr("group", ""));
  *kafka.mutable_start() = ReadLogPlace(node, "start", {"earliest", "latest", "committed"}, "earliest", true);
  *kafka.mutable_stop() = ReadLogPlace(node, "stop", {"latest", "committed"}, "", true);
  for (const auto& [key, place] : {std::pair("start", kafka.start()), {"stop", kafka.stop()}}) {
    if (place.kind() == LogPlace::COMMITTED && kafka.group().empty())
      node.Get(key).Fail(R"(offsets are committed by a group; add "group")");
    if (place.kind() == LogPlace::OFFSETS && kafka.topics_size() != 1) node.Get(key).Fail("offsets are for one topic");
  }
  const Setting* properties = node.Find("properties");
  kafka.set_falls_back_to_latest(properties != nullptr && properties->TextOr("auto.offset.reset", "") == "latest");
  if (kafka.stop().kind() == LogPlace::NONE)
    kafka.set_discover_micros(node.DurationOr("discover_every", kDiscoverEvery));
}

NodeDraft PlanKafka(const NodeRequest& request) {
  const Setting& node = request.node;
  node.AllowOnly(SourceKeys() + KafkaClusterKeys() + MessageFormatKeys() + MessageKeyKeys() +
                 Words{"topic", "topic_pattern", "group", "start", "stop", "discover_every", "key_columns",
                       "primary_key", "upsert"});
  KafkaSource kafka;
  *kafka.mutable_cluster() = ReadKafkaCluster(request);
  const std::string topics = ReadTopics(node, kafka);
  ReadRange(node, kafka);
  kafka.set_commits_offsets(!kafka.group().empty() && !request.job.IsTrial());
  proto::Source source;
  source.set_keeps_splits_open(true);
  const Schema schema = ReadMessageSource(request, Metadata(), source, *kafka.mutable_layout());
  const bool bounded = kafka.stop().kind() != LogPlace::NONE;
  return PlanSource(request, std::move(source), schema,
                    {.settings = kafka.SerializeAsString(),
                     .signature = fmt::format("{} of Kafka{}", topics, bounded ? ", up to a stop" : ""),
                     .summary = fmt::format("read {} from {} of Kafka at {}", Describe(kafka.layout()), topics,
                                            kafka.cluster().brokers()),
                     .bounded = bounded,
                     .finds_more = kafka.discover_micros() > 0,
                     .is_changelog = node.Find("primary_key") != nullptr,
                     .has_broker_time = true});
}

std::unique_ptr<Operator> MakeSource(OperatorContext& context) {
  return MakeSourceOperator(context, ConnectKafkaReaders);
}

std::unique_ptr<SplitLister> MakeLister(const proto::Node& node) {
  return MakeKafkaLister(ConnectorOf<KafkaSource>(node));
}

bool TryConnection(const proto::Node& node) {
  auto kafka = ConnectorOf<KafkaSource>(node);
  TryRegistry(kafka.layout().value_format());
  TryRegistry(kafka.layout().key_format());
  // Where it starts does not matter to a job that resumes.
  kafka.mutable_start()->set_kind(LogPlace::EARLIEST);
  MakeKafkaLister(kafka)->List();
  return true;
}

}  // namespace

NodeKind KafkaSourceKind() {
  return {.name = "kafka source",
          .role = NodeKind::Role::kSource,
          .word = "kafka",
          .plan = PlanKafka,
          .make = MakeSource,
          .make_lister = MakeLister,
          .try_connection = TryConnection};
}

}  // namespace weir

#include "operators/registry.h"

#include <algorithm>

#include "runtime/base/text.h"

namespace weir {

const std::vector<NodeKind>& NodeKinds() {
  static const std::vector<NodeKind> kinds{
      FileSourceKind(),     StdinSourceKind(),    DatagenSourceKind(), FilterKind(),         SelectKind(),
      UnnestKind(),         DeduplicateKind(),    WindowKind(),        CombinerKind(),       UpsertKind(),
      TableKind(),          FileSinkKind(),       PrintSinkKind(),     BlackholeSinkKind(),  HistogramKind(),
      DelayKind(),          ChangelogKind(),      JoinKind(),          MatchKind(),          NexmarkSourceKind(),
      OverKind(),           RankKind(),           SessionLabelsKind(), TemporalJoinKind(),   WindowLabelsKind(),
      DynamoDbSourceKind(), FirehoseSinkKind(),   HttpCallKind(),      HttpSinkKind(),       KafkaSinkKind(),
      KafkaSourceKind(),    KinesisSinkKind(),    KinesisSourceKind(), LambdaCallKind(),     LatestRowsKind(),
      OpenSearchSinkKind(), PostgresLookupKind(), PostgresSinkKind(),  PostgresSourceKind(), ProcessKind(),
      CustomSourceKind(),   CustomSinkKind(),
  };
  return kinds;
}

const NodeKind& KindOf(const proto::Node& node) {
  const auto found = std::ranges::find(NodeKinds(), node.kind(), &NodeKind::name);
  if (found == NodeKinds().end()) {
    Throw(Fault::kPermanent, "{}: this Weir has no node of the kind {}; run one version throughout", node.name(),
          Quote(node.kind()));
  }
  return *found;
}

std::unique_ptr<Operator> MakeOperator(OperatorContext& context) { return KindOf(context.node()).make(context); }

}  // namespace weir

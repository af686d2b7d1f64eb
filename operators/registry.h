#pragma once

#include "operators/node_kind.h"

namespace weir {

const std::vector<NodeKind>& NodeKinds();

/// Throws if this program does not have the kind.
const NodeKind& KindOf(const proto::Node& node);

std::unique_ptr<Operator> MakeOperator(OperatorContext& context);

// Each of these is defined in its kind's folder.
NodeKind BlackholeSinkKind();
NodeKind ChangelogKind();
NodeKind CombinerKind();
NodeKind CustomSinkKind();
NodeKind CustomSourceKind();
NodeKind DatagenSourceKind();
NodeKind DeduplicateKind();
NodeKind DelayKind();
NodeKind DynamoDbSourceKind();
NodeKind FileSinkKind();
NodeKind FileSourceKind();
NodeKind FilterKind();
NodeKind FirehoseSinkKind();
NodeKind HistogramKind();
NodeKind HttpCallKind();
NodeKind HttpSinkKind();
NodeKind JoinKind();
NodeKind KafkaSinkKind();
NodeKind KafkaSourceKind();
NodeKind KinesisSinkKind();
NodeKind KinesisSourceKind();
NodeKind LambdaCallKind();
NodeKind LatestRowsKind();
NodeKind MatchKind();
NodeKind NexmarkSourceKind();
NodeKind OpenSearchSinkKind();
NodeKind OverKind();
NodeKind PostgresLookupKind();
NodeKind PostgresSinkKind();
NodeKind PostgresSourceKind();
NodeKind PrintSinkKind();
NodeKind ProcessKind();
NodeKind RankKind();
NodeKind SelectKind();
NodeKind SessionLabelsKind();
NodeKind StdinSourceKind();
NodeKind TableKind();
NodeKind TemporalJoinKind();
NodeKind UnnestKind();
NodeKind UpsertKind();
NodeKind WindowKind();
NodeKind WindowLabelsKind();

}  // namespace weir

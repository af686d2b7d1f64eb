#pragma once

#include "operators/aggregate/aggregate.pb.h"
#include "operators/node_draft.h"

namespace weir {

struct AggregatePlan {
  proto::Aggregates settings;
  /// The output columns.
  Schema fields;
  /// Equal for two plans only if their stored values mean the same.
  std::string signature;
  bool depends_on_order = false;
  bool sums_doubles = false;
};

/// Reads `{name: expression over aggregates}`, and notes in `draft` what it reads.
AggregatePlan PlanAggregates(const Setting& entries, const Stream& input, NodeDraft& draft);

}  // namespace weir

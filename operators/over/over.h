#pragma once

#include "operators/aggregate/aggregate_plan.h"
#include "operators/over/over.pb.h"

namespace weir {

/// Gives each row with the aggregates of its frame, and then the placings, in further columns. With neither, it only
/// sorts by time. `noted` has what the aggregates noted.
NodeDraft DraftOver(const Stream& input, proto::Over settings, const AggregatePlan& aggregates, const NodeDraft& noted);

}  // namespace weir

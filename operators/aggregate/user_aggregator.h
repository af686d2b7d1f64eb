#pragma once

#include "operators/aggregate/aggregator.h"

namespace weir {

/// For a user's aggregate function. Its argument is a row of all that the function takes.
std::unique_ptr<Aggregator> MakeUserAggregator(const proto::AggregateCall& call, const Type& arguments, bool retracts);

}  // namespace weir

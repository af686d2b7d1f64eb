#pragma once

#include "operators/node_draft.h"
#include "operators/rank/rank.pb.h"

namespace weir {

constexpr std::uint64_t kNoLimit = UINT64_MAX;

/// Gives the first rows of each key, with their places from 1 in one more column.
NodeDraft DraftRank(const Stream& input, proto::Rank settings);

}  // namespace weir

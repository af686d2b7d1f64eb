#pragma once

#include "operators/match/match.pb.h"
#include "operators/node_draft.h"

namespace weir {

/// Gives a row of `measures` for each match. `pattern` is how it was written. With a bound on a match's span, the row's
/// event time is that of the match's last row.
NodeDraft DraftMatch(const Stream& input, const proto::Match& settings, const Schema& measures,
                     const std::string& pattern);

}  // namespace weir

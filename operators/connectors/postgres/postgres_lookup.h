#pragma once

#include "operators/connectors/postgres/postgres.pb.h"
#include "operators/node_draft.h"

namespace weir {

/// Whether a source is a table that can be looked up.
bool CanBeLookedUp(const NodeDraft& source);

/// Gives each row with those of the `table` that have its key, and the first `columns` of that source. `lookup` has the
/// keys, with the table's as columns of that source. Throws an invalid-input error without a place.
NodeDraft DraftLookup(const Stream& input, const NodeDraft& table, proto::PostgresLookup lookup, std::size_t columns);

}  // namespace weir

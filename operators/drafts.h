#pragma once

#include "operators/aggregate/aggregate_plan.h"
#include "operators/window/window.pb.h"

namespace weir {

// Nodes from expressions that are bound already, for any front end. Each is defined in its kind's folder.

NodeDraft DraftFilter(const Stream& input, const Bound& condition);

struct NamedValue {
  std::string name;
  Bound value;
};

struct SelectOptions {
  /// Whether a column that nothing reads is left out, with any error in it.
  bool prunes = false;
  /// The output column that becomes the rows' event time.
  std::optional<std::uint32_t> time_column;
};
NodeDraft DraftSelect(const Stream& input, const std::vector<NamedValue>& columns, SelectOptions options = {});

NodeDraft DraftUnnest(const Stream& input, const NamedValue& array);

/// `window` has its shape, its key and its options. `draft` has what the aggregates noted.
NodeDraft DraftWindow(const Stream& input, proto::Window window, const AggregatePlan& aggregates, NodeDraft draft);

/// Gives a row once for each of its windows, with `window_start`, `window_end` and `window_time` after its columns.
NodeDraft DraftWindowLabels(const Stream& input, const proto::Window& window);

/// Turns Debezium's envelopes, with the columns `before`, `after` and `op`, into a changelog. A row's event time is
/// then its own `time_column`.
NodeDraft DraftChangelog(const Stream& envelopes, std::optional<std::uint32_t> time_column);

/// Turns each key's new rows and deletes into a changelog, whose retractions repeat the rows that they take back.
NodeDraft DraftLatestRows(const Stream& upserts, const Selection& key);

}  // namespace weir

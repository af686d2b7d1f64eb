#pragma once

#include "planner/sql/graph_writer.h"

namespace weir::sql {

/// TUMBLE, HOP, CUMULATE or SESSION, in FROM or in GROUP BY.
struct WindowCall {
  Word function;
  const Syntax& time_column;
  std::span<const Syntax> spans;
  std::span<const Syntax> partition;
};

/// Leaves the window waiting in the relation, and adds the columns window_start, window_end and window_time.
void AddWindow(GraphWriter& writer, Relation& relation, const WindowCall& call);

/// Flink's window_time is a millisecond before the window's end, and the event time a microsecond before it.
constexpr Micros kWindowTimeOffset = kMillisecond - 1;

}  // namespace weir::sql

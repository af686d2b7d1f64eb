#pragma once

#include "operators/source/split_feed.h"

namespace weir {

inline bool IsIdle(const SplitFeed& feed, const proto::Source& source) {
  return source.has_idle_after_micros() && feed.Silence().count() >= source.idle_after_micros();
}

/// Adds a source's lag, and those of its splits that can explain a wait: the few that hold the watermark, and the ones
/// with the greatest watermark, the most rows, the most lag and a wild timestamp.
void ReportSplits(const std::vector<std::shared_ptr<SplitFeed>>& feeds, const proto::Source& source, Micros now,
                  proto::NodeActivity& activity);

}  // namespace weir

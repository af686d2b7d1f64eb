#pragma once

#include "operators/join/join.pb.h"
#include "operators/node_draft.h"

namespace weir {

struct JoinInput {
  const Stream& stream;
  /// Of the same types on both sides.
  Selection key;
};

/// `condition` is over the left columns and then the right, as is the output.
NodeDraft DraftJoin(const JoinInput& left, const JoinInput& right, const std::optional<Bound>& condition,
                    proto::Join settings);

inline bool KeepsUnmatched(proto::Join::Type type, std::size_t side) {
  using proto::Join;
  return type == Join::FULL || (side == 0 ? type == Join::LEFT || type == Join::ANTI : type == Join::RIGHT);
}

inline bool GivesOnlyLeft(proto::Join::Type type) { return type == proto::Join::SEMI || type == proto::Join::ANTI; }

}  // namespace weir

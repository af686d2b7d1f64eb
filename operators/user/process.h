#pragma once

#include "operators/node_kind.h"

namespace weir {

/// The output for the late rows of each input, by SlotIndex.
constexpr std::array<std::string_view, 3> kLateOutputs{"late", "connected_late", "broadcast_late"};

std::unique_ptr<Operator> MakeProcess(OperatorContext& context);

}  // namespace weir

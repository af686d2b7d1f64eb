#pragma once

#include "runtime/config/setting.h"
#include "runtime/proto/checkpoint.pb.h"

namespace weir {

// The rules by which one plan takes over the state that another has stored. State goes by a node's name.

/// Null if the plan has no such node.
const proto::Node* FindNode(const proto::Plan& plan, const std::string& name);

/// Throws an invalid-input error with each node whose state `plan` cannot keep and `drop_state` does not name, and
/// with the reason.
void CheckStateFits(const proto::Checkpoint& stored, const proto::Plan& plan, const Words& drop_state);

/// The checkpoint as `plan` starts from it. It still holds the old plan, in which a dropped node has no signature.
proto::Checkpoint TakeOver(proto::Checkpoint stored, const proto::Plan& plan, const Words& drop_state);

/// Whether `node` finds state of its own in what TakeOver gave.
bool HasStateFor(const proto::Checkpoint& taken_over, const proto::Node& node);

/// Whether all that the checkpoint `other` published is part of what `checkpoint` stands for.
bool Covers(const proto::Checkpoint& checkpoint, const proto::CheckpointName& other);

}  // namespace weir

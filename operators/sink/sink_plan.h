#pragma once

#include "operators/formats/format.pb.h"
#include "operators/node_draft.h"
#include "operators/sink/sink.pb.h"
#include "runtime/task/plan_view.h"

namespace weir {

/// The keys that every sink takes.
Words SinkKeys();

/// Reads `mode`, `key` and `delivery`.
proto::Sink ReadSinkSettings(const NodeRequest& request, bool can_be_exactly_once);

/// Reads the keys of a sink that writes text.
proto::Format ReadOutputFormat(const NodeRequest& request, const proto::Sink& sink, const Words& more_names = {});

/// Describes a sink that reads all its input's columns. `action` is what it does, in words.
NodeDraft PlanSink(const NodeRequest& request, const proto::Sink& sink, const std::string& action);

/// The connector's own message of a sink's node.
template <typename Message>
Message SinkConnectorOf(const proto::Node& node) {
  return Unpack<Message>(Unpack<proto::Sink>(node.settings()).connector());
}

}  // namespace weir

#pragma once

#include <string>
#include <vector>

#include "operators/node_kind.h"

namespace weir {

/// A typed job as its user wrote it. Each node comes after its inputs.
struct JobGraph {
  struct Port {
    std::size_t node;
    std::size_t output;

    bool operator==(const Port&) const = default;
  };

  struct Node {
    std::string name;
    NodeKind::Role role;
    std::vector<Port> inputs;
    NodeDraft draft;
  };

  std::vector<Node> nodes;

  /// As `from` spells it.
  std::string NameOf(Port port) const {
    const std::string& output = nodes[port.node].draft.outputs[port.output].name;
    return nodes[port.node].name + (output.empty() ? "" : "." + output);
  }
};

constexpr std::size_t kMaxNodes = 1000;

/// Checks a source's or a sink's settings, after the options' own edit of them.
NodeDraft PlanConnector(Setting node, NodeKind::Role role, const Stream& input, const JobOptions& options);

void AddToUnion(Stream& all, const Stream& more);

/// Why a sink cannot write where it would, or "".
std::string FolderConflict(const JobGraph& graph, const JobGraph::Node& sink);

/// Reads a job's `sources`, `operators` and `sinks`. Throws an invalid-input error with a place.
JobGraph BuildGraph(const Setting& job, const JobOptions& options);

}  // namespace weir

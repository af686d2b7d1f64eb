#pragma once

#include <string>
#include <vector>

#include "runtime/proto/plan.pb.h"

namespace weir {

/// A plan as its user wrote it, in which a node stands for its helper and its follower too.
class UserGraph {
 public:
  /// Indices into the plan.
  struct Port {
    std::uint32_t node = 0;
    std::uint32_t output = 0;
  };

  struct Node {
    /// The plan's node of that name, the one that takes its inputs, and the one that gives its main output.
    std::uint32_t own = 0;
    std::uint32_t first = 0;
    std::uint32_t last = 0;
  };

  /// `plan` must outlive it.
  explicit UserGraph(const proto::Plan& plan);

  const std::vector<Node>& nodes() const { return nodes_; }
  const proto::Node& at(std::uint32_t index) const { return plan_.nodes(static_cast<int>(index)); }
  const proto::Output& at(Port port) const { return at(port.node).outputs(static_cast<int>(port.output)); }
  bool IsSink(const Node& node) const;

  /// The main one first, unless it is a sink.
  std::vector<Port> OutputsOf(const Node& node) const;
  /// As `from` spells it.
  std::string NameOf(Port port) const;
  /// The output of that name, or a sink's inputs. Throws an invalid-input error if there is none.
  std::vector<Port> PortsNamed(const std::string& name) const;
  std::vector<std::string> OutputNames() const;

  /// The plan's sources that rows reach the node from.
  std::vector<std::uint32_t> SourcesOf(const Node& node) const;

 private:
  const proto::Plan& plan_;
  std::vector<Node> nodes_;
};

}  // namespace weir

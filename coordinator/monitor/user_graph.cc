#include "coordinator/monitor/user_graph.h"

#include "operators/registry.h"
#include "runtime/base/text.h"

namespace weir {

// A node's helper comes just before it in the plan, and its follower just after.
UserGraph::UserGraph(const proto::Plan& plan) : plan_(plan) {
  for (std::uint32_t index = 0; std::cmp_less(index, plan.nodes_size()); ++index) {
    if (index == 0 || at(index).ledger_name() != at(index - 1).ledger_name()) nodes_.push_back({index, index});
    if (at(index).name() == at(index).ledger_name()) nodes_.back().own = index;
    nodes_.back().last = index;
  }
}

bool UserGraph::IsSink(const Node& node) const { return KindOf(at(node.own)).role == NodeKind::Role::kSink; }

std::vector<UserGraph::Port> UserGraph::OutputsOf(const Node& node) const {
  std::vector<Port> ports;
  if (!IsSink(node)) ports.push_back({node.last, 0});
  for (std::uint32_t output = 1; std::cmp_less(output, at(node.own).outputs_size()); ++output)
    ports.push_back({node.own, output});
  return ports;
}

std::string UserGraph::NameOf(Port port) const {
  return at(port.node).ledger_name() + (at(port).name().empty() ? "" : "." + at(port).name());
}

std::vector<UserGraph::Port> UserGraph::PortsNamed(const std::string& name) const {
  for (const Node& node : nodes_) {
    if (IsSink(node) && at(node.own).name() == name) {
      std::vector<Port> ports;
      for (const proto::Input& input : at(node.first).inputs()) ports.push_back({input.node(), input.output()});
      return ports;
    }
    for (const Port port : OutputsOf(node)) {
      if (NameOf(port) == name) return {port};
    }
  }
  Throw(Fault::kInvalid, "the job {} has no node or output {}{}", plan_.name(), Quote(name),
        Suggest(name, OutputNames()));
}

Words UserGraph::OutputNames() const {
  Words names;
  for (const Node& node : nodes_) {
    if (IsSink(node)) names.push_back(at(node.own).name());
    for (const Port port : OutputsOf(node)) names.push_back(NameOf(port));
  }
  return names;
}

std::vector<std::uint32_t> UserGraph::SourcesOf(const Node& node) const {
  std::vector<std::uint32_t> sources;
  std::vector<bool> feeds(node.first + 1);
  feeds.back() = true;
  for (std::uint32_t index = node.first + 1; index-- > 0;) {
    if (!feeds[index]) continue;
    if (at(index).inputs().empty()) sources.push_back(index);
    for (const proto::Input& input : at(index).inputs()) feeds[input.node()] = true;
  }
  return sources;
}

}  // namespace weir

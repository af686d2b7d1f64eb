#pragma once

#include "operators/node_draft.h"
#include "operators/sink/committer.h"
#include "operators/source/split_lister.h"
#include "operators/state_reader.h"
#include "runtime/task/operator.h"

namespace weir {

/// All that the rest of Weir knows of one kind of source, operator or sink.
struct NodeKind {
  enum class Role {
    kSource,
    kOperator,
    kSink,
    kMeasure,   ///< An operator of the jobs that `weir profile` makes.
    kInternal,  ///< A helper of another node.
  };

  /// Its name in plans, which are stored, so it can never change.
  std::string name;
  Role role = Role::kInternal;
  /// The operator's key or the connector's name, in a job file.
  std::string word;

  /// Checks the settings, and throws an invalid-input error with their place.
  NodeDraft (*plan)(const NodeRequest&) = nullptr;
  std::unique_ptr<Operator> (*make)(OperatorContext&) = nullptr;

  /// For a source.
  std::unique_ptr<SplitLister> (*make_lister)(const proto::Node&) = nullptr;
  /// For a sink whose output the coordinator publishes.
  std::unique_ptr<Committer> (*make_committer)(const proto::Node&, const SinkRun&) = nullptr;
  /// For a node with keyed state.
  std::unique_ptr<StateReader> (*make_state_reader)(const PlanView&, std::uint32_t node) = nullptr;
  /// Returns whether the node uses a service, or throws if that cannot serve it. It changes nothing there.
  bool (*try_connection)(const proto::Node&) = nullptr;
};

template <typename Concrete>
std::unique_ptr<Operator> Make(OperatorContext& context) {
  return std::make_unique<Concrete>(context);
}

template <typename Concrete>
std::unique_ptr<StateReader> MakeReader(const PlanView& plan, std::uint32_t node) {
  return std::make_unique<Concrete>(plan, node);
}

}  // namespace weir

#pragma once

#include "planner/sql/relation.h"

namespace weir::sql {

/// Adds the nodes of SQL statements to a graph, and is all that the parts of the SQL planner share.
class GraphWriter {
 public:
  /// `place_of` tells where a byte of the script is.
  GraphWriter(JobGraph& graph, const Script& script, const JobOptions& options,
              std::function<Place(std::size_t)> place_of)
      : graph_(graph),
        script_(script),
        options_(options),
        place_of_(std::move(place_of)),
        first_own_(graph.nodes.size()) {}

  const Script& script() const { return script_; }
  const JobOptions& options() const { return options_; }
  JobGraph& graph() const { return graph_; }
  Place PlaceOf(std::size_t offset) const { return place_of_(offset); }
  Binder BinderOf(const Relation& relation) const { return {relation, script_}; }

  /// For state that nothing else frees, or 0.
  Micros time_to_live() const { return time_to_live_; }
  void SetTimeToLive(Micros span) { time_to_live_ = span; }

  /// The table or view that the next nodes are named after. Returns the last one.
  std::string SetOwner(std::string owner) { return std::exchange(owner_, std::move(owner)); }

  /// It is named "owner:label", or with no label just as its owner. One that the owner has already is not added again.
  std::size_t Add(const std::string& label, NodeDraft draft, std::vector<JobGraph::Port> inputs,
                  NodeKind::Role role = NodeKind::Role::kOperator);

  /// Makes a node that reads the relation's rows the relation's last. Its columns must then be set, unless the node
  /// passes them on.
  void Follow(Relation& relation, const std::string& label, NodeDraft draft);

  struct Wanted {
    /// Further values to compute.
    std::vector<Bound> values;
    /// Makes a select even if there is nothing to compute, whose columns are the relation's. It gets this label.
    std::optional<std::string> label;
    bool one_port = false;
  };

  /// Adds nodes for what waits in the relation, so that each of its columns is one of its stream's. Returns the
  /// columns of the further values. `offset` is where to point if that fails.
  Selection Materialize(Relation& relation, std::size_t offset, const Wanted& wanted);
  Selection Materialize(Relation& relation, std::size_t offset) { return Materialize(relation, offset, Wanted()); }
  void LabelWindows(Relation& relation, std::size_t offset);

  /// Makes a time attribute the event time that the rows carry.
  void GoBy(Relation& relation, std::size_t column, std::size_t offset);

  void Warn(std::size_t offset, std::string_view cause);
  /// If the relation's last node has state that grows for ever.
  void WarnOfGrowth(const Relation& relation, std::size_t offset, std::string_view remedy);

  /// Removes the new nodes that `roots` do not need, and names the rest. Returns where the roots then are.
  std::vector<std::size_t> Finish(std::vector<std::size_t> roots);

 private:
  void ApplyConditions(Relation& relation, std::size_t offset);
  Selection Project(Relation& relation, std::size_t offset, const Wanted& wanted,
                    std::optional<std::size_t> time_column);

  JobGraph& graph_;
  const Script& script_;
  const JobOptions& options_;
  std::function<Place(std::size_t)> place_of_;
  std::size_t first_own_;
  std::string owner_;
  Micros time_to_live_ = 0;
  Words warnings_;
};

}  // namespace weir::sql

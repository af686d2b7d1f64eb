#pragma once

#include "planner/sql/graph_writer.h"

namespace weir::sql {

struct JoinRequest {
  proto::Join::Type type = proto::Join::INNER;
  std::size_t offset = 0;
  /// Over the columns of both sides.
  std::vector<const Syntax*> conditions;
  /// Columns of the left and of the right that must be equal.
  std::vector<std::pair<std::size_t, std::size_t>> equal;
  /// The same for NOT IN: a pair matches unless its values are known to differ.
  std::optional<std::pair<std::size_t, std::size_t>> not_different;
  bool nulls_match = false;
  /// FOR SYSTEM_TIME AS OF
  const Syntax* as_of = nullptr;
};

/// The columns of both, as if they were joined, to bind to.
Relation SideBySide(const Relation& left, const Relation& right);

/// Chooses the kind of join by its conditions. The result has the left columns, and then any right ones.
Relation PlanJoin(GraphWriter& writer, Relation left, Relation right, const JoinRequest& request);

/// Adds a row for each element of an array or a map, with the element in further columns.
void PlanUnnest(GraphWriter& writer, Relation& relation, const FromItem& item);

}  // namespace weir::sql

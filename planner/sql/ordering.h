#pragma once

#include "operators/rows/rows.pb.h"
#include "planner/sql/graph_writer.h"

namespace weir::sql {

struct Ordering {
  struct Key {
    Attribute column;
    bool descending = false;
    bool nulls_last = false;
  };

  std::vector<Attribute> partition;
  std::vector<Key> keys;

  static Ordering Of(const Binder& binder, std::span<const Syntax> partition, std::span<const SortItem> order);

  /// Whether its first key is this kind of time, ascending, and the rows can be taken in that order.
  bool Follows(const Relation& relation, Attribute::Time time) const;
};

/// An ordering in the columns of a stream.
struct PlacedOrdering {
  Selection partition;
  google::protobuf::RepeatedPtrField<proto::SortKey> keys;
};

/// With `by_time`, the first key becomes the rows' event time if it is one, and is left out of the result.
PlacedOrdering PlaceOrdering(GraphWriter& writer, Relation& relation, const Ordering& ordering, bool by_time,
                             std::size_t offset);

/// Keeps each partition's first `limit` rows, and returns their places. With `at_end` they come once, in order.
Bound PlanTopRows(GraphWriter& writer, Relation& relation, const Ordering& ordering, std::uint64_t limit, bool at_end,
                  std::size_t offset);

/// Gives the relation a column for each call, all of which are over `window`.
void PlanOver(GraphWriter& writer, Relation& relation, const WindowSpec& window,
              const std::vector<const Syntax*>& calls);

/// ORDER BY a time attribute.
void PlanSortByTime(GraphWriter& writer, Relation& relation, const Ordering& ordering, std::size_t offset);

}  // namespace weir::sql

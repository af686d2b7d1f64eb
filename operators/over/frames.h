#pragma once

#include "operators/aggregate/aggregation.h"
#include "operators/over/over.pb.h"
#include "operators/rows/stored_rows.h"

namespace weir {

/// Computes the further columns of an OVER for rows that are in order. Not thread-safe.
class Frames {
 public:
  explicit Frames(const proto::Over& settings);

  /// One key's rows, as places in the batch. Those before `first_new` need no result.
  struct Partition {
    std::size_t first = 0;
    std::size_t first_new = 0;
    std::size_t end = 0;
    /// How many rows the key has had before `first_new`.
    std::int64_t rows_before = 0;
    /// For a frame without a start: the aggregates' state for those rows, as it is stored. It is brought up to date.
    std::string state;
  };

  /// `stored` has each row's time and order. `sequence` is greater at each call, by at least the rows of the last.
  std::vector<ColumnPtr> Compute(const Batch& rows, std::span<const StoredRow> stored, std::span<Partition> partitions,
                                 std::uint64_t sequence, Micros now, RowErrors& errors);

  /// How many rows before a new one the placings can reach.
  std::size_t reach() const { return reach_; }

 private:
  struct Placing {
    std::optional<Program> value;
    std::optional<Program> fallback;
  };

  std::vector<ColumnPtr> Aggregate(Batch rows, std::span<const StoredRow> stored, std::span<Partition> partitions,
                                   std::uint64_t sequence, Micros now, RowErrors& errors);
  ColumnPtr Place(int index, const Batch& rows, std::span<const StoredRow> stored,
                  std::span<const Partition> partitions, Micros now, RowErrors& errors);

  const proto::Over& settings_;
  Aggregation aggregation_;
  std::vector<Placing> placings_;
  std::size_t reach_ = 0;
};

}  // namespace weir

#pragma once

#include <optional>

#include "operators/aggregate/aggregator.h"
#include "runtime/expr/program.h"

namespace weir {

/// All the aggregates of a node, side by side in one value for each key. Not thread-safe.
///
/// A value's fixed bytes are the number of rows, the size of the bag when it was last compacted if there is a bag,
/// and each aggregate's state. Its tail is the bag.
class Aggregation {
 public:
  /// A batch, with the aggregates' arguments and filters computed.
  struct Input {
    Batch batch;
    std::vector<ColumnPtr> arguments;
    std::vector<ColumnPtr> filters;
    /// Rows for which one of them has no value.
    RowErrors errors;
    /// The arrival number of the first row.
    std::uint64_t sequence = 0;
  };

  explicit Aggregation(const proto::Aggregates& settings);

  ValueLayout layout() const { return layout_; }
  static std::int64_t RowsIn(const Slot& slot) { return Load<std::int64_t>(slot.fixed); }

  Input Prepare(const Batch& batch, Micros now);

  /// Adds `rows[i]` to `slots[i]`.
  void Add(const Input& input, Rows rows, Slots slots);
  void Merge(Slots into, Slots from);

  /// The output columns, with a row for each slot.
  std::vector<ColumnPtr> Finish(Slots slots, Micros now, RowErrors& errors);

 private:
  struct Part {
    std::unique_ptr<Aggregator> aggregator;
    std::optional<Program> argument;
    std::optional<Program> filter;
    std::string name;
  };

  void CompactGrownBags(Slots slots) const;

  std::vector<Part> parts_;
  Projection results_;
  ValueLayout layout_;
};

}  // namespace weir

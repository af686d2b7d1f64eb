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
    /// Each different one once.
    std::vector<ColumnPtr> arguments;
    std::vector<ColumnPtr> filters;
    /// Rows for which one of them has no value.
    RowErrors errors;
    /// The arrival number of the first row.
    std::uint64_t sequence = 0;
    /// The arguments as keys, once any aggregate has needed them so.
    mutable std::vector<Keys> encoded;
  };

  /// Unless it `compacts` bags as they grow, that is for its owner to do.
  explicit Aggregation(const proto::Aggregates& settings, bool compacts = true);

  ValueLayout layout() const { return layout_; }
  static std::int64_t RowsIn(const Slot& slot) { return Load<std::int64_t>(slot.fixed); }

  Input Prepare(const Batch& batch, Micros now);

  /// Adds `rows[i]` to `slots[i]`.
  void Add(const Input& input, Rows rows, Slots slots);
  void Merge(Slots into, Slots from);

  /// Whether a bag has doubled since it was compacted, and grown by `least` bytes beyond that.
  static bool HasGrown(const Slot& slot, std::size_t least) {
    return slot.tail->size() > 2 * Load<std::uint64_t>(slot.fixed + kCompactedSizeAt) + least;
  }
  void Compact(const Slot& slot);

  /// The output columns, with a row for each slot.
  std::vector<ColumnPtr> Finish(Slots slots, Micros now, RowErrors& errors);

 private:
  static constexpr std::size_t kCompactedSizeAt = sizeof(std::int64_t);

  struct Part {
    std::unique_ptr<Aggregator> aggregator;
    // Places in arguments_ and filters_.
    std::optional<std::size_t> argument;
    std::optional<std::size_t> filter;
    std::string name;
  };

  void CompactGrownBags(Slots slots);

  std::vector<Program> arguments_;
  std::vector<Program> filters_;
  std::vector<Part> parts_;
  Projection results_;
  ValueLayout layout_;
  bool compacts_;
  std::vector<BagItem> all_items_;
  std::vector<BagItem> own_items_;
};

}  // namespace weir

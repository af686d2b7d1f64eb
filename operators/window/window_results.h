#pragma once

#include "operators/aggregate/aggregation.h"
#include "operators/window/window.pb.h"
#include "runtime/task/operator_context.h"

namespace weir {

struct Bounds {
  Micros start = 0;
  Micros end = 0;

  bool operator==(const Bounds&) const = default;
};

/// Turns the states of windows into rows of the main output. A result that overflows goes to `errors`.
class WindowResults {
 public:
  WindowResults(OperatorContext& context, const proto::Window& settings, Aggregation& aggregation);

  /// One key's window. Its key is encoded.
  struct Window {
    std::string_view key;
    Bounds bounds;
  };

  /// Emits each as a new row.
  void Insert(std::span<const Window> windows, Slots states);

  /// Each state's aggregates, encoded and never empty, or NULL where they overflow.
  Column Encode(std::span<const Window> windows, Slots states);

  /// Gathers the rows that turn the result `before` into `after`. Each is from Encode, or is empty for no result.
  void Change(const Window& window, std::string_view before, std::string_view after);
  void EmitChanges();

 private:
  Batch LabelsOf(const Column& keys, std::span<const Bounds> bounds) const;
  Batch Finish(std::span<const Window> windows, Slots states, RowErrors& errors);
  void Gather(RowKind kind, const Window& window, std::string_view aggregates);
  void Emit(const Batch& batch);

  OperatorContext& context_;
  Aggregation& aggregation_;
  std::size_t key_columns_;
  bool has_bounds_;
  /// The key's columns and the bounds.
  std::size_t label_columns_;
  Column change_keys_{TypeKind::kBytes};
  std::vector<Bounds> change_bounds_;
  Column change_aggregates_{TypeKind::kBytes};
  Column change_kinds_ = KindColumn();
};

}  // namespace weir

#pragma once

#include <vector>

#include "runtime/data/batch.h"
#include "runtime/expr/function.h"
#include "runtime/proto/plan.pb.h"

namespace weir {

/// Computes one expression of a plan, a column at a time, and a part that it has twice only once. Not thread-safe.
class Program {
 public:
  explicit Program(const proto::Expression& expression);

  /// A row that has no value is NULL in the result, and is added to `errors`.
  ColumnPtr Evaluate(const Batch& batch, Micros now, RowErrors& errors);

  const Type& type() const { return steps_.back().type; }

 private:
  struct Step {
    Type type;
    std::optional<std::size_t> column;
    ColumnPtr literal;
    /// The literal, repeated for the last batch's rows.
    std::shared_ptr<Column> repeated;
    std::size_t arguments = 0;
    Overload function;
    /// An earlier step that has the same value.
    std::optional<std::size_t> same_as;
    /// For a step that a later one is the same as: its last value and errors.
    using Kept = std::pair<ColumnPtr, RowErrors>;
    std::optional<Kept> kept;
  };

  void Apply(const Step& step, const Batch& batch, Micros now);

  std::string text_;
  std::vector<Step> steps_;
  std::vector<ColumnPtr> values_;
  std::vector<RowErrors> errors_;  // One list for each of values_.
};

/// Several expressions over the same rows.
class Projection {
 public:
  explicit Projection(const google::protobuf::RepeatedPtrField<proto::Expression>& expressions);

  /// `errors` ends up in order, with at most one for each row.
  std::vector<ColumnPtr> Evaluate(const Batch& batch, Micros now, RowErrors& errors);

 private:
  std::vector<Program> programs_;
};

/// The same for two expressions that differ only in how they were spelled.
std::string IdentityOf(const proto::Expression& expression);

/// Sorts by row, and keeps the first error of each.
void SortErrors(RowErrors& errors);

/// The rows below `count` that are not in the sorted `errors`.
Selection RowsWithout(const RowErrors& errors, std::size_t count);

}  // namespace weir

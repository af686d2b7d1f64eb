#pragma once

#include "operators/join/join.pb.h"
#include "operators/rows/stored_rows.h"
#include "runtime/expr/program.h"
#include "runtime/task/operator_context.h"

namespace weir {

/// Pairs of a row on one side of a join and a partner on the other. Either may be kNoRow.
struct JoinPairs {
  Selection own;
  Selection partner;

  void Add(std::uint32_t row, std::uint32_t other) {
    own.push_back(row);
    partner.push_back(other);
  }
  std::size_t size() const { return own.size(); }
};

/// Tests pairs, and makes a join's output of them.
class PairBuilder {
 public:
  PairBuilder(OperatorContext& context, const proto::Join& settings);

  /// Whether a row can match at all.
  bool HasKey(std::size_t side, const Batch& rows, std::size_t row) const;
  /// If so, all rows do.
  bool HasNoNullKeys(std::size_t side, const Batch& rows) const;

  /// For each pair, whether the join's condition holds. `side` is that of `own`.
  std::vector<char> Test(std::size_t side, const Batch& own, const Batch& partners, const JoinPairs& pairs);

  /// With the times and watermarks of `own`.
  Batch Build(std::size_t side, const Batch& own, const Batch& partners, const JoinPairs& pairs) const;

 private:
  static Batch Combine(std::size_t side, const Batch& own, const Batch& partners, const JoinPairs& pairs,
                       const std::vector<bool>& wanted);

  OperatorContext& context_;
  bool nulls_match_;
  Schema schema_;
  std::optional<Program> condition_;
  std::vector<bool> tested_;
  std::vector<bool> output_;
};

/// Stored state and shown rows go by names, so a name that is taken gets a `'`.
Schema JoinedSchema(Schema left, const Schema& right);

}  // namespace weir

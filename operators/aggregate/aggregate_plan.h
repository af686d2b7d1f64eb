#pragma once

#include "operators/aggregate/aggregate.pb.h"
#include "operators/node_draft.h"

namespace weir {

struct AggregatePlan {
  proto::Aggregates settings;
  /// The output columns.
  Schema fields;
  /// Equal for two plans only if their stored values mean the same.
  std::string signature;
  bool depends_on_order = false;
  bool sums_doubles = false;
};

/// Gathers the aggregates of one node, and notes in `draft` what they read. Its calls throw a TextError.
class AggregateCollector {
 public:
  using ArgumentBinder = std::function<Bound(const Syntax&)>;

  AggregateCollector(const Schema& input, bool retracts, NodeDraft& draft)
      : input_(input), retracts_(retracts), draft_(draft) {}

  static bool IsAggregate(const Syntax& syntax);

  /// Returns a column, which has the call's number. An aggregate that is written twice is computed once.
  Bound Add(const Syntax& call, const ArgumentBinder& bind);

  /// An output column, over what Add has returned.
  void AddResult(const std::string& name, Bound result);
  /// An output column for each call, in their order.
  void AddCallsAsResults();

  AggregatePlan Finish();

 private:
  Type Use(Bound bound, std::size_t offset, proto::Expression& into);

  const Schema& input_;
  bool retracts_;
  NodeDraft& draft_;
  AggregatePlan plan_;
  Words spellings_;
  std::vector<Type> call_types_;
};

/// An expression by its columns' names, for a state signature, so that it holds when other columns come or go.
std::string Spell(const proto::Expression& expression, const Schema& schema);

/// Reads `{name: expression over aggregates}`, and notes in `draft` what it reads.
AggregatePlan PlanAggregates(const Setting& entries, const Stream& input, NodeDraft& draft);

}  // namespace weir

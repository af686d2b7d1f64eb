#include "operators/join/join_pairs.h"

#include <algorithm>

namespace weir {

Schema JoinedSchema(Schema left, const Schema& right) {
  for (Field field : right) {
    while (FindField(left, field.name)) field.name += "'";
    left.push_back(std::move(field));
  }
  return left;
}

PairBuilder::PairBuilder(OperatorContext& context, const proto::Join& settings)
    : context_(context),
      nulls_match_(settings.nulls_match()),
      schema_(JoinedSchema(context.InputSchema(0), context.InputSchema(1))),
      output_(context.node().outputs(0).used().begin(), context.node().outputs(0).used().end()) {
  if (!settings.has_condition()) return;
  condition_.emplace(settings.condition());
  tested_.resize(schema_.size());
  for (const proto::Expression::Step& step : settings.condition().steps()) {
    if (step.has_column()) tested_[step.column()] = true;
  }
}

bool PairBuilder::HasKey(std::size_t side, const Batch& rows, std::size_t row) const {
  const auto& key = context_.node().inputs(static_cast<int>(side)).key();
  return nulls_match_ ||
         std::none_of(key.begin(), key.end(), [&](std::uint32_t column) { return rows.columns[column]->IsNull(row); });
}

bool PairBuilder::HasNoNullKeys(std::size_t side, const Batch& rows) const {
  const auto& key = context_.node().inputs(static_cast<int>(side)).key();
  return nulls_match_ || std::none_of(key.begin(), key.end(),
                                      [&](std::uint32_t column) { return rows.columns[column]->MayHaveNulls(); });
}

std::vector<char> PairBuilder::Test(std::size_t side, const Batch& own, const Batch& partners, const JoinPairs& pairs) {
  std::vector<char> holds(pairs.size(), 1);
  if (!condition_ || holds.empty()) return holds;
  const Batch both = Combine(side, own, partners, pairs, tested_);
  RowErrors errors;
  const ColumnPtr results = condition_->Evaluate(both, context_.WallClock(), errors);
  context_.Reject(schema_, both, errors, "failed_results");
  for (std::size_t i = 0; i < holds.size(); ++i) holds[i] = results->IsTrue(i) ? 1 : 0;
  return holds;
}

Batch PairBuilder::Build(std::size_t side, const Batch& own, const Batch& partners, const JoinPairs& pairs) const {
  Batch both = Combine(side, own, partners, pairs, output_);
  both.times = GatherColumn(own.times, pairs.own);
  both.watermarks = GatherColumn(own.watermarks, pairs.own);
  return both;
}

Batch PairBuilder::Combine(std::size_t side, const Batch& own, const Batch& partners, const JoinPairs& pairs,
                           const std::vector<bool>& wanted) {
  Batch both{pairs.size()};
  for (const bool is_own : {side == 0, side == 1}) {
    for (const ColumnPtr& column : (is_own ? own : partners).columns) {
      if (both.columns.size() < wanted.size())
        both.columns.push_back(wanted[both.columns.size()] ? GatherColumn(column, is_own ? pairs.own : pairs.partner)
                                                           : nullptr);
    }
  }
  return both;
}

}  // namespace weir

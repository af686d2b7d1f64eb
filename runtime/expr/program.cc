#include "runtime/expr/program.h"

#include <algorithm>

#include "runtime/base/text.h"
#include "runtime/data/value_codec.h"
#include "runtime/expr/type_parser.h"

namespace weir {

Program::Program(const proto::Expression& expression) : text_(expression.text()) {
  Signature stack;
  for (const proto::Expression::Step& given : expression.steps()) {
    Step step{.type = ParseType(given.type()), .arguments = given.arguments()};
    if (given.has_column()) {
      step.column = given.column();
    } else if (given.has_literal()) {
      Column value(step.type);
      DecodeRow(given.literal(), {&value, 1});
      step.literal = Share(std::move(value));
    } else {
      const Resolver* found = Functions().Find(given.function());
      if (found == nullptr || step.arguments > stack.types.size()) {
        Throw(Fault::kPermanent, "this worker does not know the function {}; run one version of Weir throughout",
              Quote(given.function()));
      }
      const std::size_t first = stack.types.size() - step.arguments;
      step.function = (*found)({{stack.types.begin() + first, stack.types.end()},
                                {stack.constants.begin() + first, stack.constants.end()},
                                step.type});
      stack.types.resize(first);
      stack.constants.resize(first);
    }
    stack.types.push_back(step.type);
    stack.constants.push_back(step.literal);
    steps_.push_back(std::move(step));
  }
  if (stack.types.size() != 1) Throw(Fault::kPermanent, "the plan's expression {} is damaged", Quote(text_));
}

ColumnPtr Program::Evaluate(const Batch& batch, Micros now, RowErrors& errors) {
  values_.clear();
  errors_.clear();
  for (Step& step : steps_) {
    if (step.literal && (!step.repeated || step.repeated->size() != batch.rows)) {
      Column repeated(step.type);
      repeated.AppendRows(*step.literal, Selection(batch.rows, 0));
      step.repeated = Share(std::move(repeated));
    }
    if (step.literal || step.column) {
      values_.push_back(step.literal ? step.repeated : batch.columns[*step.column]);
      errors_.emplace_back();
    } else {
      Apply(step, batch, now);
    }
  }
  for (const RowError& error : errors_[0]) errors.push_back({error.row, fmt::format("{}: {}", text_, error.reason)});
  return std::move(values_[0]);
}

void Program::Apply(const Step& step, const Batch& batch, Micros now) {
  const std::size_t first = values_.size() - step.arguments;
  RowErrors errors;
  const Call call{std::span(values_).subspan(first), batch.rows, step.type, now, errors, batch.watermarks.get()};
  for (std::size_t i = 0; i < step.arguments; ++i) {
    for (RowError& error : errors_[first + i]) {
      if (!step.function.needs || step.function.needs(call, i, error.row)) errors.push_back(std::move(error));
    }
  }
  Column result = step.function.kernel(call);
  SortErrors(errors);
  for (const RowError& error : errors) result.SetNull(error.row);
  values_.resize(first);
  errors_.resize(first);
  values_.push_back(Share(std::move(result)));
  errors_.push_back(std::move(errors));
}

Projection::Projection(const google::protobuf::RepeatedPtrField<proto::Expression>& expressions)
    : programs_(expressions.begin(), expressions.end()) {}

std::vector<ColumnPtr> Projection::Evaluate(const Batch& batch, Micros now, RowErrors& errors) {
  std::vector<ColumnPtr> columns;
  columns.reserve(programs_.size());
  for (Program& program : programs_) columns.push_back(program.Evaluate(batch, now, errors));
  SortErrors(errors);
  return columns;
}

void SortErrors(RowErrors& errors) {
  if (errors.size() < 2) return;
  std::ranges::stable_sort(errors, {}, &RowError::row);
  errors.erase(std::ranges::unique(errors, {}, &RowError::row).begin(), errors.end());
}

Selection RowsWithout(const RowErrors& errors, std::size_t count) {
  Selection failed;
  for (const RowError& error : errors) failed.push_back(error.row);
  return OtherRows(failed, count);
}

}  // namespace weir

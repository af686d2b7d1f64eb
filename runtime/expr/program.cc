#include "runtime/expr/program.h"

#include <algorithm>

#include "runtime/base/text.h"
#include "runtime/data/value_codec.h"
#include "runtime/expr/type_parser.h"
#include "runtime/expr/user_call.h"

namespace weir {

Program::Program(const proto::Expression& expression) : text_(expression.text()) {
  Signature stack;
  // For each value on the stack: where its steps start, and a number that equal values share.
  std::vector<std::size_t> starts;
  std::vector<std::size_t> numbers;
  std::map<std::string, std::size_t> known;
  std::vector<std::size_t> step_of_number;
  for (const proto::Expression::Step& given : expression.steps()) {
    Step step{.type = ParseType(given.type()), .arguments = given.arguments()};
    if (given.has_column()) {
      step.column = given.column();
    } else if (given.has_literal()) {
      Column value(step.type);
      DecodeRow(given.literal(), {&value, 1});
      step.literal = Share(std::move(value));
    } else {
      const Resolver user = [&](const Signature& signature) { return UserOverload(given.user(), signature); };
      const Resolver* found = given.has_user() ? &user : Functions().Find(given.function());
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

    const std::size_t below = stack.types.size() - 1;
    std::string identity = given.SerializeAsString();
    for (std::size_t i = below; i < numbers.size(); ++i) AppendRaw(identity, numbers[i]);
    // Two calls of rand() differ.
    if (step.function.reads_clock) AppendRaw(identity, known.size());
    const auto [found, is_new] = known.try_emplace(identity, known.size());
    starts.resize(below + 1, steps_.size());
    numbers.resize(below);
    numbers.push_back(found->second);
    if (is_new) {
      step_of_number.push_back(steps_.size());
    } else if (step.function.kernel) {
      steps_.resize(starts.back());
      step = {.type = step.type, .same_as = step_of_number[found->second]};
      steps_[step_of_number[found->second]].kept.emplace();
    }
    steps_.push_back(std::move(step));
  }
  if (stack.types.size() != 1) Throw(Fault::kPermanent, "the plan's expression {} is damaged", Quote(text_));
}

ColumnPtr Program::Evaluate(const Batch& batch, Micros now, RowErrors& errors) {
  values_.clear();
  errors_.clear();
  for (Step& step : steps_) {
    if (step.literal && (!step.repeated || step.repeated->size() != batch.rows)) {
      // Only the result leaves the program. Any other can be cut or extended in place.
      if (!step.repeated || steps_.size() == 1) step.repeated = std::make_shared<Column>(step.type);
      step.repeated->Truncate(std::min(step.repeated->size(), batch.rows));
      step.repeated->AppendRows(*step.literal, Selection(batch.rows - step.repeated->size(), 0));
    }
    if (step.literal || step.column) {
      values_.push_back(step.literal ? step.repeated : batch.columns[*step.column]);
      errors_.emplace_back();
    } else if (step.same_as) {
      auto [value, own_errors] = steps_[*step.same_as].kept.value_or(Step::Kept());
      values_.push_back(std::move(value));
      errors_.push_back(std::move(own_errors));
    } else {
      Apply(step, batch, now);
      if (step.kept) step.kept.emplace(values_.back(), errors_.back());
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

std::string IdentityOf(const proto::Expression& expression) {
  std::string identity;
  for (const proto::Expression::Step& step : expression.steps()) AppendSized(identity, step.SerializeAsString());
  return identity;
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

#include "operators/aggregate/aggregate_plan.h"

#include <algorithm>

#include "operators/aggregate/aggregator.h"
#include "runtime/base/hash.h"
#include "runtime/base/text.h"
#include "runtime/expr/aggregate_names.h"
#include "runtime/expr/user_call.h"

namespace weir {
namespace {

// A bag's tag is one byte.
constexpr std::size_t kMaxAggregates = 256;

double ReadFraction(const Syntax& syntax) {
  const Bound given = Bind(syntax, {});
  const bool is_number = given.constant && given.type.IsNumeric() && !given.constant->IsNull(0);
  const double fraction = is_number ? AsDouble(*given.constant, 0) : -1;
  if (fraction >= 0 && fraction <= 1) return fraction;
  throw TextError(syntax.offset, "expected a fraction from 0 to 1, such as 0.95");
}

// As one row, since an aggregate has one argument.
Bound BindUserArguments(const Syntax& call, const NamedFunction& named,
                        const AggregateCollector::ArgumentBinder& bind) {
  std::vector<Bound> arguments;
  arguments.reserve(call.arguments.size());
  for (const Syntax& argument : call.arguments) arguments.push_back(bind(argument));
  Bound row = BindFunction("row", FitArguments(call, named, std::move(arguments)), call.offset);
  row.expression.set_text(call.text);
  return row;
}

// Inside an entry, a name stands only within an aggregate.
std::optional<Bound> BindPart(const Syntax& syntax, const Setting& entry, const Schema& input,
                              AggregateCollector& aggregates) {
  if (syntax.kind == Syntax::Kind::kName) {
    throw TextError(syntax.offset,
                    fmt::format("the column {0} must be inside an aggregate, such as max({0}), or in the window's key",
                                syntax.text));
  }
  if (syntax.kind != Syntax::Kind::kCall) return std::nullopt;
  if (AggregateCollector::IsAggregate(syntax)) {
    return aggregates.Add(syntax, [&](const Syntax& argument) {
      Bound bound = Bind(argument, input);
      bound.expression.set_text(std::string(Trim(entry.text)));
      return bound;
    });
  }
  const std::string suggestion = Suggest(syntax.text, AggregateNames());
  if (Functions().Find(syntax.text) == nullptr && Libraries::FunctionNamed(syntax.text) == nullptr &&
      suggestion.ends_with('?'))
    throw TextError(syntax.offset, fmt::format("unknown function {}{}", Quote(syntax.text), suggestion));
  return std::nullopt;
}

}  // namespace

std::string Spell(const proto::Expression& expression, const Schema& schema) {
  Words steps;
  for (const proto::Expression::Step& step : expression.steps()) {
    const std::string what = step.has_column()    ? schema[step.column()].name
                             : step.has_literal() ? ToHex(step.literal())
                                                  : fmt::format("{}/{}", step.function(), step.arguments());
    steps.push_back(what + ":" + step.type());
  }
  return Join(steps, " ");
}

bool AggregateCollector::IsAggregate(const Syntax& syntax) {
  static const Words names = AggregateNames();
  if (syntax.kind != Syntax::Kind::kCall) return false;
  const NamedFunction* named = Libraries::FunctionNamed(syntax.text);
  return named != nullptr ? named->aggregates : std::ranges::find(names, syntax.text) != names.end();
}

Bound AggregateCollector::Add(const Syntax& call, const ArgumentBinder& bind) {
  const std::size_t wanted = call.text == "approx_percentile" ? 2 : 1;
  const NamedFunction* named = Libraries::FunctionNamed(call.text);
  if (named == nullptr && call.arguments.size() != wanted) {
    throw TextError(call.offset, fmt::format("{} takes {}{}", call.text, Plural(wanted, "argument"),
                                             call.text == "count" ? ", as in count(*)" : ""));
  }
  proto::AggregateCall added;
  added.set_function(call.text);
  added.set_distinct(call.distinct);
  if (named == nullptr && wanted == 2) added.set_parameter(ReadFraction(call.arguments[1]));
  Type argument;
  if (named != nullptr) {
    *added.mutable_user() = named->function;
    added.set_user_result(named->result.ToString());
    argument = Use(BindUserArguments(call, *named, bind), call.offset, *added.mutable_argument());
  } else if (call.text != "count" || call.distinct || call.arguments[0].kind != Syntax::Kind::kStar) {
    argument = Use(bind(call.arguments[0]), call.offset, *added.mutable_argument());
  }
  if (!call.filter.empty())
    Use(AsCondition(bind(call.filter[0]), call.filter[0].offset), call.offset, *added.mutable_filter());

  std::unique_ptr<Aggregator> aggregator;
  try {
    aggregator = MakeAggregator(added, argument, retracts_);
  } catch (const Error& error) {
    throw TextError(call.offset, fmt::format("{} {}", call.text, error.what()));
  }
  plan_.depends_on_order = plan_.depends_on_order || aggregator->DependsOnOrder();
  const bool rounds = call.text.starts_with("stddev") || call.text.starts_with("var") ||
                      (argument == TypeKind::kDouble && (call.text == "sum" || call.text == "avg"));
  plan_.sums_doubles = plan_.sums_doubles || rounds;

  const std::string spelling = fmt::format("{}({}{}{}{})", call.text, call.distinct ? "distinct " : "",
                                           added.has_argument() ? Spell(added.argument(), input_) : "*",
                                           added.has_filter() ? " where " : "", Spell(added.filter(), input_));
  for (std::size_t i = 0; i < spellings_.size(); ++i) {
    if (spellings_[i] == spelling && plan_.settings.calls(static_cast<int>(i)).parameter() == added.parameter())
      return Bound::OfColumn(i, aggregator->result());
  }
  if (spellings_.size() == kMaxAggregates)
    throw TextError(call.offset, fmt::format("at most {} aggregates can be computed together", kMaxAggregates));
  spellings_.push_back(spelling);
  call_types_.push_back(aggregator->result());
  *plan_.settings.add_calls() = std::move(added);
  return Bound::OfColumn(spellings_.size() - 1, aggregator->result());
}

Type AggregateCollector::Use(Bound bound, std::size_t offset, proto::Expression& into) {
  if (bound.reads_clock && retracts_)
    throw TextError(offset, "an aggregate of an input that revises its rows cannot read the clock");
  draft_.Reads(bound);
  into = std::move(bound.expression);
  return bound.type;
}

void AggregateCollector::AddResult(const std::string& name, Bound result) {
  plan_.fields.push_back({name, result.type});
  *plan_.settings.add_results() = std::move(result.expression);
}

void AggregateCollector::AddCallsAsResults() {
  for (std::size_t i = 0; i < call_types_.size(); ++i)
    AddResult(fmt::format("{}${}", plan_.settings.calls(static_cast<int>(i)).function(), i),
              Bound::OfColumn(i, call_types_[i]));
}

AggregatePlan AggregateCollector::Finish() {
  Words result_types;
  for (const Field& field : plan_.fields) result_types.push_back(field.type.ToString());
  plan_.settings.set_retracts(retracts_);
  plan_.signature =
      fmt::format("{}{}, giving ({})", Join(spellings_), retracts_ ? " with retractions" : "", Join(result_types));
  return std::move(plan_);
}

AggregatePlan PlanAggregates(const Setting& entries, const Stream& input, NodeDraft& draft) {
  AggregateCollector aggregates(input.schema, input.revises, draft);
  for (const Setting& entry : entries.Entries()) {
    Bound result = BindSetting(entry, [&](const Syntax& syntax) {
      return Bind(syntax, {}, [&](const Syntax& part) { return BindPart(part, entry, input.schema, aggregates); });
    });
    if (result.type == TypeKind::kNull)
      entry.Fail("NULL alone has no type; write CAST(NULL AS string), or another type");
    if (result.reads_clock) draft.variations.push_back(fmt::format("{} reads the clock", result.expression.text()));
    aggregates.AddResult(entry.key, std::move(result));
  }
  return aggregates.Finish();
}

}  // namespace weir

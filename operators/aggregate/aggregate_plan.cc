#include "operators/aggregate/aggregate_plan.h"

#include <algorithm>

#include "operators/aggregate/aggregator.h"
#include "runtime/base/hash.h"
#include "runtime/base/text.h"

namespace weir {
namespace {

// A bag's tag is one byte.
constexpr std::size_t kMaxAggregates = 256;

// By the columns' names, so that it holds when other columns come or go.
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

double ReadFraction(const Syntax& syntax) {
  const Bound given = Bind(syntax, {});
  const bool is_number = given.constant && given.type.IsNumeric() && !given.constant->IsNull(0);
  const double fraction = is_number ? AsDouble(*given.constant, 0) : -1;
  if (fraction >= 0 && fraction <= 1) return fraction;
  throw TextError(syntax.offset, "expected a fraction from 0 to 1, such as 0.95");
}

class AggregateBinder {
 public:
  AggregateBinder(const Stream& input, NodeDraft& draft, AggregatePlan& plan)
      : input_(input), draft_(draft), plan_(plan) {}

  std::optional<Bound> Bind(const Syntax& syntax, const std::string& text) {
    if (syntax.kind == Syntax::Kind::kName) {
      throw TextError(
          syntax.offset,
          fmt::format("the column {0} must be inside an aggregate, such as max({0}), or in the window's key",
                      syntax.text));
    }
    if (syntax.kind != Syntax::Kind::kCall) return std::nullopt;
    if (std::ranges::find(names_, syntax.text) != names_.end()) return BindCall(syntax, text);
    const std::string suggestion = Suggest(syntax.text, names_);
    if (!Functions().contains(syntax.text) && suggestion.ends_with('?')) {
      throw TextError(syntax.offset, fmt::format("unknown function {}{}", Quote(syntax.text), suggestion));
    }
    return std::nullopt;
  }

  const Words& spellings() const { return spellings_; }

 private:
  Bound BindCall(const Syntax& syntax, const std::string& text) {
    const std::size_t wanted = syntax.text == "approx_percentile" ? 2 : 1;
    if (syntax.arguments.size() != wanted) {
      throw TextError(syntax.offset, fmt::format("{} takes {}{}", syntax.text, Plural(wanted, "argument"),
                                                 syntax.text == "count" ? ", as in count(*)" : ""));
    }
    proto::AggregateCall call;
    call.set_function(syntax.text);
    call.set_distinct(syntax.distinct);
    if (wanted == 2) call.set_parameter(ReadFraction(syntax.arguments[1]));
    Type argument;
    if (syntax.text != "count" || syntax.distinct || syntax.arguments[0].kind != Syntax::Kind::kStar) {
      argument = Use(weir::Bind(syntax.arguments[0], input_.schema), syntax.offset, text, *call.mutable_argument());
    }
    if (!syntax.filter.empty())
      Use(BindCondition(syntax.filter[0], input_.schema), syntax.offset, text, *call.mutable_filter());

    std::unique_ptr<Aggregator> aggregator;
    try {
      aggregator = MakeAggregator(call, argument, input_.revises);
    } catch (const Error& error) {
      throw TextError(syntax.offset, fmt::format("{} {}", syntax.text, error.what()));
    }
    plan_.depends_on_order = plan_.depends_on_order || aggregator->DependsOnOrder();
    const bool rounds = syntax.text.starts_with("stddev") || syntax.text.starts_with("var") ||
                        (argument == TypeKind::kDouble && (syntax.text == "sum" || syntax.text == "avg"));
    plan_.sums_doubles = plan_.sums_doubles || rounds;
    return Bound::OfColumn(IndexOf(std::move(call), syntax.offset), aggregator->result());
  }

  Type Use(Bound bound, std::size_t offset, const std::string& text, proto::Expression& into) {
    if (bound.reads_clock && input_.revises)
      throw TextError(offset, "an aggregate of an input that revises its rows cannot read the clock");
    bound.expression.set_text(text);
    draft_.Reads(bound);
    into = std::move(bound.expression);
    return bound.type;
  }

  // An aggregate that is written twice is computed once.
  std::size_t IndexOf(proto::AggregateCall call, std::size_t offset) {
    const std::string spelling = fmt::format("{}({}{}{}{})", call.function(), call.distinct() ? "distinct " : "",
                                             call.has_argument() ? Spell(call.argument(), input_.schema) : "*",
                                             call.has_filter() ? " where " : "", Spell(call.filter(), input_.schema));
    for (std::size_t i = 0; i < spellings_.size(); ++i) {
      if (spellings_[i] == spelling && plan_.settings.calls(static_cast<int>(i)).parameter() == call.parameter())
        return i;
    }
    if (spellings_.size() == kMaxAggregates)
      throw TextError(offset, fmt::format("a window has at most {} aggregates", kMaxAggregates));
    spellings_.push_back(spelling);
    *plan_.settings.add_calls() = std::move(call);
    return spellings_.size() - 1;
  }

  const Words names_ = AggregateNames();
  const Stream& input_;
  NodeDraft& draft_;
  AggregatePlan& plan_;
  Words spellings_;
};

}  // namespace

AggregatePlan PlanAggregates(const Setting& entries, const Stream& input, NodeDraft& draft) {
  AggregatePlan plan;
  Words result_types;
  plan.settings.set_retracts(input.revises);
  AggregateBinder binder(input, draft, plan);
  for (const Setting& entry : entries.Entries()) {
    const BindHook hook = [&](const Syntax& syntax) { return binder.Bind(syntax, std::string(Trim(entry.text))); };
    Bound result = BindSetting(entry, [&](const Syntax& syntax) { return Bind(syntax, {}, hook); });
    if (result.type == TypeKind::kNull)
      entry.Fail("NULL alone has no type; write CAST(NULL AS string), or another type");
    if (result.reads_clock) draft.variations.push_back(fmt::format("{} reads the clock", result.expression.text()));
    plan.fields.push_back({entry.key, result.type});
    result_types.push_back(result.type.ToString());
    *plan.settings.add_results() = std::move(result.expression);
  }
  plan.signature = fmt::format("{}{}, giving ({})", Join(binder.spellings()), input.revises ? " with retractions" : "",
                               Join(result_types));
  return plan;
}

}  // namespace weir

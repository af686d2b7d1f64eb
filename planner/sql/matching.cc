#include "planner/sql/matching.h"

#include <algorithm>

#include "operators/match/match.h"
#include "planner/sql/grouping.h"
#include "planner/sql/ordering.h"
#include "runtime/base/text.h"

namespace weir::sql {
namespace {

using proto::Match;
using Time = Attribute::Time;

constexpr int kMaxOffset = 10'000;

class MatchPlanner {
 public:
  MatchPlanner(GraphWriter& writer, Relation input, const MatchClause& clause)
      : writer_(writer), input_(std::move(input)), clause_(clause) {}

  Relation Plan() {
    const Ordering ordering = Ordering::Of(binder_, clause_.partition, clause_.order);
    settings_.set_by_arrival(ordering.Follows(input_, Time::kProcessing));
    if (!settings_.by_arrival() && !ordering.Follows(input_, Time::kEvent))
      throw TextError(clause_.order[0].value.offset,
                      "MATCH_RECOGNIZE must be ordered by a time attribute first, ascending, and its input must not "
                      "revise its rows");
    const PlacedOrdering placed = PlaceOrdering(writer_, input_, ordering, true, clause_.offset);
    settings_.mutable_key()->Assign(placed.partition.begin(), placed.partition.end());
    *settings_.mutable_ties() = placed.keys;
    ReadPattern();

    std::vector<Attribute> columns;
    Schema measures;
    const auto add = [&](const std::string& name, const Syntax& syntax) {
      const Bound value = BindWhole(syntax);
      if (value.type == TypeKind::kNull)
        throw TextError(syntax.offset, "NULL alone has no type; write CAST(NULL AS STRING), or another type");
      const bool is_time = syntax.IsCall("match_rowtime") && !settings_.by_arrival() && settings_.within_micros() > 0;
      columns.push_back({.name = name,
                         .value = Bound::OfColumn(measures.size(), value.type),
                         .time = is_time                           ? Time::kEvent
                                 : syntax.IsCall("match_proctime") ? Time::kProcessing
                                                                   : Time::kNone,
                         .carried = is_time});
      measures.push_back({name, value.type});
      *settings_.add_measures() = value.expression;
    };
    for (std::size_t i = 0; i < clause_.partition.size(); ++i)
      add(ordering.partition[i].name.empty() ? fmt::format("EXPR${}", i) : ordering.partition[i].name,
          clause_.partition[i]);
    for (const SelectItem& measure : clause_.measures) add(measure.alias.text, measure.value);
    if (measures.empty())
      throw TextError(clause_.offset, "MATCH_RECOGNIZE needs MEASURES or PARTITION BY, or its rows have no column");
    writer_.Follow(input_, "match", DraftMatch(input_.stream, settings_, measures, clause_.written_pattern));
    writer_.WarnOfGrowth(input_, clause_.offset, "bound the pattern with WITHIN, and use LAST in place of PREV");
    input_.columns = std::move(columns);
    return input_;
  }

 private:
  std::optional<std::uint32_t> FindVariable(const std::string& name) const {
    const auto found = std::ranges::find(variables_, name);
    return found == variables_.end() ? std::nullopt : std::optional<std::uint32_t>(found - variables_.begin());
  }

  std::uint32_t VariableNamed(const Word& name) const {
    if (!FindVariable(name.text))
      throw TextError(name.offset, fmt::format("the pattern has no variable {}{}", Quote(name.text),
                                               Suggest(name.text, variables_)));
    return *FindVariable(name.text);
  }

  void ReadPattern() {
    for (const MatchClause::Element& given : clause_.pattern) {
      if (!FindVariable(given.variable.text)) {
        variables_.push_back(given.variable.text);
        settings_.add_conditions();
      }
      Match::Element& element = *settings_.add_pattern();
      element.set_variable(VariableNamed(given.variable));
      element.set_least(given.least);
      element.set_most(given.most);
      element.set_reluctant(given.reluctant);
    }
    if (std::ranges::all_of(clause_.pattern, [](const auto& element) { return element.least == 0; }))
      throw TextError(clause_.pattern[0].variable.offset,
                      "this pattern can match no rows at all; make one of its variables need a row");
    for (const SelectItem& definition : clause_.definitions)
      *settings_.mutable_conditions(static_cast<int>(VariableNamed(definition.alias))) =
          AsCondition(BindWhole(definition.value), definition.value.offset).expression;
    if (clause_.within) settings_.set_within_micros(binder_.Span(*clause_.within));
    if (clause_.within && settings_.within_micros() <= 0)
      throw TextError(clause_.within->offset, "WITHIN must be more than 0");
    settings_.set_skip(clause_.skip == "next"    ? Match::TO_NEXT_ROW
                       : clause_.skip == "past"  ? Match::PAST_LAST_ROW
                       : clause_.skip == "first" ? Match::TO_FIRST
                                                 : Match::TO_LAST);
    if (!clause_.skip_variable.empty()) settings_.set_skip_variable(VariableNamed(clause_.skip_variable));
  }

  std::optional<std::uint32_t> VariableOf(const Syntax& part) const {
    return part.IsCall(".") && part.arguments[0].kind == Syntax::Kind::kName ? FindVariable(part.arguments[0].text)
                                                                             : std::nullopt;
  }

  // An expression over one row, which says whose row that is.
  Bound BindRow(const Syntax& syntax, Match::Probe& probe) const {
    return binder_.Value(syntax, [&](const Syntax& part) -> std::optional<Bound> {
      const std::optional<std::uint32_t> variable = VariableOf(part);
      if (!variable) return std::nullopt;
      if (probe.has_variable() && probe.variable() != variable)
        throw TextError(part.offset, "FIRST, LAST, PREV and aggregates take the columns of one variable");
      probe.set_variable(*variable);
      if (part.arguments[1].kind == Syntax::Kind::kStar) return Bound::OfNumber(1);
      return binder_.Value({.kind = Syntax::Kind::kName, .text = part.arguments[1].text, .offset = part.offset});
    });
  }

  Bound AddProbe(Match::Probe probe, const Type& type) {
    const auto& probes = settings_.probes();
    const auto index = std::find_if(probes.begin(), probes.end(),
                                    [&](const Match::Probe& other) {
                                      return other.SerializeAsString() == probe.SerializeAsString();
                                    }) -
                       probes.begin();
    if (index == probes.size()) *settings_.add_probes() = std::move(probe);
    return Bound::OfColumn(index, type);
  }

  Bound Navigate(Match::Probe::Kind kind, const Syntax& value, std::uint32_t offset) {
    Match::Probe probe;
    probe.set_kind(kind);
    probe.set_offset(offset);
    const Bound bound = BindRow(value, probe);
    *probe.mutable_value() = bound.expression;
    return AddProbe(std::move(probe), bound.type);
  }

  Bound Aggregate(const Syntax& call) {
    Match::Probe probe;
    probe.set_kind(Match::Probe::AGGREGATE);
    NodeDraft noted;
    AggregateCollector aggregates(input_.stream.schema, false, noted);
    const Bound value =
        AddAggregate(aggregates, call, [&](const Syntax& argument) { return BindRow(argument, probe); });
    aggregates.AddResult("value", value);
    *probe.mutable_aggregate() = aggregates.Finish().settings;
    return AddProbe(std::move(probe), value.type);
  }

  Bound BindWhole(const Syntax& syntax) {
    return binder_.Value(syntax, [&](const Syntax& part) -> std::optional<Bound> {
      if (part.IsCall("first") || part.IsCall("last") || part.IsCall("prev")) {
        if (part.arguments.empty() || part.arguments.size() > 2)
          throw TextError(part.offset, fmt::format("{} takes a value, and perhaps an offset", part.text));
        const int usual = part.IsCall("prev") ? 1 : 0;
        const int offset = part.arguments.size() == 2 ? binder_.RowCount(part.arguments[1], kMaxOffset) : usual;
        return Navigate(part.IsCall("first")  ? Match::Probe::FIRST
                        : part.IsCall("last") ? Match::Probe::LAST
                                              : Match::Probe::PREVIOUS,
                        part.arguments[0], offset);
      }
      if (part.IsCall("next") || part.IsCall("classifier") || part.IsCall("match_number"))
        throw TextError(part.offset, fmt::format("{} is not supported", part.text));
      if (part.IsCall("match_rowtime") || part.IsCall("match_proctime"))
        return Navigate(Match::Probe::LAST, clause_.order[0].value, 0);
      if (IsAggregate(part)) return Aggregate(part);
      if (VariableOf(part) || binder_.Find(part)) return Navigate(Match::Probe::LAST, part, 0);
      return std::nullopt;
    });
  }

  GraphWriter& writer_;
  Relation input_;
  const MatchClause& clause_;
  const Binder binder_ = writer_.BinderOf(input_);
  Match settings_;
  Words variables_;
};

}  // namespace

Relation PlanMatch(GraphWriter& writer, Relation input, const MatchClause& clause) {
  return MatchPlanner(writer, std::move(input), clause).Plan();
}

}  // namespace weir::sql

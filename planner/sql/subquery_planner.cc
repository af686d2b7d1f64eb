// How a QueryPlanner turns subqueries in expressions into joins.

#include <algorithm>

#include "planner/sql/query_planner.h"
#include "runtime/base/text.h"

namespace weir::sql {
namespace {

std::size_t AddHidden(Relation& relation, Attribute column) {
  column.table.clear();
  column.hidden = true;
  relation.columns.push_back(std::move(column));
  return relation.columns.size() - 1;
}

void RequireOneColumn(const Relation& relation, std::size_t offset) {
  const auto shown = std::ranges::count(relation.columns, false, &Attribute::hidden);
  if (shown != 1) throw TextError(offset, fmt::format("this subquery must give one column, not {}", shown));
}

// Whether each row of its FROM that passes its WHERE is a row of the result.
bool IsPlain(const Query& query) {
  if (!query.select || !query.with.empty() || query.limit || query.skipped > 0 || query.select->qualify ||
      Aggregates(*query.select))
    return false;
  bool plain = true;
  for (const SelectItem& item : query.select->items)
    Walk(item.value, [&](const Syntax& part) { return plain = plain && !part.attachment; });
  return plain;
}

bool HasSubquery(const Syntax& syntax) {
  bool found = false;
  Walk(syntax, [&](const Syntax& part) { return !(found = found || IsSubquery(part)); });
  return found;
}

}  // namespace

void QueryPlanner::Filter(Relation& relation, const Conditions& conditions, const Context& context) {
  for (const Syntax* condition : conditions) {
    const bool negated = condition->IsCall("not");
    const Syntax& test = negated ? condition->arguments[0] : *condition;
    if (IsSubquery(test) && !test.IsCall("subquery")) {
      FilterBySubquery(relation, test, negated, context);
    } else {
      AddScalarSubqueries(relation, {condition}, context);
      relation.conditions.push_back(writer_.BinderOf(relation).Condition(*condition));
    }
  }
}

void QueryPlanner::FilterBySubquery(Relation& relation, const Syntax& test, bool negated, const Context& context) {
  const Query& query = script_.queries[*test.attachment];
  const bool compares = test.IsCall("in subquery");
  JoinRequest join{.type = negated ? proto::Join::ANTI : proto::Join::SEMI, .offset = test.offset};
  const std::vector<Attribute> before = relation.columns;
  Relation inner;
  std::size_t compared = 0;
  if (IsPlain(query)) {
    // What is left of its WHERE refers to the outer query, in any way that a join's condition can.
    Conditions conditions = Conjuncts(query.select->where);
    inner = PlanFrom(*query.select, conditions, {.named = context.named});
    for (const Syntax* condition : conditions)
      HasSubquery(*condition) ? Filter(inner, {condition}, context) : join.conditions.push_back(condition);
    const Relation selected{.columns = SelectedColumns(inner, *query.select)};
    if (compares) RequireOneColumn(selected, query.offset);
    if (compares) compared = AddHidden(inner, selected.columns[0]);
  } else {
    if (query.select && query.select->grouping_sets.empty() && !query.select->having && Aggregates(*query.select) &&
        !compares)
      throw TextError(test.offset,
                      "an aggregate without GROUP BY always gives a row, so this test says nothing; compare its value");
    inner = PlanCorrelated(*test.attachment, relation, join, context);
    if (compares) RequireOneColumn(inner, query.offset);
  }
  if (compares) {
    const std::pair pair(AddHidden(relation, writer_.BinderOf(relation).Column(test.arguments[0])), compared);
    negated ? void(join.not_different = pair) : join.equal.push_back(pair);
  }
  for (Attribute& column : relation.columns) column.outer = true;
  relation = PlanJoin(writer_, std::move(relation), std::move(inner), join);
  relation.columns.resize(before.size());
  for (Attribute& column : relation.columns) column.outer = false;
}

void QueryPlanner::AddScalarSubqueries(Relation& relation, const std::vector<const Syntax*>& uses,
                                       const Context& context) {
  for (const Syntax* use : uses) {
    Walk(*use, [&](const Syntax& part) {
      if (writer_.BinderOf(relation).Find(part)) return false;
      if (!IsSubquery(part) || !part.IsCall("subquery")) return true;
      const Query& query = script_.queries[*part.attachment];
      const bool totals = query.select && Aggregates(*query.select) && query.select->grouping_sets.empty();
      if (!totals && query.limit != 1U && !(query.select && query.select->from.empty()))
        throw TextError(
            part.offset,
            "a subquery that is a value must be known to give one row; use an aggregate without GROUP BY, or LIMIT 1");
      JoinRequest join{.type = proto::Join::LEFT, .offset = part.offset};
      Relation inner = PlanCorrelated(*part.attachment, relation, join, context);
      RequireOneColumn(inner, query.offset);
      const std::size_t value = relation.columns.size();
      relation = PlanJoin(writer_, std::move(relation), std::move(inner), join);
      Attribute column{.value = relation.columns[value].value, .hidden = true, .origin = &part};
      relation.columns.resize(value);
      // Where the join finds no group, a count is 0.
      if (totals && !query.select->having && query.select->items[0].value.IsCall("count"))
        column.value = BindFunction("coalesce", {column.value, Bound::OfNumber(0)}, part.offset);
      relation.columns.push_back(std::move(column));
      return false;
    });
  }
}

Relation QueryPlanner::PlanCorrelated(std::size_t query, Relation& outer, JoinRequest& join, const Context& context) {
  Correlation correlation{outer};
  Relation inner = PlanQuery(query, {.named = context.named, .correlation = &correlation});
  for (std::size_t i = 0, first = inner.columns.size() - correlation.outer_terms.size();
       i < correlation.outer_terms.size(); ++i)
    join.equal.emplace_back(AddHidden(outer, writer_.BinderOf(outer).Column(*correlation.outer_terms[i])), first + i);
  return inner;
}

// Returns the inner terms.
std::vector<const Syntax*> QueryPlanner::TakeCorrelated(const Relation& inner, Conditions& conditions,
                                                        Correlation& correlation) const {
  const Binder within = writer_.BinderOf(inner);
  const Binder around = writer_.BinderOf(correlation.outer);
  std::vector<const Syntax*> inner_terms;
  std::erase_if(conditions, [&](const Syntax* condition) {
    if (HasSubquery(*condition) || within.TryValue(*condition)) return false;
    for (std::size_t side = 0; condition->IsCall("=") && side < 2; ++side) {
      if (!within.TryValue(condition->arguments[side]) || !around.TryValue(condition->arguments[1 - side])) continue;
      inner_terms.push_back(&condition->arguments[side]);
      correlation.outer_terms.push_back(&condition->arguments[1 - side]);
      return true;
    }
    Relation both = SideBySide(inner, correlation.outer);
    for (std::size_t i = inner.columns.size(); i < both.columns.size(); ++i) both.columns[i].outer = true;
    if (writer_.BinderOf(both).TryValue(*condition))
      throw TextError(condition->offset,
                      "this subquery can refer to the query around it only by equalities, as in inner.key = outer.key");
    return false;
  });
  return inner_terms;
}

}  // namespace weir::sql

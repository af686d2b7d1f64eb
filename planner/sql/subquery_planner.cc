// How a QueryPlanner turns subqueries in expressions into joins.

#include <algorithm>

#include "planner/sql/grouping.h"
#include "planner/sql/query_planner.h"
#include "runtime/base/text.h"
#include "runtime/expr/program.h"

namespace weir::sql {
namespace {

constexpr const char* kAlwaysGivesRow =
    "an aggregate without GROUP BY always gives a row, so this test says nothing; compare its value";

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
  if (!query.select || !query.with.empty() || query.CutsRows() || query.select->qualify || Aggregates(*query.select))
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

// Whether any name in it is that of one of the binder's columns.
bool Mentions(const Syntax& syntax, const Binder& binder) {
  bool found = false;
  Walk(syntax, [&](const Syntax& part) { return !(found = found || binder.Find(part)); });
  return found;
}

// For a value that reads no column. Planning runs no user's code.
bool Fails(const Bound& value) {
  if (std::ranges::any_of(value.expression.steps(), &proto::Expression::Step::has_user)) return false;
  RowErrors errors;
  Program(value.expression).Evaluate({.rows = 1}, 0, errors);
  return !errors.empty();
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
      throw TextError(test.offset, kAlwaysGivesRow);
    Subquery planned = PlanCorrelated(*test.attachment, relation, join, context);
    if (compares) RequireOneColumn(planned.rows, query.offset);
    if (!planned.row_of_nothing.empty()) {
      // It has exactly one row for each, so EXISTS is true, and IN is an equality.
      if (!compares) throw TextError(test.offset, kAlwaysGivesRow);
      const std::size_t value = relation.columns.size();
      relation = JoinEachRow(std::move(relation), std::move(planned), join);
      const Bound given = relation.columns[value].value;
      relation.columns.resize(before.size());
      relation.conditions.push_back(BindFunction(
          negated ? "<>" : "=", {writer_.BinderOf(relation).Value(test.arguments[0]), given}, test.offset));
      return relation.conditions.back().expression.set_text(script_.TextOf(test));
    }
    inner = std::move(planned.rows);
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
      JoinRequest join{.offset = part.offset};
      Subquery inner = PlanCorrelated(*part.attachment, relation, join, context);
      RequireOneColumn(inner.rows, query.offset);
      const std::size_t value = relation.columns.size();
      relation = JoinEachRow(std::move(relation), std::move(inner), join);
      Attribute column{.value = relation.columns[value].value, .hidden = true, .origin = &part};
      relation.columns.resize(value);
      relation.columns.push_back(std::move(column));
      return false;
    });
  }
}

QueryPlanner::Subquery QueryPlanner::PlanCorrelated(std::size_t query, Relation& outer, JoinRequest& join,
                                                    const Context& context) {
  Correlation correlation{outer};
  Relation inner = PlanQuery(query, {.named = context.named, .correlation = &correlation});
  for (std::size_t i = 0, first = inner.columns.size() - correlation.outer_terms.size();
       i < correlation.outer_terms.size(); ++i)
    join.equal.emplace_back(AddHidden(outer, writer_.BinderOf(outer).Column(*correlation.outer_terms[i])), first + i);
  return {std::move(inner), std::move(correlation.row_of_nothing)};
}

std::vector<Bound> QueryPlanner::RowOfNothing(Relation groups, const Query& query) const {
  const Select& select = *query.select;
  const bool totals = select.grouping_sets.empty() || std::ranges::count(select.grouping_sets, Selection()) > 0;
  if (!totals || query.limit == 0U || query.skipped > 0) return {};
  if (select.grouping_sets.size() > 1 || select.qualify)
    throw TextError(query.offset,
                    "a total that refers to the query around it can have neither grouping sets nor QUALIFY");
  for (Attribute& column : groups.columns) {
    if (column.origin == nullptr || !IsAggregate(*column.origin)) continue;
    const bool counts = column.origin->IsCall("count") || column.origin->IsCall("approx_count_distinct");
    column.value =
        counts ? Convert(Bound::OfNumber(0), column.value.type, query.offset) : Bound::OfNull(column.value.type);
  }
  const Binder binder = writer_.BinderOf(groups);
  for (const Syntax* condition : Conjuncts(select.having)) {
    const std::optional<Bound> passes = binder.TryValue(*condition);
    if (passes && passes->constant && !passes->constant->IsTrue(0)) return {};
  }
  // A group that HAVING has removed would look like none.
  if (select.having)
    throw TextError(select.having->offset,
                    "in a subquery that refers to the query around it, HAVING must be false for no rows; add AND "
                    "COUNT(*) > 0, or compare the subquery's value");
  std::vector<Bound> row;
  // Every row is without a match until its group comes, so a ratio of counts must not fail then. A key has no
  // value without a group.
  for (const Attribute& column : SelectedColumns(groups, select))
    row.push_back(ColumnSpan(column.value) || Fails(column.value) ? Bound::OfNull(column.value.type) : column.value);
  return row;
}

Relation QueryPlanner::JoinEachRow(Relation outer, Subquery inner, JoinRequest join) {
  join.type = proto::Join::LEFT;
  std::size_t next = outer.columns.size();
  Relation joined = PlanJoin(writer_, std::move(outer), std::move(inner.rows), join);
  for (const Bound& of_nothing : inner.row_of_nothing) {
    Bound& value = joined.columns[next++].value;
    if (IsNullConstant(of_nothing)) continue;
    // The last column is a term of an equality, so it is NULL in no match.
    const Bound is_unmatched = BindFunction("is null", {joined.columns.back().value}, join.offset);
    value = BindFunction("if", {is_unmatched, of_nothing, value}, join.offset);
  }
  return joined;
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
      const Syntax& outer_term = condition->arguments[1 - side];
      if (!within.TryValue(condition->arguments[side]) || !around.TryValue(outer_term) || Mentions(outer_term, within))
        continue;
      inner_terms.push_back(&condition->arguments[side]);
      correlation.outer_terms.push_back(&outer_term);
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

#include "planner/sql/query_planner.h"

#include <algorithm>

#include "operators/rank/rank.h"
#include "planner/sql/grouping.h"
#include "planner/sql/ordering.h"
#include "runtime/base/text.h"

namespace weir::sql {
namespace {

constexpr int kMaxQueryDepth = 100;
// A query of WITH is planned again at each use, which can double at each level.
constexpr int kMaxQueriesPlanned = 20'000;
// A longer expression is computed once, and not again wherever its column is used.
constexpr int kMaxFusedSteps = 32;

bool IsStar(const Syntax& item) {
  return item.kind == Syntax::Kind::kStar || (item.IsCall(".") && item.arguments[1].kind == Syntax::Kind::kStar);
}

// The column of the result that a key of ORDER BY names or numbers, if it does.
std::optional<std::size_t> FindSorted(const std::vector<Attribute>& columns, const Syntax& key) {
  if (key.kind == Syntax::Kind::kNumber) {
    for (std::size_t i = 0; i < columns.size(); ++i) {
      if (key.text == std::to_string(i + 1)) return i;
    }
    throw TextError(key.offset, fmt::format("the query has {}", Plural(std::ssize(columns), "column")));
  }
  const auto found = std::ranges::find(columns, key.text, &Attribute::name);
  return key.kind != Syntax::Kind::kName || found == columns.end()
             ? std::nullopt
             : std::optional<std::size_t>(found - columns.begin());
}

// Those that hold for the select's input too, as it only passes the columns on.
Limits LimitsThrough(const Query& query, const Limits& limits) {
  const Select& select = *query.select;
  bool passes =
      !select.distinct && !select.qualify && !query.CutsRows() && !Aggregates(select) && select.from.size() == 1;
  for (const SelectItem& item : select.items)
    Walk(item.value, [&](const Syntax& part) { return passes = passes && !IsOver(part); });
  Limits through;
  for (const auto& [name, limit] : passes ? limits : Limits()) {
    for (const SelectItem& item : select.items) {
      const bool is_it =
          item.value.kind == Syntax::Kind::kName && (item.alias.empty() ? item.value.text : item.alias.text) == name;
      if (is_it || IsStar(item.value)) through[is_it ? item.value.text : name] = limit;
    }
  }
  return through;
}

}  // namespace

bool Aggregates(const Select& select) {
  bool found = !select.grouping_sets.empty() || select.having;
  for (const SelectItem& item : select.items)
    Walk(item.value, [&](const Syntax& part) { return !(found = found || IsAggregate(part)); });
  return found;
}

void Rename(Relation& relation, std::size_t first, const std::vector<Word>& names) {
  if (names.empty()) return;
  const auto shown = std::count_if(relation.columns.begin() + static_cast<std::ptrdiff_t>(first),
                                   relation.columns.end(), [](const Attribute& column) { return !column.hidden; });
  if (shown != std::ssize(names))
    throw TextError(names[0].offset,
                    fmt::format("this names {}, and there are {}", Plural(std::ssize(names), "column"), shown));
  for (auto name = names.begin(); name != names.end(); ++first) {
    if (!relation.columns[first].hidden) relation.columns[first].name = (name++)->text;
  }
}

Relation QueryPlanner::PlanNamed(const NamedQuery& named, const Context& context) {
  Relation relation =
      PlanQuery(named.query, {context.named, context.use, named.column_names.empty() ? context.limits : Limits()});
  Rename(relation, 0, named.column_names);
  return relation;
}

Relation QueryPlanner::PlanQuery(std::size_t index, Context context) {
  const Query& query = script_.queries[index];
  if (++depth_ > kMaxQueryDepth)
    throw TextError(query.offset,
                    fmt::format("queries and views nest deeper than the limit of {} levels", kMaxQueryDepth));
  if (++planned_ > kMaxQueriesPlanned)
    throw TextError(query.offset,
                    fmt::format("with its views and WITH written out, the job has more than the limit of {} queries",
                                WithCommas(kMaxQueriesPlanned)));
  const NamedQueries named{query.with, context.named};
  context.named = &named;
  Relation relation = query.select          ? PlanSelect(query, context)
                      : query.terms.empty() ? PlanValues(query.values, query.offset)
                                            : PlanSetOperations(query, context);
  for (std::size_t i = 0, width = relation.columns.size(); !query.select && i < query.order.size(); ++i) {
    const std::optional<std::size_t> found =
        FindSorted({relation.columns.begin(), relation.columns.begin() + static_cast<std::ptrdiff_t>(width)},
                   query.order[i].value);
    Attribute key = found ? relation.columns[*found] : writer_.BinderOf(relation).Column(query.order[i].value);
    key.hidden = true;
    relation.columns.push_back(std::move(key));
  }
  OrderAndLimit(relation, query, context);
  const auto is_costly = [](const Attribute& column) {
    return column.value.reads_clock || column.value.expression.steps_size() > kMaxFusedSteps;
  };
  if (context.use == Use::kPart && std::ranges::any_of(relation.columns, is_costly))
    writer_.Materialize(relation, query.offset);
  --depth_;
  return relation;
}

Relation QueryPlanner::PlanSelect(const Query& query, const Context& context) {
  const Select& select = *query.select;
  Conditions conditions = Conjuncts(select.where);
  Relation relation =
      PlanFrom(select, conditions, {.named = context.named, .limits = LimitsThrough(query, context.limits)});
  const std::vector<const Syntax*> correlated =
      context.correlation != nullptr ? TakeCorrelated(relation, conditions, *context.correlation) : Conditions();
  Filter(relation, conditions, context);

  std::vector<const Syntax*> uses = correlated;
  std::vector<Attribute> named_items;
  for (const SelectItem& item : select.items) {
    if (!IsStar(item.value)) uses.push_back(&item.value);
    named_items.push_back({.name = item.alias.text});
  }
  for (const SortItem& key : query.order) {
    if (key.value.kind != Syntax::Kind::kNumber && !FindSorted(named_items, key.value)) uses.push_back(&key.value);
  }
  // In QUALIFY, a name may be that of a selected column.
  std::vector<std::pair<const Syntax*, const Syntax*>> aliased;
  for (const Syntax* condition : Conjuncts(select.qualify)) {
    Walk(*condition, [&](const Syntax& part) {
      const auto item =
          std::ranges::find(select.items, part.text, [](const SelectItem& each) { return each.alias.text; });
      const bool is_name = part.kind == Syntax::Kind::kName;
      if (is_name && item != select.items.end()) return aliased.emplace_back(&part, &item->value), false;
      if (!is_name && !IsOver(part) && !IsAggregate(part) && !part.IsCall(".")) return true;
      return uses.push_back(&part), false;
    });
  }
  if (Aggregates(select)) {
    std::vector<const Syntax*> grouped_uses = uses;
    if (select.having) grouped_uses.push_back(&*select.having);
    for (const Syntax* use : uses) {
      Walk(*use, [&](const Syntax& part) {
        if (!IsOver(part)) return true;
        for (const Syntax& key : WindowOf(part, select).partition) grouped_uses.push_back(&key);
        for (const SortItem& key : WindowOf(part, select).order) grouped_uses.push_back(&key.value);
        return true;
      });
    }
    relation = PlanGroups(writer_, std::move(relation), select, correlated, grouped_uses, query.offset);
    if (context.correlation != nullptr && !correlated.empty())
      context.correlation->row_of_nothing = RowOfNothing(relation, query);
    Filter(relation, Conjuncts(select.having), context);
  }
  AddScalarSubqueries(relation, uses, context);
  const std::size_t before_overs = relation.columns.size();
  AddOvers(relation, select, uses, select.distinct || query.CutsRows() ? Limits() : context.limits);
  for (const auto& [name, value] : aliased)
    relation.columns.push_back({.value = writer_.BinderOf(relation).Value(*value), .hidden = true, .origin = name});
  Filter(relation, Conjuncts(select.qualify), context);
  if (!correlated.empty() && relation.columns.size() > before_overs)
    throw TextError(query.offset, "a subquery that refers to the query around it cannot have OVER");

  const Binder binder = writer_.BinderOf(relation);
  std::vector<Attribute> columns = SelectedColumns(relation, select);
  const std::vector<Attribute> shown = columns;
  for (const Syntax* term : correlated) columns.emplace_back(binder.Column(*term)).hidden = true;
  for (const SortItem& key : query.order) {
    const std::optional<std::size_t> found = FindSorted(shown, key.value);
    Attribute& sorted = columns.emplace_back(found ? shown[*found] : binder.Column(key.value));
    sorted.hidden = true;
    if (select.distinct &&
        std::ranges::none_of(shown, [&](const Attribute& column) { return column.value.SameAs(sorted.value); }))
      throw TextError(key.value.offset, "with DISTINCT, ORDER BY takes only what is selected");
  }
  relation.columns = std::move(columns);
  for (Attribute& column : relation.columns) column.table.clear();
  return select.distinct ? PlanDistinct(writer_, std::move(relation), query.offset) : relation;
}

std::vector<Attribute> QueryPlanner::SelectedColumns(const Relation& relation, const Select& select) const {
  std::vector<Attribute> columns;
  for (const SelectItem& item : select.items) {
    if (!IsStar(item.value)) {
      Attribute& column = columns.emplace_back(writer_.BinderOf(relation).Column(item.value));
      if (item.value.kind == Syntax::Kind::kCall && !item.value.IsCall(".")) column.name.clear();
      column.name = !item.alias.empty()   ? item.alias.text
                    : column.name.empty() ? fmt::format("EXPR${}", columns.size() - 1)
                                          : column.name;
      continue;
    }
    const std::size_t before = columns.size();
    const std::string table = item.value.arguments.empty() ? "" : item.value.arguments[0].text;
    for (const Attribute& column : relation.columns) {
      if (table.empty() ? !column.hidden : column.table == table && !column.name.empty())
        columns.emplace_back(column).hidden = false;
    }
    if (columns.size() == before)
      throw TextError(item.value.offset, table.empty() ? "there are no columns for * to stand for"
                                                       : fmt::format("no table here is named {}", Quote(table)));
    if (!item.alias.empty()) throw TextError(item.alias.offset, "* cannot have a name");
  }
  return columns;
}

const WindowSpec& QueryPlanner::WindowOf(const Syntax& call, const Select& select) const {
  const WindowSpec& window = script_.windows[*call.attachment];
  if (window.name.empty()) return window;
  for (const auto& [name, index] : select.windows) {
    if (name.text == window.name.text && script_.windows[index].name.empty()) return script_.windows[index];
  }
  throw TextError(window.name.offset, fmt::format("the query's WINDOW defines no {}", Quote(window.name.text)));
}

// A top-N goes last, as the others need the rows that it drops.
void QueryPlanner::AddOvers(Relation& relation, const Select& select, const std::vector<const Syntax*>& uses,
                            const Limits& limits) {
  const Syntax* top = nullptr;
  std::uint64_t limit = 0;
  const auto consider = [&](const Syntax& call, std::uint64_t most) {
    if (call.IsCall("row_number") && IsOver(call) && call.arguments.empty() && call.filter.empty() && !call.distinct)
      std::tie(top, limit) = std::pair(&call, most);
  };
  for (const SelectItem& item : select.items) {
    if (limits.contains(item.alias.text)) consider(item.value, limits.at(item.alias.text));
  }
  for (const Syntax* condition : Conjuncts(select.qualify)) {
    const auto found = LimitIn(*condition);
    if (!found) continue;
    consider(*found->first, found->second);
    for (const SelectItem& item : select.items) {
      if (found->first->kind == Syntax::Kind::kName && found->first->text == item.alias.text)
        consider(item.value, found->second);
    }
  }
  std::vector<std::pair<const WindowSpec*, std::vector<const Syntax*>>> by_window;
  for (const Syntax* use : uses) {
    Walk(*use, [&](const Syntax& part) {
      if (!IsOver(part) || &part == top) return true;
      const WindowSpec& window = WindowOf(part, select);
      const auto same =
          std::ranges::find(by_window, window.written.text, [](const auto& each) { return each.first->written.text; });
      (same == by_window.end() ? by_window.emplace_back(&window, Conditions()) : *same).second.push_back(&part);
      return false;
    });
  }
  for (const auto& [window, calls] : by_window) PlanOver(writer_, relation, *window, calls);
  if (top == nullptr) return;
  const WindowSpec& window = WindowOf(*top, select);
  const Ordering ordering = Ordering::Of(writer_.BinderOf(relation), window.partition, window.order);
  const Bound place = PlanTopRows(writer_, relation, ordering, limit, false, top->offset);
  relation.columns.push_back({.value = place, .hidden = true, .origin = top});
}

void QueryPlanner::OrderAndLimit(Relation& relation, const Query& query, const Context& context) {
  Ordering ordering;
  const std::size_t first_key = relation.columns.size() - query.order.size();
  for (std::size_t i = 0; i < query.order.size(); ++i)
    ordering.keys.push_back({relation.columns[first_key + i], query.order[i].descending, query.order[i].nulls_last});
  relation.columns.resize(first_key);
  if (context.correlation != nullptr)
    ordering.partition.assign(relation.columns.end() - std::ssize(context.correlation->outer_terms),
                              relation.columns.end());

  if (!query.CutsRows()) {
    if (ordering.keys.empty() || context.use == Use::kPart) return;
    if (ordering.Follows(relation, Attribute::Time::kEvent) || ordering.Follows(relation, Attribute::Time::kProcessing))
      return PlanSortByTime(writer_, relation, ordering, query.offset);
  }
  if (!query.limit && !relation.stream.bounded)
    throw TextError(query.order.empty() ? query.offset : query.order[0].value.offset,
                    "rows that never end cannot all be sorted; order by a time attribute, ascending, or add LIMIT");
  const bool at_end = !query.limit || (context.use == Use::kShown && relation.stream.bounded && !ordering.keys.empty());
  const Bound place = PlanTopRows(writer_, relation, ordering, query.limit ? *query.limit + query.skipped : kNoLimit,
                                  at_end, query.offset);
  if (query.skipped == 0) return;
  relation.conditions.push_back(
      BindFunction(">", {place, Bound::OfNumber(static_cast<std::int64_t>(query.skipped))}, query.offset));
  relation.conditions.back().expression.set_text(fmt::format("past the first {}", query.skipped));
}

}  // namespace weir::sql

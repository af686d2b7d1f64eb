// How a QueryPlanner plans FROM, and applies each part of WHERE as early as it can.

#include <algorithm>

#include "operators/join/join.h"
#include "planner/sql/matching.h"
#include "planner/sql/query_planner.h"
#include "planner/sql/windowing.h"
#include "runtime/base/text.h"

namespace weir::sql {
namespace {

using Kind = FromItem::Kind;

void NameColumns(Relation& relation, std::size_t first, const FromItem& item) {
  const std::string& table = !item.alias.empty()          ? item.alias.text
                             : item.kind == Kind::kWindow ? item.input->name.text
                                                          : item.name.text;
  for (std::size_t i = first; i < relation.columns.size(); ++i)
    relation.columns[i].table = relation.columns[i].hidden ? "" : table;
  Rename(relation, first, item.column_names);
}

std::size_t ColumnNamed(const Binder& binder, const Word& name) {
  const Syntax syntax{.kind = Syntax::Kind::kName, .text = name.text, .offset = name.offset};
  binder.Value(syntax);
  return *binder.Find(syntax);
}

// The columns of USING come first and once, from whichever side has them.
void MergeUsing(Relation& joined, const JoinRequest& request, std::size_t left_width) {
  std::vector<Attribute> merged;
  for (const auto& [left, right] : request.equal) {
    Attribute& first = joined.columns[left];
    Attribute& second = joined.columns[left_width + right];
    Attribute& column = merged.emplace_back(request.type == proto::Join::RIGHT ? second : first);
    if (request.type == proto::Join::FULL)
      column.value = BindFunction("coalesce", {first.value, second.value}, request.offset);
    column.table.clear();
    first.hidden = second.hidden = true;
  }
  joined.columns.insert(joined.columns.begin(), merged.begin(), merged.end());
}

}  // namespace

QueryPlanner::Conditions QueryPlanner::TakeBindable(const Relation& relation, Conditions& conditions) const {
  Conditions taken;
  std::erase_if(conditions, [&](const Syntax* condition) {
    const std::optional<Bound> value = writer_.BinderOf(relation).TryValue(*condition);
    if (value && !value->reads_clock) taken.push_back(condition);
    return value && !value->reads_clock;
  });
  return taken;
}

std::optional<std::pair<const Syntax*, std::uint64_t>> QueryPlanner::LimitIn(const Syntax& condition) const {
  struct Form {
    const char* test;
    std::size_t limited;
    std::size_t bound;
    int less;
  };
  for (const Form& form : std::initializer_list<Form>{{"<=", 0, 1, 0},
                                                      {"<", 0, 1, 1},
                                                      {"=", 0, 1, 0},
                                                      {"=", 1, 0, 0},
                                                      {">=", 1, 0, 0},
                                                      {">", 1, 0, 1},
                                                      {"between", 0, 2, 0}}) {
    if (!condition.IsCall(form.test)) continue;
    const std::optional<Bound> number = writer_.BinderOf({}).TryValue(condition.arguments[form.bound]);
    if (!number || number->type != TypeKind::kInt || !number->constant || number->constant->IsNull(0)) continue;
    const std::int64_t limit = std::int64_t{number->constant->Get<std::int32_t>(0)} - form.less;
    return std::pair(&condition.arguments[form.limited], static_cast<std::uint64_t>(std::max<std::int64_t>(limit, 1)));
  }
  return std::nullopt;
}

Limits QueryPlanner::LimitsFor(const FromItem& item, const Conditions& conditions) const {
  Limits limits;
  for (const Syntax* condition : item.column_names.empty() ? conditions : Conditions()) {
    const auto found = LimitIn(*condition);
    if (!found) continue;
    const auto& [column, limit] = *found;
    const bool qualified =
        column->IsCall(".") && column->arguments[0].text == (item.alias.empty() ? item.name.text : item.alias.text);
    if (!qualified && column->kind != Syntax::Kind::kName) continue;
    const auto entry = limits.try_emplace(qualified ? column->arguments[1].text : column->text, limit).first;
    entry->second = std::min(entry->second, limit);
  }
  return limits;
}

Relation QueryPlanner::PlanFrom(const Select& select, Conditions& conditions, const Context& context) {
  const std::vector<FromItem>& items = select.from;
  const bool starts_with_nothing = items.empty() || items[0].kind == Kind::kUnnest;
  Relation relation = starts_with_nothing ? PlanValues({{}}, select.items[0].value.offset) : Relation();
  const Conditions all = conditions;
  for (auto item = items.begin(); item != items.end(); ++item) {
    // A later join that keeps its unmatched right rows would bring back, with NULLs, what a condition has removed.
    const bool may_filter =
        std::none_of(item + 1, items.end(), [](const FromItem& later) { return KeepsUnmatched(later.join, 1); });
    Context own{.named = context.named, .limits = item->column_names.empty() ? context.limits : Limits()};
    own.limits.merge(LimitsFor(*item, all));
    if (!KeepsUnmatched(item->join, 1)) own.limits.merge(LimitsFor(*item, Conjuncts(item->on)));
    if (item == items.begin() && !starts_with_nothing) {
      if (item->as_of)
        throw TextError(item->as_of->offset, "FOR SYSTEM_TIME AS OF belongs on the right side of a join");
      relation = PlanItem(*item, own);
    } else {
      relation = JoinItem(std::move(relation), *item,
                          may_filter && item->join == proto::Join::INNER ? &conditions : nullptr, own);
    }
    if (may_filter) Filter(relation, TakeBindable(relation, conditions), context);
  }
  // A name that was taken for an early table's column may be a later one's too, which Find refuses.
  for (const Syntax* condition : all)
    Walk(*condition, [&](const Syntax& part) { return !writer_.BinderOf(relation).Find(part); });
  return relation;
}

Relation QueryPlanner::PlanItem(const FromItem& item, const Context& context) {
  const Context inner{.named = context.named,
                      .limits = item.match || item.kind == Kind::kWindow ? Limits() : context.limits};
  std::optional<Relation> relation;
  for (const NamedQueries* named = context.named; item.kind == Kind::kTable && named != nullptr && !relation;
       named = named->outer) {
    const auto found =
        std::ranges::find(named->here, item.name.text, [](const NamedQuery& query) { return query.name.text; });
    if (found == named->here.end()) continue;
    const NamedQueries earlier{{named->here.begin(), found}, named->outer};
    relation = PlanNamed(*found, {.named = &earlier, .limits = inner.limits});
  }
  if (item.kind == Kind::kSubquery) relation = PlanQuery(item.query, inner);
  if (item.kind == Kind::kUnnest) throw TextError(item.name.offset, "UNNEST is not supported here");
  if (item.kind == Kind::kWindow) {
    relation = PlanItem(*item.input, inner);
    AddWindow(writer_, *relation, {item.name, item.time_column, item.arguments, item.partition});
  }
  if (!relation) relation = catalog_(item, inner.limits);
  if (item.match) relation = PlanMatch(writer_, std::move(*relation), *item.match);
  NameColumns(*relation, 0, item);
  return std::move(*relation);
}

// For a join that has been made without its ON.
void QueryPlanner::FilterByOn(Relation& joined, const FromItem& item, std::string_view right_side,
                              const Context& context) {
  const Conditions on = Conjuncts(item.on);
  for (const Syntax* condition : item.join == proto::Join::LEFT ? on : Conditions()) {
    const Bound passes = writer_.BinderOf(joined).Condition(*condition);
    if (!passes.constant || !passes.constant->IsTrue(0))
      throw TextError(condition->offset, fmt::format("a left join with {} takes only ON TRUE", right_side));
  }
  Filter(joined, on, context);
}

// With `conditions`, it takes those of WHERE that can be the join's own.
Relation QueryPlanner::JoinItem(Relation left, const FromItem& item, Conditions* conditions, const Context& context) {
  JoinRequest request{.type = item.join,
                      .offset = item.name.offset,
                      .conditions = Conjuncts(item.on),
                      .as_of = item.as_of ? &*item.as_of : nullptr};
  if (item.kind == Kind::kUnnest) {
    if (item.natural || !item.using_columns.empty() || item.as_of)
      throw TextError(item.name.offset, "a join with UNNEST takes only ON");
    const std::size_t first = left.columns.size();
    PlanUnnest(writer_, left, item);
    NameColumns(left, first, item);
    FilterByOn(left, item, "UNNEST", context);
    return left;
  }
  Relation right;
  std::vector<Bound> row_of_nothing;
  if (item.lateral && item.kind == Kind::kSubquery) {
    if (KeepsUnmatched(item.join, 1)) throw TextError(item.name.offset, "LATERAL takes an inner or a left join");
    Subquery planned = PlanCorrelated(item.query, left, request, context);
    right = std::move(planned.rows);
    row_of_nothing = std::move(planned.row_of_nothing);
    NameColumns(right, 0, item);
  } else {
    right = PlanItem(item, context);
  }
  std::vector<Word> shared = item.using_columns;
  for (const Attribute& column : item.natural ? left.columns : std::vector<Attribute>()) {
    if (!column.hidden && std::ranges::any_of(right.columns, [&](const Attribute& other) {
          return !other.hidden && other.name == column.name;
        }))
      shared.push_back({column.name, item.name.offset});
  }
  if (!shared.empty() && item.lateral) throw TextError(item.name.offset, "LATERAL takes ON, not USING");
  const bool is_all_null = std::ranges::all_of(row_of_nothing, &IsNullConstant);
  if (item.join == proto::Join::LEFT ? !is_all_null : !row_of_nothing.empty()) {
    request.conditions.clear();
    Relation joined = JoinEachRow(std::move(left), {std::move(right), std::move(row_of_nothing)}, request);
    FilterByOn(joined, item, "a subquery that always gives a row", context);
    return joined;
  }
  for (const Word& name : shared)
    request.equal.emplace_back(ColumnNamed(writer_.BinderOf(left), name), ColumnNamed(writer_.BinderOf(right), name));
  if (conditions != nullptr && shared.empty())
    std::ranges::copy(TakeBindable(SideBySide(left, right), *conditions), std::back_inserter(request.conditions));
  const std::size_t left_width = left.columns.size();
  Relation joined = PlanJoin(writer_, std::move(left), std::move(right), request);
  if (!shared.empty()) MergeUsing(joined, request, left_width);
  return joined;
}

}  // namespace weir::sql

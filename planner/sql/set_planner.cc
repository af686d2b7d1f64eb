// How a QueryPlanner plans VALUES, UNION, INTERSECT and EXCEPT.

#include <algorithm>

#include "operators/registry.h"
#include "planner/sql/grouping.h"
#include "planner/sql/query_planner.h"
#include "runtime/base/text.h"
#include "runtime/config/setting_edits.h"

namespace weir::sql {
namespace {

constexpr std::size_t kMaxValuesRows = 1000;

Type CommonOf(const Type& a, const Type& b, std::size_t column, std::size_t offset) {
  const std::optional<Type> common = CommonType(a, b);
  if (!common)
    throw TextError(offset, fmt::format("column {} is {} in one part and {} in another; convert one with CAST",
                                        column + 1, a.ToString(), b.ToString()));
  return *common;
}

void MakeAlike(std::vector<Relation>& parts, std::size_t offset) {
  const std::size_t width = parts[0].columns.size();
  for (const Relation& part : parts) {
    if (part.columns.size() != width)
      throw TextError(offset, fmt::format("one part has {}, and another {}",
                                          Plural(static_cast<std::int64_t>(width), "column"), part.columns.size()));
  }
  for (std::size_t i = 0; i < width; ++i) {
    Type common;
    for (const Relation& part : parts) common = CommonOf(common, part.columns[i].value.type, i, offset);
    for (Relation& part : parts) {
      if (part.columns[i].value.type != common) part.columns[i].ForgetEventTime();
      part.columns[i].value = Convert(part.columns[i].value, common, offset);
    }
  }
}

}  // namespace

Relation UnionOf(GraphWriter& writer, std::vector<Relation> parts, std::size_t offset) {
  if (parts.size() == 1) return std::move(parts[0]);
  Relation all;
  for (Relation& part : parts) {
    for (std::size_t i = 0; i < part.columns.size(); ++i) part.columns[i].name = parts[0].columns[i].name;
    writer.Materialize(part, offset, {.label = "select"});
    if (all.ports.empty()) {
      all = {part.ports, part.stream, part.columns};
      continue;
    }
    all.ports.push_back(part.ports[0]);
    AddToUnion(all.stream, part.stream);
    for (std::size_t i = 0; i < part.columns.size(); ++i) {
      Attribute& column = all.columns[i];
      const Attribute& other = part.columns[i];
      if (column.time != other.time || (column.time == Attribute::Time::kEvent && !(column.carried && other.carried)))
        column = {.name = column.name, .value = column.value};
      if (column.window_offset != other.window_offset) column.window_offset.reset();
      column.in_primary_key = false;
    }
  }
  if (!all.stream.timed) all.ForgetEventTime();
  if (all.stream.revises) all.stream.ReviseWithoutKey();
  return all;
}

// A generator counts the rows, and each column is an array that is looked up by that count.
Relation QueryPlanner::PlanValues(const std::vector<std::vector<Syntax>>& rows, std::size_t offset) {
  if (rows.size() > kMaxValuesRows)
    throw TextError(offset, fmt::format("VALUES has at most {} rows; put more in a file", WithCommas(kMaxValuesRows)));
  Setting source{.shape = Setting::Shape::kMap};
  Put(source, "rows", TextSetting(std::to_string(rows.size())));
  Put(source, "start", TextSetting("1970-01-01"));
  Put(Entry(source, "schema"), "row$", TextSetting("int"));
  Put(Entry(Entry(source, "fields"), "row$"), "sequence", TextSetting("1"));
  NodeDraft draft = DatagenSourceKind().plan({source, {}, writer_.options()});
  draft.kind = DatagenSourceKind().name;
  draft.summary = Plural(std::ssize(rows), "row") + " of constants";
  Relation relation{.stream = draft.outputs[0].stream};
  relation.ports = {{writer_.Add("values", std::move(draft), {}, NodeKind::Role::kSource), 0}};

  const Bound row_number = Bound::OfColumn(0, TypeKind::kInt);
  std::vector<std::vector<Bound>> columns(rows[0].size());
  for (const std::vector<Syntax>& row : rows) {
    if (row.size() != columns.size())
      throw TextError(row[0].offset, fmt::format("this row has {}, and the first has {}",
                                                 Plural(std::ssize(row), "value"), columns.size()));
    for (std::size_t i = 0; i < row.size(); ++i) columns[i].push_back(writer_.BinderOf({}).Value(row[i]));
  }
  for (std::vector<Bound>& values : columns) {
    const Bound value =
        values.size() == 1 ? values[0]
                           : BindFunction("[]", {BindFunction("array", std::move(values), offset), row_number}, offset);
    relation.columns.push_back({.name = fmt::format("EXPR${}", relation.columns.size()), .value = value});
  }
  relation.columns.push_back({.value = row_number, .hidden = true});
  if (rows.size() > 1) writer_.Materialize(relation, offset);
  relation.columns.pop_back();
  return relation;
}

Relation QueryPlanner::PlanSetOperations(const Query& query, const Context& context) {
  const bool only_brackets = query.terms.size() == 1 && !query.CutsRows() && query.order.empty();
  std::vector<Relation> parts;
  parts.reserve(query.terms.size());
  for (const Query::Term& term : query.terms)
    parts.push_back(PlanQuery(
        term.query, only_brackets ? Context{context.named, context.use, context.limits} : Context{context.named}));
  MakeAlike(parts, query.offset);
  std::vector<Relation> united{std::move(parts[0])};
  for (std::size_t i = 1; i < parts.size(); ++i) {
    const Query::Term& term = query.terms[i];
    const std::size_t offset = term.operation.offset;
    if (term.operation.text == "union") united.push_back(std::move(parts[i]));
    if (term.all && term.operation.text != "union")
      throw TextError(offset, "INTERSECT ALL and EXCEPT ALL are not supported");
    if (term.all) continue;
    Relation distinct = PlanDistinct(writer_, UnionOf(writer_, std::exchange(united, {}), offset), offset);
    if (term.operation.text != "union") {
      JoinRequest join{.type = term.operation.text == "except" ? proto::Join::ANTI : proto::Join::SEMI,
                       .offset = offset,
                       .nulls_match = true};
      for (std::size_t column = 0; column < distinct.columns.size(); ++column) join.equal.emplace_back(column, column);
      distinct = PlanJoin(writer_, std::move(distinct), PlanDistinct(writer_, std::move(parts[i]), offset), join);
    }
    united.push_back(std::move(distinct));
  }
  return UnionOf(writer_, std::move(united), query.offset);
}

}  // namespace weir::sql

#include "planner/sql/relation.h"

#include <algorithm>

#include "runtime/base/text.h"

namespace weir::sql {

void Attribute::ForgetEventTime() {
  if (time == Time::kEvent) time = Time::kNone;
  carried = false;
  window_offset.reset();
}

void Relation::ForgetEventTime() {
  for (Attribute& column : columns) column.ForgetEventTime();
}

std::optional<std::size_t> Binder::Find(const Syntax& syntax) const {
  const std::vector<Attribute>& columns = relation_.columns;
  if (const auto made = std::ranges::find(columns, &syntax, &Attribute::origin); made != columns.end())
    return made - columns.begin();
  const bool qualified = syntax.IsCall(".") && syntax.arguments[0].kind == Syntax::Kind::kName;
  if (!qualified && syntax.kind != Syntax::Kind::kName) return std::nullopt;
  const std::string& name = qualified ? syntax.arguments[1].text : syntax.text;
  for (const bool outer : {false, true}) {
    std::optional<std::size_t> found;
    for (std::size_t i = 0; i < columns.size(); ++i) {
      if (columns[i].outer != outer || columns[i].name != name ||
          (qualified ? columns[i].table != syntax.arguments[0].text : columns[i].hidden))
        continue;
      if (found) {
        throw TextError(syntax.offset,
                        columns[i].table.empty() || columns[i].table == columns[*found].table
                            ? fmt::format("there are two columns {}; give one another name with AS", Quote(name))
                            : fmt::format("there are two columns {0}; write {1}.{0} or {2}.{0}", name,
                                          columns[*found].table, columns[i].table));
      }
      found = i;
    }
    if (found) return found;
  }
  return std::nullopt;
}

void Binder::FailUnknown(const Syntax& name, const std::string& table) const {
  Words choices;
  for (const Attribute& column : relation_.columns) {
    if (table.empty() ? !column.hidden : column.table == table) choices.push_back(column.name);
  }
  throw TextError(name.offset,
                  fmt::format("unknown column {}{}{}", Quote(name.text), table.empty() ? "" : " in " + table,
                              choices.empty() ? "" : Suggest(name.text, choices)));
}

std::optional<Bound> Binder::BindPart(const Syntax& syntax, const BindHook& hook) const {
  if (std::optional<Bound> own = hook ? hook(syntax) : std::nullopt) return own;
  if (const std::optional<std::size_t> index = Find(syntax)) return relation_.columns[*index].value;
  if (syntax.kind == Syntax::Kind::kName) FailUnknown(syntax, "");
  if (syntax.IsCall(".") && syntax.arguments[0].kind == Syntax::Kind::kName && !Find(syntax.arguments[0])) {
    const std::string& table = syntax.arguments[0].text;
    if (std::ranges::find(relation_.columns, table, &Attribute::table) != relation_.columns.end())
      FailUnknown(syntax.arguments[1], table);
    throw TextError(syntax.arguments[0].offset, fmt::format("no table or column here is named {}", Quote(table)));
  }
  if (IsOver(syntax))
    throw TextError(syntax.offset, "OVER stands only in SELECT; put that query in brackets, and use its column");
  if (syntax.IsCall("subquery")) throw TextError(syntax.offset, "a subquery is not supported here; join it in FROM");
  if (IsSubquery(syntax))
    throw TextError(syntax.offset, "IN and EXISTS take a query only in WHERE and HAVING, joined to the rest by AND");
  if (syntax.IsCall("proctime") || syntax.IsCall("current_row_timestamp"))
    return Bind({.kind = Syntax::Kind::kCall, .text = "now", .offset = syntax.offset, .target = syntax.target}, {});
  if (!syntax.IsCall("cast") || syntax.target != TypeKind::kString) return std::nullopt;
  Bound value = Value(syntax.arguments[0], hook);
  if (value.type == TypeKind::kBoolean)
    return BindFunction("upper", {Convert(value, syntax.target, syntax.offset)}, syntax.offset);
  if (value.type.kind() != TypeKind::kTimestamp) return Convert(std::move(value), syntax.target, syntax.offset);
  return BindFunction("date_format", {std::move(value), Bound::OfText("yyyy-MM-dd HH:mm:ss.SSS")}, syntax.offset);
}

Bound Binder::Value(const Syntax& syntax, const BindHook& hook) const {
  Bound value = Bind(syntax, {}, [&](const Syntax& part) { return BindPart(part, hook); });
  if (syntax.end > syntax.begin && (value.expression.text().empty() || !Find(syntax)))
    value.expression.set_text(script_.TextOf(syntax));
  return value;
}

std::optional<Bound> Binder::TryValue(const Syntax& syntax) const {
  try {
    return Value(syntax);
  } catch (const TextError&) {
    return std::nullopt;
  }
}

Attribute Binder::Column(const Syntax& syntax) const {
  const std::optional<std::size_t> index = Find(syntax);
  Attribute column =
      index ? relation_.columns[*index] : Attribute{.name = syntax.IsCall(".") ? syntax.arguments[1].text : ""};
  column.value = Value(syntax);
  if (syntax.IsCall("proctime")) column.time = Attribute::Time::kProcessing;
  column.hidden = column.outer = false;
  column.origin = nullptr;
  return column;
}

Micros Binder::Span(const Syntax& syntax) const {
  const Bound span = Value(syntax);
  if (span.type != TypeKind::kInterval || !span.constant || span.constant->IsNull(0))
    throw TextError(syntax.offset, "expected a span of time, such as INTERVAL '5' MINUTE");
  return span.constant->Get<Micros>(0);
}

std::int32_t Binder::RowCount(const Syntax& syntax, std::int32_t most) const {
  const Bound given = Value(syntax);
  const bool is_number = given.type == TypeKind::kInt && given.constant && !given.constant->IsNull(0);
  const std::int32_t count = is_number ? given.constant->Get<std::int32_t>(0) : -1;
  if (count < 0 || count > most)
    throw TextError(syntax.offset, fmt::format("expected a number of rows from 0 to {}", WithCommas(most)));
  return count;
}

std::vector<const Syntax*> Conjuncts(const std::optional<Syntax>& condition) {
  std::vector<const Syntax*> parts;
  if (!condition) return parts;
  Walk(*condition, [&](const Syntax& part) {
    if (!part.IsCall("and")) parts.push_back(&part);
    return part.IsCall("and");
  });
  return parts;
}

Bound AllOf(std::vector<Bound> conditions) {
  if (conditions.size() == 1) return conditions[0];
  Words texts;
  for (const Bound& condition : conditions) texts.push_back("(" + condition.expression.text() + ")");
  Bound all = BindFunction("and", std::move(conditions), 0);
  all.expression.set_text(Join(texts, " AND "));
  return all;
}

void Walk(const Syntax& syntax, const std::function<bool(const Syntax&)>& visit) {
  if (!visit(syntax)) return;
  for (const Syntax& argument : syntax.arguments) Walk(argument, visit);
  for (const Syntax& filter : syntax.filter) Walk(filter, visit);
}

bool IsSubquery(const Syntax& syntax) {
  return syntax.attachment && (syntax.IsCall("subquery") || syntax.IsCall("exists") || syntax.IsCall("in subquery"));
}

std::optional<std::pair<std::uint32_t, std::uint32_t>> ColumnSpan(const Bound& value) {
  Selection columns;
  value.CollectColumns(columns);
  if (columns.empty()) return std::nullopt;
  return std::pair(std::ranges::min(columns), std::ranges::max(columns));
}

}  // namespace weir::sql

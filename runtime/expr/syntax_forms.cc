#include "runtime/expr/syntax_forms.h"

#include <algorithm>

namespace weir::syntax {
namespace {

Syntax JsonValue(Syntax call) {
  const std::size_t offset = call.offset;
  std::vector<Syntax> fallback;
  if (call.arguments.size() == 3) {
    fallback.push_back(std::move(call.arguments.back()));
    call.arguments.pop_back();
  }
  const Type wanted = call.target == TypeKind::kNull ? TypeKind::kString : call.target;
  Syntax value = Cast(std::move(call), wanted, offset);
  value.text = "try_cast";
  return fallback.empty() ? value
                          : Call("coalesce", offset, std::move(value), Cast(std::move(fallback[0]), wanted, offset));
}

// The call keeps its DISTINCT, FILTER and OVER, with its arguments as one row.
Syntax OfRow(Syntax call) {
  Syntax row = Call("row", call.offset);
  for (Syntax& argument : std::exchange(call.arguments, {})) AddArgument(row, std::move(argument));
  AddArgument(call, std::move(row));
  return call;
}

Syntax JsonAggregate(Syntax call) {
  const std::size_t offset = call.offset;
  const bool is_object = std::exchange(call.text, "array_agg") == "json_objectagg";
  Syntax values = is_object ? Call("map_from_entries", offset, OfRow(std::move(call)))
                            : Call("array_remove", offset, std::move(call), Syntax());
  return Call("coalesce", offset, Call("json_string", offset, std::move(values)),
              Text(is_object ? "{}" : "[]", offset));
}

bool HoldsFilter(const Syntax& syntax) {
  return !syntax.filter.empty() || std::ranges::any_of(syntax.arguments, HoldsFilter);
}

// Rows with a NULL in any of the values are not counted.
Syntax CountOfSeveral(Syntax call) {
  // The values are repeated in its filter, so one inside another would double at each level.
  if (std::ranges::any_of(call.arguments, HoldsFilter))
    throw TextError(call.offset, "an aggregate cannot be inside another");
  Syntax present = Call("and", call.offset);
  for (const Syntax& argument : call.arguments)
    AddArgument(present, Call("not", call.offset, Call("is null", call.offset, argument)));
  for (Syntax& filter : std::exchange(call.filter, {})) AddArgument(present, std::move(filter));
  call.filter.push_back(std::move(present));
  return OfRow(std::move(call));
}

}  // namespace

void AddArgument(Syntax& call, Syntax argument) {
  call.depth = std::max(call.depth, argument.depth + 1);
  if (call.depth > kMaxExpressionDepth) FailTooDeep(call.offset);
  call.arguments.push_back(std::move(argument));
}

Syntax Text(std::string text, std::size_t offset) {
  return {.kind = Syntax::Kind::kString, .text = std::move(text), .offset = offset};
}

Syntax Cast(Syntax value, Type target, std::size_t offset) {
  Syntax cast = Call("cast", offset, std::move(value));
  cast.target = std::move(target);
  return cast;
}

Syntax InLocalZone(Syntax call, const Tokens& tokens) {
  call.target = Type::Instant(tokens.local_zone());
  return call;
}

Syntax TimeOfDay(Syntax value) {
  const std::size_t offset = value.offset;
  return Call("time of day", offset, std::move(value));
}

Syntax InPlainTerms(Syntax call, const Tokens& tokens) {
  const std::size_t offset = call.offset;
  if (call.IsCall("json_value")) return JsonValue(std::move(call));
  if (call.IsCall("json_objectagg") || call.IsCall("json_arrayagg")) return JsonAggregate(std::move(call));
  if (call.IsCall("count") && call.arguments.size() > 1) return CountOfSeveral(std::move(call));
  if (call.IsCall("now") || call.IsCall("proctime") || call.IsCall("current_row_timestamp") ||
      call.IsCall("to_timestamp_ltz"))
    return InLocalZone(std::move(call), tokens);
  if (tokens.local_zone().empty() || call.arguments.empty() || call.arguments.size() > 2) return call;
  if (call.IsCall("unix_timestamp")) {
    call.text = "to_timestamp";
    return Call("extract", offset, Text("epoch", offset),
                Cast(std::move(call), Type::Instant(tokens.local_zone()), offset));
  }
  if (!call.IsCall("from_unixtime")) return call;
  const Syntax in_seconds{.kind = Syntax::Kind::kNumber, .text = "0", .offset = offset};
  return Call("date_format", offset,
              InLocalZone(Call("to_timestamp_ltz", offset, std::move(call.arguments[0]), in_seconds), tokens),
              call.arguments.size() > 1 ? std::move(call.arguments[1]) : Text("yyyy-MM-dd HH:mm:ss", offset));
}

}  // namespace weir::syntax

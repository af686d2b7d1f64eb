#include "runtime/expr/binder.h"

#include <algorithm>

#include "runtime/base/text.h"
#include "runtime/data/value_codec.h"
#include "runtime/data/value_parser.h"
#include "runtime/expr/aggregate_names.h"
#include "runtime/expr/function.h"
#include "runtime/expr/type_parser.h"
#include "runtime/expr/user_call.h"

namespace weir {
namespace {

// CASE x WHEN ... repeats x, so nesting could double the size at each level.
constexpr int kMaxSteps = 100'000;

Bound Literal(Column value) {
  Bound bound{.type = value.type()};
  Buffer encoded;
  EncodeValue(value, 0, encoded);
  proto::Expression::Step* step = bound.expression.add_steps();
  step->set_literal(std::string(encoded.view()));
  step->set_type(bound.type.ToString());
  bound.constant = Share(std::move(value));
  return bound;
}

// The narrowest type that holds the number exactly. One with an exponent is a double.
Bound NumberLiteral(const Syntax& number) {
  const std::string& text = number.text;
  const std::size_t point = std::min(text.find('.'), text.size());
  const int scale = static_cast<int>(text.size() - std::min(point + 1, text.size()));
  const int digits = static_cast<int>(point - std::min(text.find_first_not_of("-0"), point)) + scale;
  std::vector<Type> candidates;
  if (text.find_first_of("eE") != std::string::npos) {
    candidates = {TypeKind::kDouble};
  } else {
    if (point == text.size()) candidates = {TypeKind::kInt, TypeKind::kBigInt};
    if (digits <= kMaxDecimalDigits) candidates.push_back(Type::Decimal(std::max(digits, 1), scale));
  }
  for (const Type& type : candidates) {
    Column value(type);
    if (ValueParser(type).Append(text, value)) return Literal(std::move(value));
  }
  throw TextError(number.offset, fmt::format("the number {} overflows every type", Quote(text)));
}

int Depth(const Type& type) {
  int depth = 0;
  for (const Field& child : type.children()) depth = std::max(depth, Depth(child.type) + 1);
  return depth;
}

[[noreturn]] void FailMisplacedAggregate(const std::string& name, std::size_t offset) {
  throw TextError(offset, fmt::format("{} is an aggregate; it belongs under a window's \"aggregate\" or in a query's "
                                      "SELECT or HAVING, and not inside another",
                                      name));
}

const Resolver& FindFunction(const std::string& name, std::size_t offset) {
  if (const Resolver* found = Functions().Find(name)) return *found;
  Words names;
  for (const FunctionTable::Entry& function : Functions().documented()) names.push_back(function.name);
  const std::string suggestion = Suggest(name, names);
  const Words aggregates = AggregateNames();
  if (std::ranges::find(aggregates, name) != aggregates.end()) FailMisplacedAggregate(name, offset);
  throw TextError(offset, fmt::format("unknown function {}{}", Quote(name),
                                      suggestion.ends_with('?') ? suggestion : "; docs/functions.md lists them all"));
}

Overload Resolve(const std::string& name, const std::vector<Bound>& arguments, const Type& target, std::size_t offset) {
  const Resolver& resolver = FindFunction(name, offset);
  Signature signature{.target = target};
  for (const Bound& argument : arguments) {
    signature.types.push_back(argument.type);
    signature.constants.push_back(argument.constant);
  }
  try {
    return resolver(signature);
  } catch (const Error& error) {
    throw TextError(offset, fmt::format("{} {}", Quote(name == "negate" ? "-" : name), error.what()));
  }
}

// A constant that fails is left for the rows that need it, as in IF(x, 1, 1 / 0). A miswritten literal is refused.
std::optional<Bound> Fold(const Overload& overload, const std::vector<Bound>& arguments, bool must_succeed,
                          std::size_t offset) {
  std::vector<ColumnPtr> constants;
  for (const Bound& argument : arguments) {
    if (!argument.constant) return std::nullopt;
    constants.push_back(argument.constant);
  }
  RowErrors errors;
  Column value = overload.kernel({constants, 1, overload.result, 0, errors});
  if (errors.empty()) return Literal(std::move(value));
  if (must_succeed) throw TextError(offset, errors[0].reason);
  return std::nullopt;
}

Bound CallOf(const std::string& name, const std::vector<Bound>& arguments, const Overload& overload,
             std::size_t offset) {
  Bound call{.type = overload.result, .reads_clock = overload.reads_clock};
  for (const Bound& argument : arguments) {
    call.expression.mutable_steps()->MergeFrom(argument.expression.steps());
    call.reads_clock = call.reads_clock || argument.reads_clock;
    if (call.expression.steps_size() > kMaxSteps)
      throw TextError(offset, fmt::format("the expression has more than the limit of {} parts", WithCommas(kMaxSteps)));
  }
  proto::Expression::Step* step = call.expression.add_steps();
  step->set_function(name);
  step->set_arguments(arguments.size());
  step->set_type(call.type.ToString());
  return call;
}

Bound BindCall(const std::string& name, std::vector<Bound> arguments, const Type& target, std::size_t offset) {
  const Overload overload = Resolve(name, arguments, target, offset);
  if (Depth(overload.result) > kMaxTypeDepth)
    throw TextError(offset, fmt::format("types nest deeper than the limit of {} levels", kMaxTypeDepth));
  for (std::size_t i = 0; i < arguments.size(); ++i)
    arguments[i] = Convert(std::move(arguments[i]), overload.parameters[i], offset);
  if (!overload.reads_clock) {
    if (std::optional<Bound> folded = Fold(overload, arguments, name == "cast", offset)) return std::move(*folded);
  }
  return CallOf(name, arguments, overload, offset);
}

// It is never folded, as planning runs no function.
Bound BindUserCall(const Syntax& syntax, const NamedFunction& named, std::vector<Bound> arguments) {
  if (named.aggregates) FailMisplacedAggregate(syntax.text, syntax.offset);
  Bound call =
      CallOf(syntax.text, FitArguments(syntax, named, std::move(arguments)), {.result = named.result}, syntax.offset);
  *call.expression.mutable_steps()->rbegin()->mutable_user() = named.function;
  return call;
}

// CASE x WHEN a THEN ... is CASE WHEN x = a THEN ...
Bound BindCaseOf(std::vector<Bound> arguments, std::size_t offset) {
  const Bound subject = std::move(arguments.front());
  arguments.erase(arguments.begin());
  for (std::size_t i = 0; i + 1 < arguments.size(); i += 2)
    arguments[i] = BindCall("=", {subject, arguments[i]}, {}, offset);
  return BindCall("case", std::move(arguments), {}, offset);
}

Bound BindName(const Syntax& name, const Schema& schema) {
  if (const std::optional<std::size_t> index = FindField(schema, name.text))
    return Bound::OfColumn(*index, schema[*index].type);
  const auto dotted =
      std::ranges::find_if(schema, [&](const Field& field) { return field.name.starts_with(name.text + "."); });
  throw TextError(name.offset,
                  fmt::format("unknown column {}{}", Quote(name.text),
                              dotted == schema.end()
                                  ? Suggest(name.text, FieldNames(schema))
                                  : fmt::format("; put a name with dots in backticks, as in `{}`", dotted->name)));
}

}  // namespace

Bound Bound::OfColumn(std::size_t index, const Type& type) {
  Bound bound{.type = type};
  proto::Expression::Step* step = bound.expression.add_steps();
  step->set_column(index);
  step->set_type(type.ToString());
  return bound;
}

Bound Bound::OfText(std::string_view text) {
  return Bind({.kind = Syntax::Kind::kString, .text = std::string(text)}, {});
}
Bound Bound::OfNumber(std::int64_t number) { return NumberLiteral({.text = std::to_string(number)}); }
Bound Bound::OfNull(const Type& type) { return Convert(Bind({}, {}), type, 0); }

bool Bound::SameAs(const Bound& other) const {
  return std::equal(expression.steps().begin(), expression.steps().end(), other.expression.steps().begin(),
                    other.expression.steps().end(),
                    [](const auto& a, const auto& b) { return a.SerializeAsString() == b.SerializeAsString(); });
}

Bound Bound::Renumbered(const std::function<std::uint32_t(std::uint32_t)>& renumber) const {
  Bound moved = *this;
  for (proto::Expression::Step& step : *moved.expression.mutable_steps()) {
    if (step.has_column()) step.set_column(renumber(step.column()));
  }
  return moved;
}

std::optional<std::uint32_t> Bound::AsColumn() const {
  if (expression.steps_size() != 1 || !expression.steps(0).has_column()) return std::nullopt;
  return expression.steps(0).column();
}

void Bound::CollectColumns(Selection& columns) const {
  for (const proto::Expression::Step& step : expression.steps()) {
    if (step.has_column()) columns.push_back(step.column());
  }
}

Bound Bind(const Syntax& syntax, const Schema& schema, const BindHook& hook) {
  if (hook) {
    if (std::optional<Bound> bound = hook(syntax)) return std::move(*bound);
  }
  if (syntax.kind == Syntax::Kind::kName) return BindName(syntax, schema);
  if (syntax.kind == Syntax::Kind::kNumber) return NumberLiteral(syntax);
  if (syntax.kind == Syntax::Kind::kStar) throw TextError(syntax.offset, "* stands only in count(*)");
  if (syntax.kind != Syntax::Kind::kCall) {
    const bool null = syntax.kind == Syntax::Kind::kNull;
    Column value(null ? TypeKind::kNull : TypeKind::kString);
    null ? value.AppendNull() : value.Append(syntax.text);
    return Literal(std::move(value));
  }
  // A user's function hides a built-in one, so that a new one of those breaks no job.
  const NamedFunction* named = Libraries::FunctionNamed(syntax.text);
  if (syntax.text != "case of" && named == nullptr) FindFunction(syntax.text, syntax.offset);
  if (syntax.distinct || !syntax.filter.empty())
    throw TextError(syntax.offset, "DISTINCT and FILTER are for aggregates");
  std::vector<Bound> arguments;
  arguments.reserve(syntax.arguments.size());
  for (const Syntax& argument : syntax.arguments) arguments.push_back(Bind(argument, schema, hook));
  if (syntax.text == "case of") return BindCaseOf(std::move(arguments), syntax.offset);
  if (named != nullptr) return BindUserCall(syntax, *named, std::move(arguments));
  return BindCall(syntax.text, std::move(arguments), syntax.target, syntax.offset);
}

Bound BindFunction(const std::string& name, std::vector<Bound> arguments, std::size_t offset) {
  return BindCall(name, std::move(arguments), {}, offset);
}

Bound BindCondition(const Syntax& syntax, const Schema& schema) {
  return AsCondition(Bind(syntax, schema), syntax.offset);
}

Bound AsCondition(Bound value, std::size_t offset) {
  if (value.type != TypeKind::kBoolean && value.type != TypeKind::kNull) {
    throw TextError(offset,
                    fmt::format("expected a condition, such as x > 0, but this is of type {}", value.type.ToString()));
  }
  return Convert(std::move(value), TypeKind::kBoolean, offset);
}

Bound Convert(Bound value, const Type& type, std::size_t offset) {
  if (value.type == type) return value;
  return BindCall("cast", {std::move(value)}, type, offset);
}

Bound BindSetting(const Setting& setting, const std::function<Bound(const Syntax&)>& bind) {
  try {
    Bound bound = bind(ParseExpression(setting.AsText()));
    bound.expression.set_text(std::string(Trim(setting.text)));
    return bound;
  } catch (const TextError& error) {
    setting.FailInText(error.offset(), error.what());
  }
}

Bound BindSetting(const Setting& setting, const Schema& schema) {
  return BindSetting(setting, [&](const Syntax& syntax) { return Bind(syntax, schema); });
}

Bound BindConditionSetting(const Setting& setting, const Schema& schema) {
  return BindSetting(setting, [&](const Syntax& syntax) { return BindCondition(syntax, schema); });
}

}  // namespace weir

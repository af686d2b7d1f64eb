#include <algorithm>
#include <boost/uuid/random_generator.hpp>
#include <boost/uuid/uuid_io.hpp>
#include <cmath>
#include <numbers>
#include <random>

#include "runtime/base/text.h"
#include "runtime/data/decimal.h"
#include "runtime/expr/functions/kernels.h"

namespace weir {
namespace {

enum class Direction { kNearest, kTowardZero, kDown, kUp };

// The quotient of `value` and `unit`, rounded.
Int128 DivideRounding(Int128 value, Int128 unit, Direction direction) {
  const Int128 rest = value % unit;
  const Int128 size = rest < 0 ? -rest : rest;
  const bool away = direction == Direction::kNearest
                        ? size >= unit - size
                        : (direction == Direction::kDown && rest < 0) || (direction == Direction::kUp && rest > 0);
  return value / unit + (!away ? 0 : value < 0 ? -1 : 1);
}

double RoundDouble(double value, int places, Direction direction) {
  if (direction == Direction::kDown) return std::floor(value);
  if (direction == Direction::kUp) return std::ceil(value);
  if (places < 0) {
    const double unit = std::pow(10.0, -places);
    return (direction == Direction::kNearest ? std::round(value / unit) : std::trunc(value / unit)) * unit;
  }
  // Through its shortest spelling, so that 0.285 rounds as it reads. What does not fit has no such places anyway.
  Int128 scaled = 0;
  const Rounding rounding = direction == Direction::kNearest ? Rounding::kHalfUp : Rounding::kDown;
  if (ParseDecimal(fmt::format("{}", value), kMaxDecimalDigits, places, rounding, scaled) != DecimalParse::kOk)
    return value;
  return DecimalToDouble(scaled, places);
}

Column RoundKernel(const Call& call, int places, Direction direction) {
  const int dropped = std::max(call[0].type().scale() - places, 0);
  return VisitFixedWidth(call.result, [&]<typename T>(T) {
    return MapPresent(call, [&](std::size_t row, Column& out) {
      if constexpr (std::is_same_v<T, double>) {
        out.Append(RoundDouble(call[0].Get<T>(row), places, direction));
      } else {
        Int128 value =
            dropped > kMaxDecimalDigits ? 0 : DivideRounding(call[0].Get<T>(row), PowerOfTen(dropped), direction);
        const bool overflow = __builtin_mul_overflow(value, PowerOfTen(std::max(-places, 0)), &value);
        if (!overflow && value == static_cast<T>(value) && FitsDigits(value, kMaxDecimalDigits))
          return out.Append(static_cast<T>(value));
        call.Fail(row, fmt::format("{}, rounded, overflows {}", Show(call[0], row), call.result.ToString()));
      }
    });
  });
}

Resolver Rounder(Direction direction, std::size_t most_arguments) {
  return [=](const Signature& signature) {
    signature.RequireCount(1, most_arguments);
    const Type type = signature.types[0] == TypeKind::kNull ? TypeKind::kInt : signature.types[0];
    if (!type.IsNumeric()) Throw(Fault::kInvalid, "takes a number, not {}", type.ToString());
    int places = 0;
    if (signature.types.size() == 2) {
      const ColumnPtr& given = signature.constants[1];
      places = given && given->type() == TypeKind::kInt && !given->IsNull(0) ? given->Get<std::int32_t>(0) : INT32_MAX;
      if (places < -kMaxDecimalDigits || places > kMaxDecimalDigits)
        Throw(Fault::kInvalid, "needs its places as a constant from -38 to 38");
    }
    Type result = type;
    if (type.kind() == TypeKind::kDecimal && places < type.scale()) {
      const int scale = std::max(places, 0);
      result = Type::Decimal(std::min(type.precision() - type.scale() + scale + 1, kMaxDecimalDigits), scale);
    }
    return Overload{signature.Match({type, TypeKind::kInt}, 1), result,
                    [=](const Call& call) { return RoundKernel(call, places, direction); }};
  };
}

void AppendFinite(const Call& call, std::size_t row, double value, Column& out) {
  const auto finite = [row](const ColumnPtr& argument) { return std::isfinite(argument->Get<double>(row)); };
  if (std::isfinite(value) || !std::ranges::all_of(call.arguments, finite)) return out.Append(value);
  std::vector<std::string> shown;
  shown.reserve(call.arguments.size());
  for (const ColumnPtr& argument : call.arguments) shown.push_back(Show(*argument, row));
  call.Fail(row, fmt::format("the result for {} is undefined or overflows double", Join(shown, " and ")));
}

Resolver OfDouble(double (*function)(double)) {
  return RowFunction({TypeKind::kDouble}, 0, TypeKind::kDouble,
                     [function](const Call& call, std::size_t row, Column& out) {
                       AppendFinite(call, row, function(call[0].Get<double>(row)), out);
                     });
}

std::mt19937_64& Generator() {
  thread_local std::mt19937_64 generator = [] {
    std::random_device device;
    std::seed_seq seed{device(), device(), device(), device()};
    return std::mt19937_64(seed);
  }();
  return generator;
}

template <typename Append>
Resolver Drawing(const std::vector<Type>& parameters, const Type& result, Append append) {
  return [=](const Signature& signature) {
    Overload overload = RowFunction(parameters, 0, result, append)(signature);
    overload.reads_clock = true;
    return overload;
  };
}

}  // namespace

void AddMathFunctions(FunctionTable& table) {
  table.Define("round(x[, places])", "Rounds half away from zero.") = Rounder(Direction::kNearest, 2);
  table.Define("truncate(x[, places])", "Rounds toward zero.") = Rounder(Direction::kTowardZero, 2);
  table.Define("floor(x)", "Rounds down. `floor(ts TO unit)` does so with a time.") = Rounder(Direction::kDown, 1);
  table.Define("ceil(x)", "Rounds up. `ceil(ts TO unit)` does so with a time.", {"ceiling"}) =
      Rounder(Direction::kUp, 1);
  table.Define("sqrt(x)", "The square root.") = OfDouble(::sqrt);
  table.Define("exp(x)", "e to the power of `x`.") = OfDouble(::exp);
  table.Define("ln(x)", "The natural logarithm.") = OfDouble(::log);
  table.Define("log10(x)", "The logarithm to base 10.") = OfDouble(::log10);
  table.Define("log2(x)", "The logarithm to base 2.") = OfDouble(::log2);
  table.Define("sin(x)", "The sine, of radians.") = OfDouble(::sin);
  table.Define("cos(x)", "The cosine.") = OfDouble(::cos);
  table.Define("tan(x)", "The tangent.") = OfDouble(::tan);
  table.Define("asin(x)", "The inverse sine.") = OfDouble(::asin);
  table.Define("acos(x)", "The inverse cosine.") = OfDouble(::acos);
  table.Define("atan(x)", "The inverse tangent.") = OfDouble(::atan);
  table.Define("sinh(x)", "The hyperbolic sine.") = OfDouble(::sinh);
  table.Define("cosh(x)", "The hyperbolic cosine.") = OfDouble(::cosh);
  table.Define("tanh(x)", "The hyperbolic tangent.") = OfDouble(::tanh);
  table.Define("cot(x)", "The cotangent.") = OfDouble([](double x) { return 1 / std::tan(x); });
  table.Define("atan2(y, x)", "The angle of a point.") = RowFunction(
      {TypeKind::kDouble, TypeKind::kDouble}, 0, TypeKind::kDouble, [](const Call& call, std::size_t row, Column& out) {
        out.Append(std::atan2(call[0].Get<double>(row), call[1].Get<double>(row)));
      });
  table.Define("log([base, ]x)", "The logarithm, by default the natural one.") = RowFunction(
      {TypeKind::kDouble, TypeKind::kDouble}, 1, TypeKind::kDouble, [](const Call& call, std::size_t row, Column& out) {
        const double of_base = call.arguments.size() > 1 ? std::log(call[0].Get<double>(row)) : 1;
        AppendFinite(call, row, std::log(call.arguments.back()->Get<double>(row)) / of_base, out);
      });
  table.Define("e()", "2.71828...") =
      RowFunction({}, 0, TypeKind::kDouble, [](const Call&, std::size_t, Column& out) { out.Append(std::numbers::e); });
  table.Define("radians(degrees)", "An angle in radians.") =
      OfDouble([](double degrees) { return degrees / 180 * std::numbers::pi; });
  table.Define("degrees(radians)", "An angle in degrees.") =
      OfDouble([](double radians) { return radians / std::numbers::pi * 180; });
  table.Define("power(x, y)", "`x` to the power of `y`, as a double.", {"pow"}) = RowFunction(
      {TypeKind::kDouble, TypeKind::kDouble}, 0, TypeKind::kDouble, [](const Call& call, std::size_t row, Column& out) {
        AppendFinite(call, row, std::pow(call[0].Get<double>(row), call[1].Get<double>(row)), out);
      });
  table.Define("sign(x)", "-1, 0 or 1.") =
      RowFunction({TypeKind::kDouble}, 0, TypeKind::kInt, [](const Call& call, std::size_t row, Column& out) {
        const auto value = call[0].Get<double>(row);
        out.Append<std::int32_t>(value > 0 ? 1 : value < 0 ? -1 : 0);
      });
  table.Define("pi()", "3.14159...") = RowFunction(
      {}, 0, TypeKind::kDouble, [](const Call&, std::size_t, Column& out) { out.Append(std::numbers::pi); });
  table.Define("rand()", "A double from 0 up to 1. It differs between runs, and counts as reading the clock.") =
      Drawing({}, TypeKind::kDouble,
              [](const Call&, std::size_t, Column& out) { out.Append(std::uniform_real_distribution()(Generator())); });
  table.Define("rand_integer(n)", "The same, for an integer from 0 up to `n`.") =
      Drawing({TypeKind::kInt}, TypeKind::kInt, [](const Call& call, std::size_t row, Column& out) {
        const auto bound = call[0].Get<std::int32_t>(row);
        bound > 0 ? out.Append(std::uniform_int_distribution(0, bound - 1)(Generator()))
                  : call.Fail(row, "the bound must be more than 0");
      });
  table.Define("uuid()", "The same, for a version 4 UUID as text. It is no secret.") =
      Drawing({}, TypeKind::kString, [](const Call&, std::size_t, Column& out) {
        out.Append(boost::uuids::to_string(boost::uuids::basic_random_generator<std::mt19937_64>(Generator())()));
      });
}

}  // namespace weir

#include <algorithm>
#include <cmath>
#include <limits>

#include "runtime/data/decimal.h"
#include "runtime/expr/functions/kernels.h"

namespace weir {
namespace {

enum class Operation : char { kAdd = '+', kSubtract = '-', kMultiply = '*', kDivide = '/', kRemainder = '%' };

constexpr bool Divides(Operation operation) {
  return operation == Operation::kDivide || operation == Operation::kRemainder;
}

void FailRow(const Call& call, std::size_t row, Operation operation, bool by_zero) {
  if (AnyIsNull(call, row)) return;
  const std::string sum = fmt::format("{} {} {}", Show(call[0], row), static_cast<char>(operation), Show(call[1], row));
  call.Fail(row, by_zero ? "division by zero in " + sum : fmt::format("{} overflows {}", sum, call.result.ToString()));
}

// Returns false if there is no result.
template <Operation kOperation, typename T>
bool Compute(T a, T b, T& result) {
  if (Divides(kOperation) && b == 0) return false;
  if constexpr (std::is_same_v<T, double>) {
    result = kOperation == Operation::kAdd        ? a + b
             : kOperation == Operation::kSubtract ? a - b
             : kOperation == Operation::kMultiply ? a * b
             : kOperation == Operation::kDivide   ? a / b
                                                  : std::fmod(a, b);
    return std::isfinite(result) || !std::isfinite(a) || !std::isfinite(b);
  } else if constexpr (kOperation == Operation::kAdd) {
    return !__builtin_add_overflow(a, b, &result);
  } else if constexpr (kOperation == Operation::kSubtract) {
    return !__builtin_sub_overflow(a, b, &result);
  } else if constexpr (kOperation == Operation::kMultiply) {
    return !__builtin_mul_overflow(a, b, &result);
  } else if constexpr (kOperation == Operation::kDivide) {
    if (b == -1) return !__builtin_sub_overflow(T{0}, a, &result);
    result = a / b;
    return true;
  } else {
    result = b == -1 ? 0 : a % b;
    return true;
  }
}

template <Operation kOperation, typename T>
Column PlainKernel(const Call& call) {
  const T* a = call[0].Values<T>();
  const T* b = call[1].Values<T>();
  return MapAll<T>(call, [&](std::size_t row) {
    T result = 0;
    if (Compute<kOperation>(a[row], b[row], result)) return result;
    FailRow(call, row, kOperation, b[row] == 0);
    return T{0};
  });
}

template <Operation kOperation>
Column TimeKernel(const Call& call) {
  const bool moment = call.result.kind() == TypeKind::kTimestamp;
  return MapAll<Micros>(call, [&](std::size_t row) {
    Micros result = 0;
    const auto b = call[1].Get<Micros>(row);
    const bool computed = Compute<kOperation>(call[0].Get<Micros>(row), b, result);
    if (computed && (moment ? IsValidTimestamp(result) : result > kBeginningOfTime && result < kEndOfTime))
      return result;
    FailRow(call, row, kOperation, Divides(kOperation) && b == 0);
    return Micros{0};
  });
}

template <Operation kOperation>
Column DecimalKernel(const Call& call) {
  constexpr auto kCompute = kOperation == Operation::kMultiply    ? MultiplyDecimals
                            : kOperation == Operation::kDivide    ? DivideDecimals
                            : kOperation == Operation::kRemainder ? DecimalRemainder
                                                                  : AddDecimals;
  const Type& left = call[0].type();
  const Type& right = call[1].type();
  if (kOperation == Operation::kMultiply && left.scale() + right.scale() == call.result.scale() &&
      left.precision() + right.precision() <= call.result.precision()) {
    // Nothing is rounded, and nothing can overflow but what stands in a NULL's place.
    return MapAll<Int128>(call, [a = call[0].Values<UInt128>(), b = call[1].Values<UInt128>()](std::size_t row) {
      return static_cast<Int128>(a[row] * b[row]);
    });
  }
  return MapPresent(call, [&](std::size_t row, Column& out) {
    const Scaled a{call[0].Get<Int128>(row), left.scale()};
    const Scaled b{call[1].Get<Int128>(row) * (kOperation == Operation::kSubtract ? -1 : 1), right.scale()};
    if (Divides(kOperation) && b.value == 0) return FailRow(call, row, kOperation, true);
    const std::optional<Int128> result = kCompute(a, b, call.result.scale());
    if (!result || !FitsDigits(*result, call.result.precision())) return FailRow(call, row, kOperation, false);
    out.Append(*result);
  });
}

// Flink's rules.
Type DecimalResult(Operation operation, const Type& a, const Type& b) {
  const int a_whole = a.precision() - a.scale();
  const int b_whole = b.precision() - b.scale();
  const int scale = std::max(a.scale(), b.scale());
  if (operation == Operation::kMultiply)
    return BoundedDecimal(a.precision() + b.precision() + 1, a.scale() + b.scale());
  if (operation == Operation::kRemainder) return BoundedDecimal(std::min(a_whole, b_whole) + scale, scale);
  if (operation != Operation::kDivide) return BoundedDecimal(std::max(a_whole, b_whole) + scale + 1, scale);
  const int quotient_scale = std::max(6, a.scale() + b.precision() + 1);
  return BoundedDecimal(a_whole + b.scale() + quotient_scale, quotient_scale);
}

template <Operation kOperation>
std::optional<Overload> ResolveForTimes(const Type& a, const Type& b) {
  // Instants stay so, unless the other is a local time.
  const Type time = Type::Instant(b == TypeKind::kInterval || a == b ? a.zone()
                                  : a == TypeKind::kInterval         ? b.zone()
                                                                     : "");
  const Type span = TypeKind::kInterval;
  const Type count = TypeKind::kBigInt;
  const auto takes = [&](Operation operation, const Type& left, const Type& right) {
    return operation == kOperation && CommonType(a, left) == left && CommonType(b, right) == right;
  };
  const auto overload = [](const Type& left, const Type& right, const Type& result) {
    return Overload{{left, right}, result, TimeKernel<kOperation>};
  };
  if (takes(Operation::kAdd, time, span) || takes(Operation::kSubtract, time, span)) return overload(time, span, time);
  if (takes(Operation::kAdd, span, time)) return overload(span, time, time);
  if (takes(Operation::kSubtract, time, time)) return overload(time, time, span);
  if (takes(Operation::kAdd, span, span) || takes(Operation::kSubtract, span, span)) return overload(span, span, span);
  if (takes(Operation::kMultiply, span, count) || takes(Operation::kDivide, span, count))
    return overload(span, count, span);
  if (takes(Operation::kMultiply, count, span)) return overload(count, span, span);
  return std::nullopt;
}

template <Operation kOperation>
Overload Resolve(const Signature& signature) {
  signature.RequireCount(2, 2);
  const Type& a = signature.types[0];
  const Type& b = signature.types[1];
  const Type common = CommonType(a, b).value_or(TypeKind::kString);
  switch (common.kind()) {
    case TypeKind::kNull:
    case TypeKind::kInt:
      return {{TypeKind::kInt, TypeKind::kInt}, TypeKind::kInt, PlainKernel<kOperation, std::int32_t>};
    case TypeKind::kBigInt:
      return {{common, common}, common, PlainKernel<kOperation, std::int64_t>};
    case TypeKind::kDouble:
      return {{common, common}, common, PlainKernel<kOperation, double>};
    case TypeKind::kDecimal:
      return {{AsDecimal(a), AsDecimal(b)},
              DecimalResult(kOperation, AsDecimal(a), AsDecimal(b)),
              DecimalKernel<kOperation>};
    default:
      if (std::optional<Overload> overload = ResolveForTimes<kOperation>(a, b)) return *overload;
  }
  const bool texts = a == TypeKind::kString && b == TypeKind::kString && kOperation == Operation::kAdd;
  const char* advice = texts                       ? "join texts with ||"
                       : a == TypeKind::kTimestamp ? "write a span as INTERVAL '5' MINUTE"
                                                   : "convert with CAST";
  Throw(Fault::kInvalid, "does not take {} and {}; {}", a.ToString(), b.ToString(), advice);
}

// Negates the values for which `negates` holds.
template <typename Predicate>
Resolver SignChange(Predicate negates) {
  return [negates](const Signature& signature) {
    signature.RequireCount(1, 1);
    const Type type = signature.types[0] == TypeKind::kNull ? TypeKind::kInt : signature.types[0];
    if (!type.IsNumeric() && type != TypeKind::kInterval)
      Throw(Fault::kInvalid, "takes a number, not {}", type.ToString());
    return Overload{{type}, type, [negates](const Call& call) {
                      return VisitFixedWidth(call.result, [&]<typename T>(T) {
                        return MapPresent(call, [&](std::size_t row, Column& out) {
                          T value = call[0].Get<T>(row);
                          if (!negates(value) || Compute<Operation::kSubtract>(T{0}, value, value))
                            return out.Append(value);
                          call.Fail(row, fmt::format("the opposite of {} overflows {}", Show(call[0], row),
                                                     call.result.ToString()));
                        });
                      });
                    }};
  };
}

}  // namespace

void AddArithmetic(FunctionTable& table) {
  table["+"] = Resolve<Operation::kAdd>;
  table["-"] = Resolve<Operation::kSubtract>;
  table["*"] = Resolve<Operation::kMultiply>;
  table["/"] = Resolve<Operation::kDivide>;
  table.Define("mod(a, b)", "The remainder, with the sign of `a`.", {"%"}) = Resolve<Operation::kRemainder>;
  table["negate"] = SignChange([](auto) { return true; });
  table.Define("abs(x)", "Without its sign.") = SignChange([](auto value) { return value < decltype(value){0}; });
}

}  // namespace weir

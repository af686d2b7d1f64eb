#include <algorithm>
#include <cmath>

#include "runtime/data/value_codec.h"
#include "runtime/expr/functions/kernels.h"

namespace weir {
namespace {

// NaN equals itself and is the greatest double, as it is in keys.
template <typename T>
bool Less(const T& a, const T& b) {
  if constexpr (std::is_same_v<T, double>) return a < b || (std::isnan(b) && !std::isnan(a));
  return a < b;
}

template <typename T>
bool Equal(const T& a, const T& b) {
  if constexpr (std::is_same_v<T, double>) return a == b || (std::isnan(a) && std::isnan(b));
  return a == b;
}

// Calls `visit(T{}, columns)` with the arguments as columns of T that compare as they do.
template <typename Visitor>
Column VisitComparable(const Call& call, Visitor visit) {
  const Type& type = call[0].type();
  if (type.IsVariableWidth()) return visit(Text{}, call.arguments);
  if (!type.IsNested()) return VisitFixedWidth(type, [&]<typename T>(T zero) { return visit(zero, call.arguments); });
  std::vector<ColumnPtr> encoded;
  for (const ColumnPtr& argument : call.arguments) encoded.push_back(Share(EncodeRows({&argument, 1}, call.rows)));
  return visit(Text{}, encoded);
}

Overload OverCommonType(const Signature& signature, const std::optional<Type>& result, Kernel kernel) {
  const Type common = signature.Common();
  return {std::vector(signature.types.size(), common), result.value_or(common), std::move(kernel)};
}

template <typename Test>
Resolver Comparison(Test test) {
  return [test](const Signature& signature) {
    return OverCommonType(signature, TypeKind::kBoolean, [test](const Call& call) {
      return VisitComparable(call, [&]<typename T>(T, std::span<const ColumnPtr> values) {
        const Column& a = *values[0];
        const Column& b = *values[1];
        return MapAll<Boolean>(call, [&](std::size_t row) { return test(a.Get<T>(row), b.Get<T>(row)); });
      });
    });
  };
}

// Calls `append(row, equal, result)` for every row. Two NULLs are equal.
template <typename Append>
Column MapEquality(const Call& call, Append append) {
  return VisitComparable(call, [&]<typename T>(T, std::span<const ColumnPtr> values) {
    Column result(call.result);
    for (std::size_t row = 0; row < call.rows; ++row) {
      append(row,
             AnyIsNull(call, row) ? call[0].IsNull(row) && call[1].IsNull(row)
                                  : Equal(values[0]->Get<T>(row), values[1]->Get<T>(row)),
             result);
    }
    return result;
  });
}

Column IsDistinct(const Call& call) {
  return MapEquality(call, [](std::size_t, bool equal, Column& out) { out.Append<Boolean>(equal ? 0 : 1); });
}

Column NullIf(const Call& call) {
  return MapEquality(call, [&](std::size_t row, bool equal, Column& out) {
    equal ? out.AppendNull() : out.AppendRange(call[0], row, 1);
  });
}

Column Between(const Call& call) {
  return VisitComparable(call, [&]<typename T>(T, std::span<const ColumnPtr> values) {
    if (!MayHaveNulls(call)) {
      return MapAll<Boolean>(call, [&](std::size_t row) {
        const T value = values[0]->Get<T>(row);
        return Less(value, values[1]->Get<T>(row)) + Less(values[2]->Get<T>(row), value) == 0;
      });
    }
    Column result(call.result);
    for (std::size_t row = 0; row < call.rows; ++row) {
      const T value = values[0]->Get<T>(row);
      const bool outside = !call[0].IsNull(row) && ((!call[1].IsNull(row) && Less(value, values[1]->Get<T>(row))) ||
                                                    (!call[2].IsNull(row) && Less(values[2]->Get<T>(row), value)));
      !outside&& AnyIsNull(call, row) ? result.AppendNull() : result.Append<Boolean>(outside ? 0 : 1);
    }
    return result;
  });
}

Column In(const Call& call) {
  return VisitComparable(call, [&]<typename T>(T, std::span<const ColumnPtr> values) {
    Column result(call.result);
    Boolean* found = result.Extend<Boolean>(call.rows);
    std::fill_n(found, call.rows, 0);
    bool any_null = false;
    for (std::size_t i = 1; i < values.size(); ++i) {
      any_null = any_null || call[i].MayHaveNulls();
      for (std::size_t row = 0; row < call.rows; ++row) {
        if (Equal(values[0]->Get<T>(row), values[i]->Get<T>(row)) && !call[i].IsNull(row)) found[row] = 1;
      }
    }
    result.MergeNulls(call[0]);
    for (std::size_t row = 0; any_null && row < call.rows; ++row) {
      if (found[row] == 0 && AnyIsNull(call, row)) result.SetNull(row);
    }
    return result;
  });
}

template <bool kGreatest>
Overload ResolveExtreme(const Signature& signature) {
  signature.RequireCount(1, kAnyNumber);
  return OverCommonType(signature, std::nullopt, [](const Call& call) {
    return VisitComparable(call, [&]<typename T>(T, std::span<const ColumnPtr> values) {
      return MapPresent(call, [&](std::size_t row, Column& out) {
        std::size_t best = 0;
        for (std::size_t i = 1; i < values.size(); ++i) {
          if (Less(values[best]->Get<T>(row), values[i]->Get<T>(row)) == kGreatest) best = i;
        }
        out.AppendRange(call[best], row, 1);
      });
    });
  });
}

}  // namespace

void AddComparisons(FunctionTable& table) {
  table["="] = Comparison([](const auto& a, const auto& b) { return Equal(a, b); });
  table["<>"] = Comparison([](const auto& a, const auto& b) { return !Equal(a, b); });
  table["<"] = Comparison([](const auto& a, const auto& b) { return Less(a, b); });
  table[">"] = Comparison([](const auto& a, const auto& b) { return Less(b, a); });
  table["<="] = Comparison([](const auto& a, const auto& b) { return !Less(b, a); });
  table[">="] = Comparison([](const auto& a, const auto& b) { return !Less(a, b); });
  table["is distinct from"] = [](const Signature& signature) {
    return OverCommonType(signature, TypeKind::kBoolean, IsDistinct);
  };
  table["between"] = [](const Signature& signature) { return OverCommonType(signature, TypeKind::kBoolean, Between); };
  table["in"] = [](const Signature& signature) { return OverCommonType(signature, TypeKind::kBoolean, In); };
  table.Define("nullif(a, b)", "NULL if they are equal, and else `a`.") = [](const Signature& signature) {
    signature.RequireCount(2, 2);
    return OverCommonType(signature, std::nullopt, NullIf);
  };
  table.Define("greatest(a, b, ...)", "NULL if any is.") = ResolveExtreme<true>;
  table.Define("least(a, b, ...)", "NULL if any is.") = ResolveExtreme<false>;
}

}  // namespace weir

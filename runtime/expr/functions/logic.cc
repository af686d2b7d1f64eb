#include <algorithm>

#include "runtime/expr/functions/kernels.h"

namespace weir {
namespace {

std::vector<Type> Booleans(const Signature& signature) {
  return signature.Match(std::vector<Type>(signature.types.size(), TypeKind::kBoolean));
}

bool Holds(const Column& column, std::size_t row, Boolean value) {
  return column.Get<Boolean>(row) == value && !column.IsNull(row);
}

// One argument of the value `kDecisive` settles the result: false for AND, and true for OR.
template <Boolean kDecisive>
Overload ResolveConnective(const Signature& signature) {
  const auto kernel = [](const Call& call) {
    Column result(call.result);
    Boolean* values = result.Extend<Boolean>(call.rows);
    std::fill_n(values, call.rows, 1 - kDecisive);
    for (const ColumnPtr& argument : call.arguments) {
      const Boolean* own = argument->Values<Boolean>();
      const bool may_be_null = argument->MayHaveNulls();
      for (std::size_t row = 0, rows = call.rows; row < rows; ++row) {
        const Boolean value = may_be_null && argument->IsNull(row) ? 1 - kDecisive : own[row];
        values[row] = kDecisive == 0 ? values[row] & value : values[row] | value;
      }
    }
    for (const ColumnPtr& argument : call.arguments) {
      for (std::size_t row = 0; argument->MayHaveNulls() && row < call.rows; ++row) {
        if (argument->IsNull(row) && values[row] != kDecisive) result.SetNull(row);
      }
    }
    return result;
  };
  const auto needs = [](const Call& call, std::size_t, std::size_t row) {
    return std::ranges::none_of(call.arguments,
                                [&](const ColumnPtr& argument) { return Holds(*argument, row, kDecisive); });
  };
  return {Booleans(signature), TypeKind::kBoolean, kernel, needs};
}

Overload ResolveNot(const Signature& signature) {
  return {Booleans(signature), TypeKind::kBoolean, [](const Call& call) {
            return MapAll<Boolean>(call, [&](std::size_t row) { return call[0].Get<Boolean>(row) == 0; });
          }};
}

// A test that is never NULL.
template <typename Test>
Kernel TestKernel(Test test) {
  return [test](const Call& call) {
    Column result(call.result);
    Boolean* values = result.Extend<Boolean>(call.rows);
    for (std::size_t row = 0; row < call.rows; ++row) values[row] = test(call[0], row);
    return result;
  };
}

template <Boolean kValue>
Overload ResolveTruthTest(const Signature& signature) {
  return {Booleans(signature), TypeKind::kBoolean,
          TestKernel([](const Column& column, std::size_t row) { return Holds(column, row, kValue); })};
}

// Takes each row from the argument that `kChoose` names.
template <std::size_t (*kChoose)(const Call&, std::size_t)>
Column ChoiceKernel(const Call& call) {
  Column result(call.result);
  result.Reserve(call.rows);
  const auto take_each = [&](auto append) {
    for (std::size_t row = 0; row < call.rows; ++row) {
      const Column& chosen = call[kChoose(call, row)];
      chosen.IsNull(row) ? result.AppendNull() : append(chosen, row);
    }
  };
  if (call.result.IsNested()) {
    take_each([&](const Column& from, std::size_t row) { result.AppendRange(from, row, 1); });
  } else if (call.result.IsVariableWidth()) {
    take_each([&](const Column& from, std::size_t row) { result.AppendFromBuffer(from.GetString(row)); });
  } else {
    VisitFixedWidth(call.result, [&]<typename T>(T) {
      take_each([&](const Column& from, std::size_t row) { result.Append(from.Get<T>(row)); });
    });
  }
  return result;
}

std::size_t ChooseBranch(const Call& call, std::size_t row) {
  const std::size_t otherwise = call.arguments.size() - 1;
  for (std::size_t condition = 0; condition < otherwise; condition += 2) {
    if (call[condition].IsTrue(row)) return condition + 1;
  }
  return otherwise;
}

Overload ResolveCase(const Signature& signature) {
  const auto otherwise = static_cast<std::uint32_t>(signature.types.size() - 1);
  Selection branches{otherwise};
  for (std::uint32_t i = 1; i < otherwise; i += 2) branches.push_back(i);
  const Type result = signature.Common(branches);
  std::vector<Type> parameters(signature.types.size(), TypeKind::kBoolean);
  for (const std::uint32_t i : branches) parameters[i] = result;
  const auto needs = [](const Call& call, std::size_t index, std::size_t row) {
    const std::size_t chosen = ChooseBranch(call, row);
    return index == chosen || (index < chosen && index % 2 == 0);
  };
  return {signature.Match(parameters), result, ChoiceKernel<ChooseBranch>, needs};
}

std::size_t ChooseFirstPresent(const Call& call, std::size_t row) {
  std::size_t index = 0;
  while (index + 1 < call.arguments.size() && call[index].IsNull(row)) ++index;
  return index;
}

Overload ResolveCoalesce(const Signature& signature) {
  signature.RequireCount(1, kAnyNumber);
  const Type common = signature.Common();
  return {std::vector(signature.types.size(), common), common, ChoiceKernel<ChooseFirstPresent>,
          [](const Call& call, std::size_t index, std::size_t row) { return index <= ChooseFirstPresent(call, row); }};
}

}  // namespace

void AddLogic(FunctionTable& table) {
  table["and"] = ResolveConnective<0>;
  table["or"] = ResolveConnective<1>;
  table["not"] = ResolveNot;
  table["is true"] = ResolveTruthTest<1>;
  table["is false"] = ResolveTruthTest<0>;
  table["is null"] = [](const Signature& signature) {
    return Overload{signature.types, TypeKind::kBoolean,
                    TestKernel([](const Column& column, std::size_t row) { return column.IsNull(row); })};
  };
  table["case"] = ResolveCase;
  table.Define("if(condition, a, b)", "`a` if the condition is true, and else `b`.") = [](const Signature& signature) {
    signature.RequireCount(3, 3);
    return ResolveCase(signature);
  };
  table.Define("coalesce(a, b, ...)", "The first that is not NULL.", {"ifnull"}) = ResolveCoalesce;
}

}  // namespace weir

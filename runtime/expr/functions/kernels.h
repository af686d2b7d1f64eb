#pragma once

#include <algorithm>
#include <string_view>
#include <utility>

#include "runtime/expr/function.h"

namespace weir {

void AddArithmetic(FunctionTable& table);
void AddArrayFunctions(FunctionTable& table);
void AddEncodingFunctions(FunctionTable& table);
void AddJsonFunctions(FunctionTable& table);
void AddCasts(FunctionTable& table);
void AddCollectionFunctions(FunctionTable& table);
void AddComparisons(FunctionTable& table);
void AddLogic(FunctionTable& table);
void AddMathFunctions(FunctionTable& table);
void AddPatternFunctions(FunctionTable& table);
void AddStringFunctions(FunctionTable& table);
void AddTimeFunctions(FunctionTable& table);

/// The longest text that a function makes.
constexpr std::int64_t kMaxTextBytes = 16 << 20;
constexpr std::size_t kAnyNumber = SIZE_MAX;

using Text = std::string_view;
using Boolean = std::uint8_t;

inline bool FitsOrFail(const Call& call, std::size_t row, std::int64_t bytes) {
  if (bytes > kMaxTextBytes) call.Fail(row, "the text would be longer than the limit of 16 MiB");
  return bytes <= kMaxTextBytes;
}

inline const Type& ElementType(const Signature& signature) {
  signature.RequireCount(1, kAnyNumber);
  if (signature.types[0].kind() != TypeKind::kArray)
    Throw(Fault::kInvalid, "takes an array, not {}", signature.types[0].ToString());
  return signature.types[0].children()[0].type;
}

inline Selection ElementsOf(const Column& arrays, std::size_t row) {
  return RowRange(arrays.Offset(row), arrays.Offset(row + 1) - arrays.Offset(row));
}

inline bool MayHaveNulls(const Call& call) {
  return std::ranges::any_of(call.arguments, [](const ColumnPtr& argument) { return argument->MayHaveNulls(); });
}

inline bool AnyIsNull(const Call& call, std::size_t row) {
  for (const ColumnPtr& argument : call.arguments) {
    if (argument->IsNull(row)) return true;
  }
  return false;
}

/// For fixed-width results: `compute(row)` for every row, in a plain loop, and NULL where an argument is.
/// It is also given the rows with NULLs, so it must be safe on any value.
template <typename Result, typename Compute>
Column MapAll(const Call& call, Compute compute) {
  Column result(call.result);
  Result* values = result.Extend<Result>(call.rows);
  for (std::size_t row = 0, rows = call.rows; row < rows; ++row) values[row] = compute(row);
  for (const ColumnPtr& argument : call.arguments) result.MergeNulls(*argument);
  return result;
}

/// NULL where an argument is. For any other row, `append(row, result)` adds a value, or adds none to mean NULL.
template <typename Append>
Column MapPresent(const Call& call, Append append) {
  Column result(call.result);
  result.Reserve(call.rows);
  const bool may_be_null = MayHaveNulls(call);
  for (std::size_t row = 0; row < call.rows; ++row) {
    if (!may_be_null || !AnyIsNull(call, row)) append(row, result);
    if (result.size() == row) result.AppendNull();
  }
  return result;
}

/// A function with fixed types, from what it does with one row: `append(call, row, result)`, as for MapPresent.
template <typename Append>
Resolver RowFunction(const std::vector<Type>& parameters, std::size_t optional, const Type& result, Append append) {
  return [=](const Signature& signature) {
    return Overload{signature.Match(parameters, optional), result, [append](const Call& call) {
                      return MapPresent(call, [&](std::size_t row, Column& out) { append(call, row, out); });
                    }};
  };
}

/// A value as a message shows it.
std::string Show(const Column& column, std::size_t row);

}  // namespace weir

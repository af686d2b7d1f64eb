#include "runtime/base/text.h"
#include "runtime/data/value_codec.h"
#include "runtime/expr/functions/kernels.h"

namespace weir {
namespace {

Overload ResolveField(const Signature& signature) {
  const Type& type = signature.types[0];
  const std::string name = signature.ConstantText(1, "a field's name");
  if (type.kind() != TypeKind::kRow) {
    Throw(Fault::kInvalid, "needs a row before it, not {}; a column's name that holds a dot goes in `backticks`",
          type.ToString());
  }
  const std::optional<std::size_t> index = FindField(type.children(), name);
  if (!index) Throw(Fault::kInvalid, "finds no field {}{}", Quote(name), Suggest(name, FieldNames(type.children())));
  return {signature.types, type.children()[*index].type, [field = *index](const Call& call) {
            Column result = call[0].child(field);
            result.MergeNulls(call[0]);
            return result;
          }};
}

// Arrays count from 1. What is not there is NULL.
Overload ResolveElement(const Signature& signature) {
  const Type& type = signature.types[0];
  if (type.kind() == TypeKind::kArray) {
    return RowFunction({type, TypeKind::kBigInt}, 0, type.children()[0].type,
                       [](const Call& call, std::size_t row, Column& out) {
                         const auto index = call[1].Get<std::int64_t>(row);
                         const std::uint32_t first = call[0].Offset(row);
                         if (index >= 1 && index <= call[0].Offset(row + 1) - first)
                           out.AppendRange(call[0].child(0), first + index - 1, 1);
                       })(signature);
  }
  if (type.kind() != TypeKind::kMap)
    Throw(Fault::kInvalid, "needs an array or a map before it, not {}", type.ToString());
  return RowFunction({type, TypeKind::kString}, 0, type.children()[1].type,
                     [](const Call& call, std::size_t row, Column& out) {
                       for (std::uint32_t entry = call[0].Offset(row); entry < call[0].Offset(row + 1); ++entry) {
                         if (call[0].child(0).GetString(entry) == call[1].GetString(row))
                           return out.AppendRange(call[0].child(1), entry, 1);
                       }
                     })(signature);
}

Overload ResolveArray(const Signature& signature) {
  signature.RequireCount(1, kAnyNumber);
  const Type element = signature.Common();
  return {std::vector(signature.types.size(), element), Type::Array(element), [](const Call& call) {
            Column result(call.result);
            for (std::size_t row = 0; row < call.rows; ++row) {
              for (const ColumnPtr& argument : call.arguments) result.child(0).AppendRange(*argument, row, 1);
              result.CloseNested();
            }
            return result;
          }};
}

Overload ResolveCardinality(const Signature& signature) {
  signature.RequireCount(1, 1);
  const Type& type = signature.types[0];
  if (type.kind() != TypeKind::kArray && type.kind() != TypeKind::kMap)
    Throw(Fault::kInvalid, "takes an array or a map, not {}", type.ToString());
  return {signature.types, TypeKind::kInt, [](const Call& call) {
            return MapAll<std::int32_t>(call,
                                        [&](std::size_t row) { return call[0].Offset(row + 1) - call[0].Offset(row); });
          }};
}

Overload ResolveContains(const Signature& signature) {
  signature.RequireCount(2, 2);
  const Type& type = signature.types[0];
  if (type.kind() != TypeKind::kArray) Throw(Fault::kInvalid, "takes an array, not {}", type.ToString());
  return {signature.Match({type, type.children()[0].type}), TypeKind::kBoolean, [](const Call& call) {
            const Column sought = EncodeRows(call.arguments.subspan(1), call.rows);
            Buffer element;
            return MapPresent(call, [&](std::size_t row, Column& out) {
              bool found = false;
              for (std::uint32_t i = call[0].Offset(row); !found && i < call[0].Offset(row + 1); ++i) {
                element.Truncate(0);
                EncodeValue(call[0].child(0), i, element);
                found = element.view() == sought.GetString(row);
              }
              out.Append<Boolean>(found);
            });
          }};
}

}  // namespace

void AddCollectionFunctions(FunctionTable& table) {
  table["."] = ResolveField;
  table["[]"] = ResolveElement;
  table.Define("array[a, b, ...]", "An array.") = ResolveArray;
  table.Define("cardinality(collection)", "The elements of an array or a map.") = ResolveCardinality;
  table.Define("array_contains(array, x)", "Whether it does.") = ResolveContains;
}

}  // namespace weir

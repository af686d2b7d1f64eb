#include <algorithm>
#include <set>

#include "runtime/data/value_codec.h"
#include "runtime/expr/functions/kernels.h"

namespace weir {
namespace {

// Compares as the values do.
std::string Encoded(const Column& values, std::size_t row) {
  Buffer encoded;
  EncodeValue(values, row, encoded);
  return std::string(encoded.view());
}

void SortByValue(const Column& values, Selection& elements) {
  std::ranges::stable_sort(elements, {}, [&](std::uint32_t element) { return Encoded(values, element); });
}

// An array of some of the first argument's elements, which `choose(call, row, elements)` leaves.
template <typename Choose>
Resolver Rearranging(const std::vector<Type>& further, std::size_t optional, Choose choose) {
  return [=](const Signature& signature) {
    std::vector<Type> parameters{Type::Array(ElementType(signature))};
    parameters.insert(parameters.end(), further.begin(), further.end());
    return RowFunction(parameters, optional, parameters[0], [choose](const Call& call, std::size_t row, Column& out) {
      Selection elements = ElementsOf(call[0], row);
      choose(call, row, elements);
      out.child(0).AppendRows(call[0].child(0), elements);
      out.CloseNested();
    })(signature);
  };
}

Resolver Extreme(bool greatest) {
  return [greatest](const Signature& signature) {
    return RowFunction({Type::Array(ElementType(signature))}, 0, ElementType(signature),
                       [greatest](const Call& call, std::size_t row, Column& out) {
                         Selection elements = ElementsOf(call[0], row);
                         std::erase_if(elements,
                                       [&](std::uint32_t element) { return call[0].child(0).IsNull(element); });
                         SortByValue(call[0].child(0), elements);
                         if (!elements.empty())
                           out.AppendRange(call[0].child(0), greatest ? elements.back() : elements.front(), 1);
                       })(signature);
  };
}

void Slice(const Call& call, std::size_t row, Selection& elements) {
  const std::int64_t size = std::ssize(elements);
  const auto place = [&](std::int64_t given) {
    return given < 0 ? size + given + 1 : std::max<std::int64_t>(given, 1);
  };
  const std::int64_t last =
      std::clamp<std::int64_t>(call.arguments.size() > 2 ? place(call[2].Get<std::int64_t>(row)) : size, 0, size);
  const std::int64_t skipped = std::clamp<std::int64_t>(place(call[1].Get<std::int64_t>(row)), 1, last + 1) - 1;
  elements = Selection(elements.begin() + skipped, elements.begin() + last);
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

Overload ResolvePosition(const Signature& signature) {
  const Type& element = ElementType(signature);
  return RowFunction(
      {signature.types[0], element}, 0, TypeKind::kInt, [](const Call& call, std::size_t row, Column& out) {
        const Selection elements = ElementsOf(call[0], row);
        const auto found = std::ranges::find(elements, Encoded(call[1], row),
                                             [&](std::uint32_t each) { return Encoded(call[0].child(0), each); });
        out.Append(static_cast<std::int32_t>(found == elements.end() ? 0 : found - elements.begin() + 1));
      })(signature);
}

Overload ResolveRemove(const Signature& signature) {
  const std::vector<Type> parameters = signature.Match({Type::Array(ElementType(signature)), ElementType(signature)});
  return {parameters, parameters[0], [](const Call& call) {
            return MapPresent({call.arguments.first(1), call.rows, call.result, call.now, call.errors},
                              [&](std::size_t row, Column& out) {
                                Selection elements = ElementsOf(call[0], row);
                                std::erase_if(elements, [&, unwanted = Encoded(call[1], row)](std::uint32_t element) {
                                  return Encoded(call[0].child(0), element) == unwanted;
                                });
                                out.child(0).AppendRows(call[0].child(0), elements);
                                out.CloseNested();
                              });
          }};
}

Overload ResolveOnlyElement(const Signature& signature) {
  return RowFunction({Type::Array(ElementType(signature))}, 0, ElementType(signature),
                     [](const Call& call, std::size_t row, Column& out) {
                       const Selection elements = ElementsOf(call[0], row);
                       elements.size() > 1 ? call.Fail(row, "the array has more than one element")
                                           : out.AppendRows(call[0].child(0), elements);
                     })(signature);
}

Overload ResolveConcat(const Signature& signature) {
  const Type array = Type::Array(ElementType(signature));
  return RowFunction(std::vector(signature.types.size(), array), 0, array,
                     [](const Call& call, std::size_t row, Column& out) {
                       for (const ColumnPtr& part : call.arguments)
                         out.child(0).AppendRows(part->child(0), ElementsOf(*part, row));
                       out.CloseNested();
                     })(signature);
}

void JoinTexts(const Call& call, std::size_t row, Column& out) {
  const Column& texts = call[0].child(0);
  std::string joined;
  Text separator;
  for (const std::uint32_t element : ElementsOf(call[0], row)) {
    if (texts.IsNull(element) && call.arguments.size() < 3) continue;
    joined.append(std::exchange(separator, call[1].GetString(row)))
        .append(texts.IsNull(element) ? call[2].GetString(row) : texts.GetString(element));
    if (!FitsOrFail(call, row, std::ssize(joined))) return;
  }
  out.Append(joined);
}

}  // namespace

void AddArrayFunctions(FunctionTable& table) {
  const Type text = TypeKind::kString;
  table.Define("array[a, b, ...]", "An array.") = ResolveArray;
  table.Define("array_contains(array, x)", "Whether it does.") = ResolveContains;
  table.Define("array_position(array, x)", "Where it first is, or 0.") = ResolvePosition;
  table.Define("element(array)", "Its only element, or NULL if it has none.") = ResolveOnlyElement;
  table.Define("array_remove(array, x)", "Without the elements that are `x`, which may be NULL.") = ResolveRemove;
  table.Define("array_min(array)", "Its least element.") = Extreme(false);
  table.Define("array_max(array)", "Its greatest element.") = Extreme(true);
  table.Define("array_concat(a, b, ...)", "Joins arrays.") = ResolveConcat;
  table.Define("array_slice(array, first[, last])", "Those elements. A negative place counts from the end.") =
      Rearranging({TypeKind::kBigInt, TypeKind::kBigInt}, 1, Slice);
  table.Define("array_reverse(array)", "Backward.") =
      Rearranging({}, 0, [](const Call&, std::size_t, Selection& elements) { std::ranges::reverse(elements); });
  table.Define("array_sort(array)", "In ascending order, with NULLs first.") = Rearranging(
      {}, 0, [](const Call& call, std::size_t, Selection& elements) { SortByValue(call[0].child(0), elements); });
  table.Define("array_distinct(array)", "With only the first of equal elements.") =
      Rearranging({}, 0, [](const Call& call, std::size_t, Selection& elements) {
        std::set<std::string> seen;
        std::erase_if(elements,
                      [&](std::uint32_t element) { return !seen.insert(Encoded(call[0].child(0), element)).second; });
      });
  table.Define("array_join(array, separator[, for_null])",
               "Joins texts. NULLs are left out, unless a text stands for them.") =
      RowFunction({Type::Array(text), text, text}, 1, text, JoinTexts);
}

}  // namespace weir

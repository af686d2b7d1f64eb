#include <algorithm>
#include <set>

#include "runtime/data/value_codec.h"
#include "runtime/expr/functions/kernels.h"

namespace weir {
namespace {

const Type& ElementType(const Signature& signature) {
  signature.RequireCount(1, kAnyNumber);
  if (signature.types[0].kind() != TypeKind::kArray)
    Throw(Fault::kInvalid, "takes an array, not {}", signature.types[0].ToString());
  return signature.types[0].children()[0].type;
}

Selection ElementsOf(const Column& arrays, std::size_t row) {
  return RowRange(arrays.Offset(row), arrays.Offset(row + 1) - arrays.Offset(row));
}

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

Overload ResolveElement(const Signature& signature) {
  return RowFunction({Type::Array(ElementType(signature))}, 0, ElementType(signature),
                     [](const Call& call, std::size_t row, Column& out) {
                       const Selection elements = ElementsOf(call[0], row);
                       elements.size() > 1 ? call.Fail(row, "the array has more than one element")
                                           : out.AppendRows(call[0].child(0), elements);
                     })(signature);
}

Overload ResolveFromEntries(const Signature& signature) {
  const Type& entry = ElementType(signature);
  if (entry.kind() != TypeKind::kRow || entry.children().size() != 2 || entry.children()[0].type != TypeKind::kString)
    Throw(Fault::kInvalid, "takes entries of a text and a value, not {}", entry.ToString());
  return RowFunction({signature.types[0]}, 0, Type::Map(entry.children()[1].type),
                     [](const Call& call, std::size_t row, Column& out) {
                       const Column& entries = call[0].child(0);
                       std::map<Text, std::uint32_t> last_by_key;
                       for (const std::uint32_t element : ElementsOf(call[0], row)) {
                         if (entries.IsNull(element) || entries.child(0).IsNull(element))
                           return call.Fail(row, "a map's key cannot be NULL");
                         last_by_key[entries.child(0).GetString(element)] = element;
                       }
                       for (const auto& [key, element] : last_by_key) {
                         out.child(0).Append(key);
                         out.child(1).AppendRange(entries.child(1), element, 1);
                       }
                       out.CloseNested();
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
    if (std::ssize(joined) > kMaxTextBytes) return call.Fail(row, "the text would be longer than the limit of 16 MiB");
  }
  out.Append(joined);
}

Overload ResolveMap(const Signature& signature) {
  if (signature.types.empty() || signature.types.size() % 2 != 0)
    throw Error(Fault::kInvalid, "takes keys and values in turn");
  Selection values;
  for (std::uint32_t i = 1; i < signature.types.size(); i += 2) values.push_back(i);
  std::vector<Type> parameters(signature.types.size(), TypeKind::kString);
  for (const std::uint32_t i : values) parameters[i] = signature.Common(values);
  return {signature.Match(parameters), Type::Map(parameters[1]), [](const Call& call) {
            Column result(call.result);
            for (std::size_t row = 0; row < call.rows; ++row) {
              for (std::size_t i = 0; i < call.arguments.size(); i += 2) {
                if (call[i].IsNull(row)) call.Fail(row, "a map's key cannot be NULL");
                result.child(0).Append(call[i].GetString(row));
                result.child(1).AppendRange(call[i + 1], row, 1);
              }
              result.CloseNested();
            }
            return result;
          }};
}

// An array of a map's keys (0), of its values (1), or of rows with both.
Resolver OfMap(std::optional<std::size_t> child) {
  return [child](const Signature& signature) {
    signature.RequireCount(1, 1);
    const Type& map = signature.types[0];
    if (map.kind() != TypeKind::kMap) Throw(Fault::kInvalid, "takes a map, not {}", map.ToString());
    const Type element = child ? map.children()[*child].type
                               : Type::Row({{"key", TypeKind::kString}, {"value", map.children()[1].type}});
    return RowFunction({map}, 0, Type::Array(element), [child](const Call& call, std::size_t row, Column& out) {
      for (const std::uint32_t entry : ElementsOf(call[0], row)) {
        for (std::size_t part = 0; !child && part < 2; ++part)
          out.child(0).child(part).AppendRange(call[0].child(part), entry, 1);
        child ? out.child(0).AppendRange(call[0].child(*child), entry, 1) : out.child(0).CloseNested();
      }
      out.CloseNested();
    })(signature);
  };
}

Overload ResolveRow(const Signature& signature) {
  signature.RequireCount(1, kAnyNumber);
  Schema fields;
  for (const Type& type : signature.types) fields.push_back({fmt::format("f{}", fields.size()), type});
  return {signature.types, Type::Row(fields), [](const Call& call) {
            Column result(call.result);
            for (std::size_t row = 0; row < call.rows; ++row) {
              for (std::size_t i = 0; i < call.arguments.size(); ++i) result.child(i).AppendRange(call[i], row, 1);
              result.CloseNested();
            }
            return result;
          }};
}

}  // namespace

void AddArrayFunctions(FunctionTable& table) {
  const Type text = TypeKind::kString;
  table.Define("array_position(array, x)", "Where it first is, or 0.") = ResolvePosition;
  table.Define("element(array)", "Its only element, or NULL if it has none.") = ResolveElement;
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
  table.Define("map[key, value, ...]", "A map. In a YAML job, with round brackets.") = ResolveMap;
  table.Define("map_keys(map)", "An array of its keys.") = OfMap(0);
  table.Define("map_values(map)", "An array of its values.") = OfMap(1);
  table.Define("map_entries(map)", "An array of rows with `key` and `value`.") = OfMap(std::nullopt);
  table.Define("map_from_entries(array)", "The reverse, sorted by key. Of equal keys the last counts.") =
      ResolveFromEntries;
  table.Define("row(a, b, ...)", "A row with the fields `f0`, `f1` and so on. A cast renames them.") = ResolveRow;
}

}  // namespace weir

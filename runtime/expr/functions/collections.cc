// Maps and rows, and the ways into all nested values.

#include "runtime/base/text.h"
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
Overload ResolveSubscript(const Signature& signature) {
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

bool RecursLater(const Call& call, std::size_t key, std::size_t row) {
  for (std::size_t later = key + 2; later < call.arguments.size(); later += 2) {
    if (call[later].GetString(row) == call[key].GetString(row)) return true;
  }
  return false;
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
                if (RecursLater(call, i, row)) continue;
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

void AddCollectionFunctions(FunctionTable& table) {
  table["."] = ResolveField;
  table["[]"] = ResolveSubscript;
  table.Define("cardinality(collection)", "The elements of an array or a map.") = ResolveCardinality;
  table.Define("map[key, value, ...]", "A map. Of equal keys the last counts. In a YAML job, with round brackets.") =
      ResolveMap;
  table.Define("map_keys(map)", "An array of its keys.") = OfMap(0);
  table.Define("map_values(map)", "An array of its values.") = OfMap(1);
  table.Define("map_entries(map)", "An array of rows with `key` and `value`.") = OfMap(std::nullopt);
  table.Define("map_from_entries(array)", "The reverse, sorted by key. Of equal keys the last counts.") =
      ResolveFromEntries;
  table.Define("row(a, b, ...)", "A row with the fields `f0`, `f1` and so on. A cast renames them.") = ResolveRow;
}

}  // namespace weir

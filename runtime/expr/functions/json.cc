#include <variant>

#include "runtime/base/text.h"
#include "runtime/data/value_printer.h"
#include "runtime/expr/functions/exact_json.h"
#include "runtime/expr/functions/kernels.h"

namespace weir {
namespace {

namespace json = boost::json;

const Type kText = TypeKind::kString;
constexpr std::size_t kMaxIndexDigits = 9;

struct Wildcard {};
using Path = std::vector<std::variant<std::string, std::size_t, Wildcard>>;

Path ReadPath(const std::string& written) {
  const auto refuse = [&] {
    Throw(Fault::kInvalid, "takes a path such as $.a[*].b[0] or $['a b'], without filters or .., not {}",
          Quote(written));
  };
  Text rest = Trim(written);
  if (rest.starts_with("lax ") || rest.starts_with("strict ")) rest = Trim(rest.substr(rest.find(' ')));
  if (!rest.starts_with('$')) refuse();
  Path path;
  for (rest.remove_prefix(1); !rest.empty();) {
    if (rest.starts_with(".[")) rest.remove_prefix(1);
    const bool bracket = rest[0] == '[';
    const std::size_t end = std::min(bracket ? rest.find(']') : rest.find_first_of(".[", 1), rest.size());
    const Text step = rest.substr(1, end - 1);
    if ((!bracket && rest[0] != '.') || (bracket && end == rest.size()) || step.empty()) refuse();
    if (step == "*") {
      path.emplace_back(Wildcard());
    } else if (step.size() >= 2 && (step[0] == '\'' || step[0] == '"') && step.back() == step[0]) {
      path.emplace_back(std::string(step.substr(1, step.size() - 2)));
    } else if (bracket) {
      if (step.size() > kMaxIndexDigits || !std::ranges::all_of(step, IsDigit)) refuse();
      path.emplace_back(std::stoul(std::string(step)));
    } else {
      path.emplace_back(std::string(step));
    }
    rest.remove_prefix(end + (bracket ? 1 : 0));
  }
  return path;
}

// The step is a name or an index.
const json::value* ChildOf(const json::value& parent, const Path::value_type& step) {
  if (const auto* name = std::get_if<std::string>(&step))
    return parent.is_object() ? parent.as_object().if_contains(*name) : nullptr;
  return parent.is_array() ? parent.as_array().if_contains(std::get<std::size_t>(step)) : nullptr;
}

// With a wildcard, an array of all that is found.
std::optional<json::value> Follow(const json::value& document, const Path& path) {
  std::vector<const json::value*> found{&document};
  bool several = false;
  for (const auto& step : path) {
    const bool is_wild = std::holds_alternative<Wildcard>(step);
    several = several || is_wild;
    for (const json::value* at : std::exchange(found, {})) {
      if (!is_wild) {
        if (const json::value* child = ChildOf(*at, step)) found.push_back(child);
      } else if (at->is_object()) {
        for (const auto& field : at->as_object()) found.push_back(&field.value());
      } else if (at->is_array()) {
        for (const json::value& element : at->as_array()) found.push_back(&element);
      }
    }
  }
  if (found.empty()) return std::nullopt;
  if (!several) return *found[0];
  json::array all;
  for (const json::value* each : found) all.push_back(*each);
  return all;
}

// `append(found, result)` is given null where the text is not JSON, or has no such path.
template <typename Append>
Resolver AtPath(const Type& result, Append append) {
  return [=](const Signature& signature) {
    signature.Match({kText, kText});
    return RowFunction({kText, kText}, 0, result,
                       [append, path = ReadPath(signature.ConstantText(1, "its path"))](const Call& call,
                                                                                        std::size_t row, Column& out) {
                         const std::optional<json::value> document = ParseExactJson(call[0].GetString(row));
                         const std::optional<json::value> found = document ? Follow(*document, path) : std::nullopt;
                         append(found ? &*found : nullptr, out);
                       })(signature);
  };
}

Resolver Builder(bool object) {
  return [object](const Signature& signature) {
    std::vector<Type> parameters = signature.types;
    for (std::size_t i = 0; object && i < parameters.size(); i += 2) parameters[i] = kText;
    if (object && parameters.size() % 2 != 0) throw Error(Fault::kInvalid, "takes keys and values in turn");
    return Overload{parameters, kText, [object](const Call& call) {
                      Column result(kText);
                      for (std::size_t row = 0; row < call.rows; ++row) {
                        std::string text = object ? "{" : "[";
                        for (std::size_t i = 0; i < call.arguments.size(); ++i) {
                          const bool is_key = object && i % 2 == 0;
                          if (call[i].IsNull(row) && is_key) call.Fail(row, "a JSON object's key cannot be NULL");
                          if (call[i].IsNull(row) && !object) continue;
                          AppendJson(text.append(text.size() == 1 ? "" : object && !is_key ? ":" : ","), call[i], row);
                        }
                        result.Append(text.append(object ? "}" : "]"));
                      }
                      return result;
                    }};
  };
}

}  // namespace

void AddJsonFunctions(FunctionTable& table) {
  table.Define("json_value(s, path [RETURNING type] [DEFAULT x ON EMPTY])",
               "The text, number or boolean at a path such as `'$.a.b[0]'`, or else NULL.") =
      AtPath(kText, [](const json::value* found, Column& out) {
        if (found != nullptr && !found->is_structured() && !found->is_null()) out.Append(PlainTextOf(*found));
      });
  table.Define(
      "json_query(s, path)",
      "The object or array there, as JSON, or else NULL. With `*` in the path, an array of all that is found.") =
      AtPath(kText, [](const json::value* found, Column& out) {
        if (found != nullptr && found->is_structured()) out.Append(WriteExactJson(*found));
      });
  table.Define("json_exists(s, path)", "Whether anything is there.") =
      AtPath(TypeKind::kBoolean, [](const json::value* found, Column& out) { out.Append<Boolean>(found != nullptr); });
  table.Define("json_object(key VALUE x, ...)", "An object, as text. A text in it stays a text, even if it is JSON.") =
      Builder(true);
  table.Define("json_array(a, b, ...)", "An array, as text, without the NULLs.") = Builder(false);
  table.Define("json_string(x)", "Any value as JSON.") = [](const Signature& signature) {
    signature.RequireCount(1, 1);
    return RowFunction(signature.types, 0, kText, [](const Call& call, std::size_t row, Column& out) {
      std::string text;
      AppendJson(text, call[0], row);
      out.Append(text);
    })(signature);
  };
  table["is json"] = RowFunction({kText}, 0, TypeKind::kBoolean, [](const Call& call, std::size_t row, Column& out) {
    out.Append<Boolean>(ParseExactJson(call[0].GetString(row)).has_value());
  });
}

}  // namespace weir

#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "weir/decimal.h"
#include "weir/types.h"

namespace weir {
inline namespace v1 {
namespace detail {

/// The engine's limit, which also keeps sums of times from overflowing.
inline constexpr Duration kLongestDuration = std::chrono::years(1000);

inline std::string Quoted(std::string_view text) { return '"' + std::string(text) + '"'; }

/// A name as SQL and the spelling of types take it.
inline std::string Backticked(const std::string& name) { return '`' + name + '`'; }

template <typename T, template <typename...> class Template>
inline constexpr bool kIs = false;
template <template <typename...> class Template, typename... Arguments>
inline constexpr bool kIs<Template<Arguments...>, Template> = true;

template <typename T>
inline constexpr bool kIsDecimal = false;
template <int Digits, int Places>
inline constexpr bool kIsDecimal<Decimal<Digits, Places>> = true;

template <typename T>
concept Struct = requires(const T& value) { value.weir_fields(); };

/// What has fields of its own. A row of any other type is the one column `value`.
template <typename T>
concept Record = Struct<T> || kIs<T, std::tuple>;

template <typename T>
concept Integer = std::signed_integral<T> && (sizeof(T) == 4 || sizeof(T) == 8);

/// What lies in a column, and in a state, just as it does in memory.
template <typename T>
concept Plain = Integer<T> || std::is_same_v<T, double> || std::is_same_v<T, Timestamp> || kIsDecimal<T>;

template <typename T>
concept Text = std::is_same_v<T, std::string> || std::is_same_v<T, std::string_view>;

/// References to the fields of a row.
template <typename T>
decltype(auto) FieldsOf(T& row) {
  if constexpr (Struct<std::remove_const_t<T>>) {
    return row.weir_fields();
  } else if constexpr (kIs<std::remove_const_t<T>, std::tuple>) {
    return (row);
  } else {
    return std::tie(row);
  }
}

template <typename T, typename Visit>
void ForEachField(T& row, Visit&& visit) {
  std::apply([&](auto&... fields) { (visit(fields), ...); }, FieldsOf(row));
}

enum class Layout { kFixed, kBytes, kList, kRow };

/// What a C++ type is to the engine. As a field, it also has a name.
struct Type {
  std::string spelling;
  Layout layout = Layout::kFixed;
  std::size_t width = 0;
  /// An array's element, a map's key and value, or a row's fields.
  std::vector<Type> children = {};
  bool optional = false;
  std::string name = {};
};

inline Type RowOfFields(std::vector<Type> fields) {
  std::string listed;
  for (const Type& field : fields)
    listed += (listed.empty() ? "" : ", ") + Backticked(field.name) + " " + field.spelling;
  return {"row<" + listed + ">", Layout::kRow, 0, std::move(fields)};
}

/// Gives the fields the names of a list with commas, and numbers those that it leaves out.
inline void NameFields(std::vector<Type>& fields, std::string_view names) {
  for (std::size_t i = 0; i < fields.size(); ++i) {
    for (; !names.empty() && names[0] != ','; names.remove_prefix(1)) {
      if (names[0] != ' ') fields[i].name += names[0];
    }
    if (!names.empty()) names.remove_prefix(1);
    if (fields[i].name.empty()) fields[i].name = "_" + std::to_string(i + 1);
  }
}

template <typename T>
Type TypeOf();

/// The columns of rows of T, as the children of a row.
template <typename T>
Type RowTypeOf() {
  using Fields = std::remove_cvref_t<decltype(FieldsOf(std::declval<T&>()))>;
  std::vector<Type> fields = []<typename... Each>(std::tuple<Each...>*) {
    return std::vector<Type>{TypeOf<std::remove_cvref_t<Each>>()...};
  }(static_cast<Fields*>(nullptr));
  if constexpr (Struct<T>) {
    NameFields(fields, T::weir_field_names());
  } else {
    NameFields(fields, Record<T> ? "" : "value");
  }
  return RowOfFields(std::move(fields));
}

inline Type ArrayOf(Type element) { return {"array<" + element.spelling + ">", Layout::kList, 0, {element}}; }

template <int Digits, int Places>
Type DecimalTypeOf(Decimal<Digits, Places> value) {
  return {"decimal(" + std::to_string(Digits) + "," + std::to_string(Places) + ")", Layout::kFixed, sizeof value};
}

template <typename T>
Type TypeOf() {
  if constexpr (std::is_same_v<T, bool>) {
    return {"boolean", Layout::kFixed, 1};
  } else if constexpr (Integer<T>) {
    return {sizeof(T) == 4 ? "int" : "bigint", Layout::kFixed, sizeof(T)};
  } else if constexpr (std::is_same_v<T, double>) {
    return {"double", Layout::kFixed, 8};
  } else if constexpr (std::is_same_v<T, Timestamp>) {
    return {"timestamp", Layout::kFixed, 8};
  } else if constexpr (std::is_same_v<T, Date>) {
    return {"date", Layout::kFixed, 4};
  } else if constexpr (kIsDecimal<T>) {
    return DecimalTypeOf(T());
  } else if constexpr (Text<T> || std::is_same_v<T, Bytes>) {
    return {Text<T> ? "string" : "bytes", Layout::kBytes};
  } else if constexpr (kIs<T, std::optional>) {
    static_assert(!kIs<typename T::value_type, std::optional>,
                  "an optional cannot hold an optional: there is one NULL");
    Type type = TypeOf<typename T::value_type>();
    type.optional = true;
    return type;
  } else if constexpr (kIs<T, std::vector>) {
    return ArrayOf(TypeOf<typename T::value_type>());
  } else if constexpr (kIs<T, std::map>) {
    static_assert(std::is_same_v<typename T::key_type, std::string>,
                  "the keys of a std::map field must be std::string");
    const Type value = TypeOf<typename T::mapped_type>();
    return {"map<string," + value.spelling + ">", Layout::kList, 0, {TypeOf<std::string>(), value}};
  } else if constexpr (Record<T>) {
    return RowTypeOf<T>();
  } else {
    static_assert(Record<T>,
                  "Weir has no column of this type. Use bool, std::int32_t, std::int64_t, double, std::string, "
                  "weir::Bytes, weir::Timestamp, weir::Date, weir::Decimal, std::optional, std::vector, "
                  "std::map<std::string, T>, or a struct that has WEIR_FIELDS");
    return {};
  }
}

/// Which of T's columns a member is.
template <typename T, typename Member>
std::size_t IndexOf(Member T::* member) {
  const T probe{};
  std::size_t index = 0;
  bool found = false;
  ForEachField(probe, [&](const auto& field) {
    found = found || static_cast<const void*>(&field) == &(probe.*member);
    if (!found) ++index;
  });
  if (!found) throw Error("a member is used as a column, but is not in its struct's WEIR_FIELDS");
  return index;
}

template <typename T, typename Member>
std::string NameOf(Member T::* member) {
  return RowTypeOf<T>().children[IndexOf(member)].name;
}

}  // namespace detail
}  // namespace v1
}  // namespace weir

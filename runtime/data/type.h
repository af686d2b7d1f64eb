#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/base/bytes.h"

namespace weir {

enum class TypeKind : std::uint8_t {
  kNull,     ///< The type of a bare NULL, until it meets another.
  kBoolean,  ///< uint8_t, 0 or 1
  kInt,      ///< int32_t
  kBigInt,   ///< int64_t
  kDecimal,  ///< Int128, scaled
  kDouble,   ///< double
  kString,   ///< UTF-8
  kBytes,
  kDate,       ///< int32_t, days since 1970
  kTimestamp,  ///< int64_t, microseconds since 1970 UTC
  kInterval,   ///< int64_t, microseconds
  kArray,      ///< One child.
  kMap,        ///< Two children: string keys, and values.
  kRow,        ///< A child for each field.
};

struct Field;
using Schema = std::vector<Field>;

/// A column's type. Every type is nullable. Cheap to copy.
class Type {
 public:
  /// For kinds that have no parameters. Implicit, so that a kind can stand for its type.
  Type(TypeKind kind = TypeKind::kNull) : kind_(kind) {}

  static Type Decimal(int precision, int scale);
  static Type Array(Type element);
  static Type Map(Type value);
  static Type Row(Schema fields);
  /// SQL's TIMESTAMP_LTZ in a session with this zone: an instant, which converts to the time that local clocks show.
  /// With no zone it is a plain timestamp.
  static Type Instant(std::string zone);

  TypeKind kind() const { return kind_; }
  int precision() const { return precision_; }
  int scale() const { return scale_; }
  const Schema& children() const;
  std::string zone() const { return zone_ ? *zone_ : ""; }

  bool IsInteger() const { return kind_ == TypeKind::kInt || kind_ == TypeKind::kBigInt; }
  bool IsNumeric() const { return kind_ >= TypeKind::kInt && kind_ <= TypeKind::kDouble; }
  bool IsVariableWidth() const { return kind_ == TypeKind::kString || kind_ == TypeKind::kBytes; }
  bool IsNested() const { return kind_ >= TypeKind::kArray; }

  /// Bytes a value, or 0 for strings, bytes and nested types.
  std::size_t Width() const {
    constexpr std::uint8_t kWidths[] = {1, 1, 4, 8, 16, 8, 0, 0, 4, 8, 8, 0, 0, 0};
    return kWidths[static_cast<std::size_t>(kind_)];
  }

  /// As a job file spells it.
  std::string ToString() const;

  bool operator==(const Type& other) const;

 private:
  TypeKind kind_;
  std::uint8_t precision_ = 0;
  std::uint8_t scale_ = 0;
  std::shared_ptr<const Schema> children_;
  std::shared_ptr<const std::string> zone_;
};

struct Field {
  std::string name;
  Type type;

  bool operator==(const Field&) const = default;
};

std::optional<std::size_t> FindField(const Schema& schema, std::string_view name);
std::vector<std::string> FieldNames(const Schema& schema);

/// "a int, b string", with odd names in backticks.
std::string ToString(const Schema& schema);

/// Calls `visit` with a zero of the C++ type that holds a value of `type`, which must have a fixed width.
template <typename Visitor>
decltype(auto) VisitFixedWidth(const Type& type, Visitor&& visit) {
  switch (type.kind()) {
    case TypeKind::kInt:
    case TypeKind::kDate:
      return visit(std::int32_t{});
    case TypeKind::kBigInt:
    case TypeKind::kTimestamp:
    case TypeKind::kInterval:
      return visit(std::int64_t{});
    case TypeKind::kDecimal:
      return visit(Int128{});
    case TypeKind::kDouble:
      return visit(double{});
    default:
      WEIR_CHECK(type.Width() == 1);
      return visit(std::uint8_t{});
  }
}

}  // namespace weir

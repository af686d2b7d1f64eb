#pragma once

#include <functional>
#include <optional>

#include "runtime/config/setting.h"
#include "runtime/data/column.h"
#include "runtime/expr/syntax.h"
#include "runtime/proto/plan.pb.h"

namespace weir {

/// An expression with its names and types settled.
struct Bound {
  proto::Expression expression;
  Type type;
  /// Its one value, if that is the same for every row.
  ColumnPtr constant;
  bool reads_clock = false;

  static Bound OfColumn(std::size_t index, const Type& type);
  static Bound OfText(std::string_view text);
  static Bound OfNumber(std::int64_t number);
  static Bound OfNull(const Type& type);

  /// The same steps, whatever their text.
  bool SameAs(const Bound& other) const;

  /// With each column that it reads replaced by the one that `renumber` gives.
  Bound Renumbered(const std::function<std::uint32_t(std::uint32_t)>& renumber) const;

  /// The column's index, if the expression is no more than a column.
  std::optional<std::uint32_t> AsColumn() const;

  /// Adds the columns that it reads.
  void CollectColumns(Selection& columns) const;
};

/// Sees each part of an expression first, and may bind it in its own way. This is how aggregates are found.
using BindHook = std::function<std::optional<Bound>(const Syntax&)>;

/// Types an expression over the columns of `schema`. These throw a TextError.
Bound Bind(const Syntax& syntax, const Schema& schema, const BindHook& hook = nullptr);
Bound BindCondition(const Syntax& syntax, const Schema& schema);
Bound Convert(Bound value, const Type& type, std::size_t offset);
Bound BindFunction(const std::string& name, std::vector<Bound> arguments, std::size_t offset);
Bound AsCondition(Bound value, std::size_t offset);

/// Parses a setting's text and gives it to `bind`. An error points into the setting.
Bound BindSetting(const Setting& setting, const std::function<Bound(const Syntax&)>& bind);
Bound BindSetting(const Setting& setting, const Schema& schema);
Bound BindConditionSetting(const Setting& setting, const Schema& schema);

}  // namespace weir

#include <cmath>
#include <limits>

#include "runtime/base/text.h"
#include "runtime/data/value_parser.h"
#include "runtime/data/value_printer.h"
#include "runtime/expr/functions/kernels.h"

namespace weir {
namespace {

bool IsExact(const Type& type) {
  return type.IsInteger() || type.kind() == TypeKind::kDecimal || type == TypeKind::kBoolean;
}

void FailOverflow(const Call& call, std::size_t row) {
  call.Fail(row, fmt::format("{} overflows {}", Show(call[0], row), call.result.ToString()));
}

// Integers drop a fraction, and decimals round it.
void AppendExact(const Call& call, std::size_t row, Scaled number, Column& out) {
  const Type& type = call.result;
  if (type == TypeKind::kBoolean) return out.Append<Boolean>(number.value != 0 ? 1 : 0);
  if (type.kind() == TypeKind::kDecimal) {
    const std::optional<Int128> value = Rescale(number, type.scale());
    return value && FitsDigits(*value, type.precision()) ? out.Append(*value) : FailOverflow(call, row);
  }
  const Int128 whole = number.scale == 0 ? number.value : number.value / PowerOfTen(number.scale);
  if (type == TypeKind::kInt && whole == static_cast<std::int32_t>(whole))
    return out.Append(static_cast<std::int32_t>(whole));
  if (type == TypeKind::kBigInt && whole == static_cast<std::int64_t>(whole))
    return out.Append(static_cast<std::int64_t>(whole));
  FailOverflow(call, row);
}

bool HoldsAll(const Type& decimal, const Type& other) {
  return decimal.scale() >= other.scale() && decimal.precision() - decimal.scale() >= other.precision() - other.scale();
}

Column FromExact(const Call& call) {
  const int scale = call[0].type().scale();
  return VisitFixedWidth(call[0].type(), [&]<typename T>(T) {
    const T* values = call[0].Values<T>();
    if (call.result == TypeKind::kDouble) {
      return MapAll<double>(call, [&](std::size_t row) {
        return scale == 0 ? static_cast<double>(values[row]) : DecimalToDouble(static_cast<Int128>(values[row]), scale);
      });
    }
    if (std::is_same_v<T, std::int32_t> && call.result == TypeKind::kBigInt) {
      return MapAll<std::int64_t>(call, [&](std::size_t row) { return static_cast<std::int64_t>(values[row]); });
    }
    if (call.result.kind() == TypeKind::kDecimal && call[0].type().IsNumeric() &&
        HoldsAll(call.result, AsDecimal(call[0].type()))) {
      const auto factor = static_cast<UInt128>(PowerOfTen(call.result.scale() - scale));
      return MapAll<Int128>(
          call, [&](std::size_t row) { return static_cast<Int128>(static_cast<Int128>(values[row]) * factor); });
    }
    return MapPresent(call, [&](std::size_t row, Column& out) {
      AppendExact(call, row, {static_cast<Int128>(values[row]), scale}, out);
    });
  });
}

Column FromDouble(const Call& call) {
  return MapPresent(call, [&](std::size_t row, Column& out) {
    const auto value = call[0].Get<double>(row);
    if (call.result == TypeKind::kBoolean) return out.Append<Boolean>(value != 0 ? 1 : 0);
    if (!std::isfinite(value) || std::fabs(value) >= 1e38) return FailOverflow(call, row);
    if (call.result.IsInteger()) return AppendExact(call, row, {static_cast<Int128>(value), 0}, out);
    // Through its shortest spelling, so that 0.285 rounds as it reads.
    Int128 scaled = 0;
    const DecimalParse parsed =
        ParseDecimal(fmt::format("{}", value), call.result.precision(), call.result.scale(), Rounding::kHalfUp, scaled);
    parsed == DecimalParse::kOk ? out.Append(scaled) : FailOverflow(call, row);
  });
}

Column ToText(const Call& call) {
  std::string text;
  return MapPresent(call, [&](std::size_t row, Column& out) {
    text.clear();
    AppendText(text, call[0], row);
    out.Append(text);
  });
}

Column BetweenTextAndBytes(const Call& call) {
  return MapPresent(call, [&](std::size_t row, Column& out) {
    const Text bytes = call[0].GetString(row);
    if (call.result == TypeKind::kString && !IsUtf8(bytes)) return call.Fail(row, "the bytes are not UTF-8 text");
    out.Append(bytes);
  });
}

Column FromTextIn(const TimeZone& zone, const Call& call) {
  const ValueParser parser(call.result, {"", zone}, Rounding::kHalfUp);
  return MapPresent(call, [&](std::size_t row, Column& out) {
    if (!parser.Append(call[0].GetString(row), out)) call.Fail(row, parser.Complaint(call[0].GetString(row)));
  });
}

Column DateToTimestamp(const Call& call) {
  return MapPresent(call, [&](std::size_t row, Column& out) { out.Append(call[0].Get<std::int32_t>(row) * kDay); });
}

Column TimestampToDate(const Call& call) {
  return MapAll<std::int32_t>(
      call, [&](std::size_t row) { return static_cast<std::int32_t>(FloorDiv(call[0].Get<Micros>(row), kDay)); });
}

Kernel CastKernel(const Type& from, const Type& to);

// Between an instant and any other type, by way of the local time.
Kernel ZonedCast(const Type& from, const Type& to) {
  const Type local = TypeKind::kTimestamp;
  const bool to_local = !from.zone().empty();
  const TimeZone zone = TimeZone::Named(to_local ? from.zone() : to.zone());
  if (from == TypeKind::kString) return [zone](const Call& call) { return FromTextIn(zone, call); };
  const Kernel shift = [zone, to_local](const Call& call) {
    return MapPresent(call, [&](std::size_t row, Column& out) {
      const Micros time = to_local ? zone.ToLocal(call[0].Get<Micros>(row)) : zone.FromLocal(call[0].Get<Micros>(row));
      IsValidTimestamp(time) ? out.Append(time) : FailOverflow(call, row);
    });
  };
  return [local, first = to_local ? shift : CastKernel(from, local),
          second = to_local ? CastKernel(local, to) : shift](const Call& call) {
    const ColumnPtr between = Share(first({call.arguments, call.rows, local, call.now, call.errors}));
    return second({{&between, 1}, call.rows, call.result, call.now, call.errors});
  };
}

// Part by part. The fields of a row go by their order, not by their names.
Kernel NestedCast(const Type& from, const Type& to) {
  std::vector<Kernel> parts;
  parts.reserve(to.children().size());
  for (std::size_t i = 0; i < to.children().size(); ++i)
    parts.push_back(CastKernel(from.children()[i].type, to.children()[i].type));
  return [parts](const Call& call) {
    std::vector<Column> converted;
    std::map<std::uint32_t, std::string> failures;
    for (std::size_t i = 0; i < parts.size(); ++i) {
      const ColumnPtr part(call.arguments[0], &call[0].child(i));
      RowErrors errors;
      converted.push_back(parts[i]({{&part, 1}, part->size(), call.result.children()[i].type, call.now, errors}));
      for (RowError& error : errors) failures.emplace(error.row, std::move(error.reason));
    }
    const bool is_row = call.result.kind() == TypeKind::kRow;
    return MapPresent(call, [&](std::size_t row, Column& out) {
      const std::uint32_t first = is_row ? row : call[0].Offset(row);
      const std::uint32_t end = is_row ? row + 1 : call[0].Offset(row + 1);
      if (const auto failure = failures.lower_bound(first); failure != failures.end() && failure->first < end)
        return call.Fail(row, failure->second);
      for (std::size_t i = 0; i < converted.size(); ++i) out.child(i).AppendRange(converted[i], first, end - first);
      out.CloseNested();
    });
  };
}

Kernel CastKernel(const Type& from, const Type& to) {
  if (from == to) return [](const Call& call) { return call[0]; };
  if (from == TypeKind::kNull) return [](const Call& call) { return MapPresent(call, [](std::size_t, Column&) {}); };
  if (!from.zone().empty() && !to.zone().empty())
    return [](const Call& call) {
      return MapAll<Micros>(call, [&](std::size_t row) { return call[0].Get<Micros>(row); });
    };
  if (!from.zone().empty() || !to.zone().empty()) return ZonedCast(from, to);
  if (from.IsVariableWidth() && to.IsVariableWidth()) return BetweenTextAndBytes;
  if (to == TypeKind::kString) return ToText;
  if (from == TypeKind::kString && to != TypeKind::kNull && to.kind() < TypeKind::kInterval)
    return [](const Call& call) { return FromTextIn({}, call); };
  if (IsExact(from) && (IsExact(to) || to == TypeKind::kDouble)) return FromExact;
  if (from == TypeKind::kDouble && IsExact(to)) return FromDouble;
  if (from.IsNested() && from.kind() == to.kind() && from.children().size() == to.children().size())
    return NestedCast(from, to);
  if (from == TypeKind::kDate && to == TypeKind::kTimestamp) return DateToTimestamp;
  if (from == TypeKind::kTimestamp && to == TypeKind::kDate) return TimestampToDate;
  const char* advice = from.IsNumeric() && to == TypeKind::kTimestamp
                           ? "; say the unit, as in TO_TIMESTAMP_LTZ(value, 3) for milliseconds"
                       : from == TypeKind::kTimestamp && to.IsNumeric() ? "; use EXTRACT(EPOCH FROM value)"
                                                                        : "";
  Throw(Fault::kInvalid, "cannot turn {} into {}{}", from.ToString(), to.ToString(), advice);
}

Overload ResolveCast(const Signature& signature) {
  return {signature.types, signature.target, CastKernel(signature.types[0], signature.target)};
}

Overload ResolveTryCast(const Signature& signature) {
  Overload overload = ResolveCast(signature);
  overload.kernel = [cast = overload.kernel](const Call& call) {
    RowErrors errors;
    Column result = cast({call.arguments, call.rows, call.result, call.now, errors});
    for (const RowError& error : errors) result.SetNull(error.row);
    return result;
  };
  return overload;
}

}  // namespace

std::string Show(const Column& column, std::size_t row) {
  std::string text;
  AppendText(text, column, row);
  return column.type().IsVariableWidth() ? Quote(text) : text;
}

void AddCasts(FunctionTable& table) {
  table["cast"] = ResolveCast;
  table["try_cast"] = ResolveTryCast;
}

}  // namespace weir

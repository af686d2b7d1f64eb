#include <algorithm>

#include "runtime/base/text.h"
#include "runtime/data/decimal.h"
#include "runtime/expr/functions/kernels.h"
#include "runtime/time/calendar.h"
#include "runtime/time/date_pattern.h"

namespace weir {
namespace {

const Type kTimestamp = TypeKind::kTimestamp;
const Type kText = TypeKind::kString;
const Type kNumber = TypeKind::kBigInt;

void AppendTime(const Call& call, std::size_t row, Int128 time, Column& out) {
  if (time < kMinTimestamp || time > kMaxTimestamp) return call.Fail(row, "the time overflows the years 1 to 9999");
  out.Append(static_cast<Micros>(time));
}

// A function whose first argument names a unit of time: `append(unit, call, row, result)`.
template <typename Append>
Resolver OfUnit(const std::vector<Type>& parameters, const Type& result, Append append) {
  return [=](const Signature& signature) {
    signature.Match(parameters);
    const TimeUnit unit = TimeUnit::Named(signature.ConstantText(0, "a unit of time"));
    return RowFunction(parameters, 0, result, [=](const Call& call, std::size_t row, Column& out) {
      append(unit, call, row, out);
    })(signature);
  };
}

Overload ResolveInterval(const Signature& signature) {
  signature.RequireCount(2, 2);
  const TimeUnit unit = TimeUnit::Named(signature.ConstantText(0, "a unit of time"));
  if (unit.months != 0)
    Throw(Fault::kInvalid, "of months or years has no fixed length; it can only be added to a time, or taken from one");
  const std::string amount = signature.ConstantText(1, "its length");
  Int128 millionths = 0;
  const bool parsed = ParseDecimal(Trim(amount), 24, 6, Rounding::kRefuse, millionths) == DecimalParse::kOk;
  const Int128 span = millionths * unit.span / 1'000'000;
  if (!parsed || span > kMaxSpan || span < -kMaxSpan)
    Throw(Fault::kInvalid, "needs a number that comes to at most 1,000 years, not {}", Quote(amount));
  return RowFunction({kText, kText}, 0, TypeKind::kInterval, [span](const Call&, std::size_t, Column& out) {
    out.Append(static_cast<Micros>(span));
  })(signature);
}

// The time is the last argument.
Resolver Extractor(const std::vector<Type>& parameters, std::string_view part_name) {
  return RowFunction(parameters, 0, kNumber,
                     [part = TimePartNamed(part_name)](const Call& call, std::size_t row, Column& out) {
                       out.Append(part(call.arguments.back()->Get<Micros>(row)));
                     });
}

Overload ResolveExtract(const Signature& signature) {
  signature.RequireCount(2, 2);
  const std::string part = signature.ConstantText(0, "a part of a time");
  return Extractor({kText, Type::Instant(part == "epoch" ? signature.types[1].zone() : "")}, part)(signature);
}

Overload ResolveDateFormat(const Signature& signature) {
  const std::vector<Type> parameters =
      signature.Match({Type::Instant(signature.types.size() > 2 ? signature.types[0].zone() : ""), kText, kText}, 1);
  const DatePattern pattern(signature.ConstantText(1, "its pattern"));
  const TimeZone zone = TimeZone::Named(parameters.size() > 2 ? signature.ConstantText(2, "its time zone") : "");
  return {parameters, kText, [=](const Call& call) {
            // Neighbouring rows mostly have the same text.
            const Micros resolution = pattern.Resolution();
            Micros start = kEndOfTime;
            Buffer last;
            std::string text;
            return MapPresent(call, [&](std::size_t row, Column& out) {
              const Micros time = zone.IsUtc() ? call[0].Get<Micros>(row) : zone.ToLocal(call[0].Get<Micros>(row));
              if (time < start || time - start >= resolution) {
                start = FloorTo(time, resolution);
                text.clear();
                pattern.Append(text, time);
                last.Truncate(0);
                last.Append(text);
              }
              out.AppendFromBuffer(last.view());
            });
          }};
}

Overload ResolveToTimestamp(const Signature& signature) {
  const bool has_pattern = signature.Match({kText, kText}, 1).size() > 1;
  const std::string written = has_pattern ? signature.ConstantText(1, "its pattern") : "ISO 8601";
  const TimestampFormat format(has_pattern ? DatePattern(written).ToStrftime() : "", {});
  return RowFunction({kText, kText}, 1, kTimestamp, [=](const Call& call, std::size_t row, Column& out) {
    if (const std::optional<Micros> time = format.Parse(call[0].GetString(row))) return out.Append(*time);
    call.Fail(row, fmt::format("{} is not a time in the form {}", Show(call[0], row), written));
  })(signature);
}

void FromEpoch(const Call& call, std::size_t row, Column& out) {
  const std::int64_t digits = call.arguments.size() > 1 ? call[1].Get<std::int64_t>(row) : 3;
  if (digits < 0 || digits > 6)
    return call.Fail(row, "the precision must be from 0, for seconds, to 6, for microseconds");
  AppendTime(call, row, call[0].Get<std::int64_t>(row) * PowerOfTen(static_cast<int>(6 - digits)), out);
}

constexpr std::string_view kPlainPattern = "yyyy-MM-dd HH:mm:ss";

// What another function gives, as `append(time, result)` makes it.
template <typename Append>
Resolver ThenOfTime(const Resolver& inner, const Type& result, Append append) {
  return [=](const Signature& signature) {
    Overload overload = inner(signature);
    overload.result = result;
    overload.kernel = [times_of = overload.kernel, append](const Call& call) {
      const Column times = times_of({call.arguments, call.rows, kTimestamp, call.now, call.errors});
      return MapPresent(call, [&](std::size_t row, Column& out) {
        if (!times.IsNull(row)) append(times.Get<Micros>(row), out);
      });
    };
    return overload;
  };
}

Overload ResolveFromUnixTime(const Signature& signature) {
  const bool has_pattern = signature.Match({kNumber, kText}, 1).size() > 1;
  const DatePattern pattern(has_pattern ? signature.ConstantText(1, "its pattern") : std::string(kPlainPattern));
  return RowFunction({kNumber, kText}, 1, kText, [=](const Call& call, std::size_t row, Column& out) {
    Column time(kTimestamp);
    AppendTime(call, row, Int128{call[0].Get<std::int64_t>(row)} * kSecond, time);
    std::string text;
    if (time.size() > 0) pattern.Append(text, time.Get<Micros>(0));
    out.Append(text);
  })(signature);
}

void ConvertZone(const Call& call, std::size_t row, Column& out) {
  static const DatePattern pattern{std::string(kPlainPattern)};
  try {
    const std::optional<Micros> time =
        ParseIsoTimestamp(call[0].GetString(row), TimeZone::Named(std::string(call[1].GetString(row))));
    if (!time) return call.Fail(row, Show(call[0], row) + " is not a time");
    const Micros local = TimeZone::Named(std::string(call[2].GetString(row))).ToLocal(*time);
    if (!IsValidTimestamp(local)) return call.Fail(row, Show(call[0], row) + " is outside the years 1 to 9999 there");
    std::string text;
    pattern.Append(text, local);
    out.Append(text);
  } catch (const Error& error) {
    call.Fail(row, error.what());
  }
}

Resolver TimeOfDay(bool or_null) {
  return [or_null](const Signature& signature) {
    const bool of_text = signature.types[0] == kText;
    return RowFunction({of_text ? kText : kTimestamp}, 0, kText,
                       [of_text, or_null](const Call& call, std::size_t row, Column& out) {
                         static const DatePattern pattern("HH:mm:ss");
                         const std::optional<Micros> time =
                             of_text ? ParseIsoTimestamp("1970-01-01 " + std::string(call[0].GetString(row)))
                                     : call[0].Get<Micros>(row);
                         if (!time && or_null) return;
                         if (!time)
                           return call.Fail(row, Show(call[0], row) + " is not a time of day, such as 10:30:00");
                         std::string text;
                         pattern.Append(text, *time);
                         out.Append(text);
                       })(signature);
  };
}

// A batch has watermarks only if some row is behind its own, so no other row may show one.
Overload ResolveWatermark(const Signature& signature) {
  signature.RequireCount(1, 1);
  const Type time = Type::Instant(signature.types[0].zone());
  return RowFunction({time}, 0, time, [](const Call& call, std::size_t row, Column& out) {
    if (call.watermarks != nullptr && call[0].Get<Micros>(row) < call.watermarks->Get<Micros>(row))
      out.Append(std::min(call.watermarks->Get<Micros>(row), kMaxTimestamp));
  })(signature);
}

}  // namespace

void AddTimeFunctions(FunctionTable& table) {
  table["interval"] = ResolveInterval;
  table["time of day"] = TimeOfDay(false);
  table["try time of day"] = TimeOfDay(true);
  table.Define("extract(unit FROM ts)", "A part of a time, or `epoch`, `isodow`, `millisecond` or `microsecond`.") =
      ResolveExtract;
  for (const std::string part : {"year", "quarter", "month", "week", "day", "hour", "minute", "second"}) {
    table.Define(part + "(ts)", "That part of a time.",
                 part == "day" ? std::vector<std::string>{"dayofmonth"} : std::vector<std::string>()) =
        Extractor({kTimestamp}, part);
  }
  table.Define("dayofweek(ts)", "Sunday is 1.") = Extractor({kTimestamp}, "dow");
  table.Define("dayofyear(ts)", "From 1.") = Extractor({kTimestamp}, "doy");
  table.Define("date_format(ts, pattern[, zone])", "As text, by a pattern such as `'yyyy-MM-dd HH:mm'`.") =
      ResolveDateFormat;
  table.Define("to_timestamp(s[, pattern])", "From ISO 8601, or by a pattern.") = ResolveToTimestamp;
  table.Define("to_timestamp_ltz(number[, precision])",
               "From seconds (0), milliseconds (3, the default) or microseconds (6) since 1970.") =
      [](const Signature& signature) {
        return RowFunction({kNumber, kNumber}, 1, Type::Instant(signature.target.zone()), FromEpoch)(signature);
      };
  table.Define("to_date(s[, pattern])", "From ISO 8601, or by a pattern.") =
      ThenOfTime(ResolveToTimestamp, TypeKind::kDate,
                 [](Micros time, Column& out) { out.Append(static_cast<std::int32_t>(FloorDiv(time, kDay))); });
  table.Define("unix_timestamp([s[, pattern]])", "The seconds since 1970, now or of a text.") = ThenOfTime(
      [](const Signature& signature) {
        return signature.types.empty() ? (*Functions().Find("now"))(signature) : ResolveToTimestamp(signature);
      },
      kNumber, [](Micros time, Column& out) { out.Append(FloorDiv(time, kSecond)); });
  table.Define("from_unixtime(seconds[, pattern])", "As text, by default `'yyyy-MM-dd HH:mm:ss'`.") =
      ResolveFromUnixTime;
  table.Define("convert_tz(s, from, to)", "A local time in one zone as one in another, both as text.") =
      RowFunction({kText, kText, kText}, 0, kText, ConvertZone);
  table.Define("date_trunc('unit', ts)", "The start of that unit. Weeks start on Monday.") =
      OfUnit({kText, kTimestamp}, kTimestamp, [](TimeUnit unit, const Call& call, std::size_t row, Column& out) {
        AppendTime(call, row, unit.Floor(call[1].Get<Micros>(row)), out);
      });
  table["date_ceil"] =
      OfUnit({kText, kTimestamp}, kTimestamp, [](TimeUnit unit, const Call& call, std::size_t row, Column& out) {
        const auto time = call[1].Get<Micros>(row);
        AppendTime(call, row, unit.Floor(time) == time ? time : unit.Add(unit.Floor(time), 1), out);
      });
  table.Define("timestampadd(unit, n, ts)", "`n` units later.") = OfUnit(
      {kText, kNumber, kTimestamp}, kTimestamp, [](TimeUnit unit, const Call& call, std::size_t row, Column& out) {
        AppendTime(call, row, unit.Add(call[2].Get<Micros>(row), call[1].Get<std::int64_t>(row)), out);
      });
  table.Define("timestampdiff(unit, from, to)", "The whole units between.") = OfUnit(
      {kText, kTimestamp, kTimestamp}, kNumber, [](TimeUnit unit, const Call& call, std::size_t row, Column& out) {
        out.Append(unit.CountBetween(call[1].Get<Micros>(row), call[2].Get<Micros>(row)));
      });
  table.Define("now()", "The clock. Also `CURRENT_TIMESTAMP`, `LOCALTIMESTAMP` and `CURRENT_DATE`.") =
      [](const Signature& signature) {
        return Overload{
            .parameters = signature.Match({}),
            .result = Type::Instant(signature.target.zone()),
            .kernel = [](const Call& call) { return MapAll<Micros>(call, [&](std::size_t) { return call.now; }); },
            .reads_clock = true};
      };
  table.Define("current_watermark(ts)",
               "For a row whose time is behind the watermark of its split, that watermark. NULL for any other.") =
      ResolveWatermark;
}

}  // namespace weir

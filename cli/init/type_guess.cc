#include "cli/init/type_guess.h"

#include <algorithm>

#include "runtime/base/text.h"
#include "runtime/data/value_parser.h"

namespace weir {
namespace {

using Shape = SampledField::Shape;

// The years 1995 to 2100, in which no number is a time in two of the units.
constexpr Micros kEarliestEpoch = 788'918'400 * kSecond;
constexpr Micros kLatestEpoch = 4'102'444'800 * kSecond;

bool IsNullWord(const std::string& text) {
  return text == "NA" || text == "N/A" || text == "NULL" || text == "null" || text == "\\N";
}

bool AllParse(const Words& values, const Type& type) {
  const ValueParser parser(type);
  Column parsed(type);
  return std::ranges::all_of(values, [&](const std::string& value) { return parser.Append(value, parsed); });
}

std::vector<Micros> ParseTimes(const Words& values, const std::string& format) {
  const TimestampFormat reader(format, {});
  std::vector<Micros> times;
  for (const std::string& value : values) {
    const std::optional<Micros> time = reader.Parse(Trim(value));
    if (!time) return {};
    times.push_back(*time);
  }
  return times;
}

bool IsNamedLikeTime(const std::string& name) {
  const std::string lower = AsciiLower(name);
  const auto has = [&](std::string_view part) { return lower.find(part) != std::string::npos; };
  return has("time") || has("date") || has("epoch") || has("created") || has("updated") || lower == "ts" ||
         lower == "t" || lower == "at" || lower.ends_with("_ts") || lower.ends_with("_at") || name.ends_with("At");
}

std::optional<TypeGuess> GuessEpoch(const std::string& name, const Words& values) {
  if (!IsNamedLikeTime(name)) return std::nullopt;
  for (const std::string format : {"epoch_seconds", "epoch_millis", "epoch_micros"}) {
    std::vector<Micros> times = ParseTimes(values, format);
    if (times.empty() || std::ranges::min(times) < kEarliestEpoch || std::ranges::max(times) > kLatestEpoch) continue;
    return TypeGuess{TypeKind::kTimestamp, format,
                     "check the unit: it makes the first value " + FormatTimestamp(times[0]), times};
  }
  return std::nullopt;
}

std::optional<TypeGuess> GuessWrittenTime(const Words& values) {
  if (std::vector<Micros> times = ParseTimes(values, ""); !times.empty())
    return TypeGuess{.type = TypeKind::kTimestamp, .times = std::move(times)};
  std::vector<TypeGuess> fitting;
  for (const std::string date :
       {"%Y/%m/%d", "%d.%m.%Y", "%d/%m/%Y", "%m/%d/%Y", "%d-%m-%Y", "%m-%d-%Y", "%d/%b/%Y:", "%a, %d %b %Y"}) {
    for (const std::string clock : {" %H:%M:%E*S", " %H:%M", " %I:%M:%S %p", " %I:%M %p", " %H:%M:%S %z", ""}) {
      const std::string pattern = ReplaceAll(date + clock, "%Y: ", "%Y:");
      std::vector<Micros> times = ParseTimes(values, pattern);
      // A year of two digits would pass for one of the first century.
      if (!times.empty() && std::ranges::min(times) > -kMaxSpan / 2)
        fitting.push_back({TypeKind::kTimestamp, pattern, "", std::move(times)});
    }
  }
  if (fitting.empty()) return std::nullopt;
  if (fitting.front().times == fitting.back().times) return fitting.front();
  return TypeGuess{.type = TypeKind::kString,
                   .doubt = fmt::format(R"(day or month first? Write {{type: timestamp, format: "{}"}}, or "{}")",
                                        fitting.front().format, fitting.back().format)};
}

// A leading zero or plus belongs to a code or a telephone number, and so do more digits than a bigint has.
bool IsCode(const std::string& text) {
  const bool digits = std::ranges::all_of(std::string_view(text).substr(text.starts_with('-') ? 1 : 0), IsDigit);
  return text.size() > 1 && (text[0] == '+' || (text[0] == '0' && IsDigit(text[1])) ||
                             (digits && text.size() > 18 && !AllParse({text}, TypeKind::kBigInt)));
}

TypeGuess GuessPlain(const SampledField& field, const Words& values) {
  if (values.empty()) return {.type = TypeKind::kString, .doubt = "no row had a value"};
  if (std::optional<TypeGuess> epoch = GuessEpoch(field.name, values)) return *epoch;
  if (std::ranges::all_of(values, [](const std::string& value) {
        return EqualsIgnoringCase(value, "true") || EqualsIgnoringCase(value, "false");
      }))
    return {TypeKind::kBoolean};
  if (!field.quoted && std::ranges::none_of(values, IsCode) && AllParse(values, TypeKind::kDouble)) {
    const bool whole = std::ranges::none_of(
        values, [](const std::string& value) { return value.find_first_of(".eE") != std::string::npos; });
    return {whole && AllParse(values, TypeKind::kBigInt) ? TypeKind::kBigInt : TypeKind::kDouble};
  }
  return GuessWrittenTime(values).value_or(TypeGuess{TypeKind::kString});
}

// One format holds for all the timestamps in a column, so only those that need none are kept.
Type GuessPart(const SampledField& field, std::set<std::string>& null_values) {
  const TypeGuess guess = GuessType(field, null_values);
  if (guess.format.empty()) return guess.type;
  if (!guess.format.starts_with("epoch")) return TypeKind::kString;
  SampledField unnamed = field;
  unnamed.name.clear();
  return GuessType(unnamed, null_values).type;
}

}  // namespace

TypeGuess GuessType(const SampledField& field, std::set<std::string>& null_values) {
  if (field.type)
    return {.type = *field.type,
            .times = *field.type == TypeKind::kTimestamp ? ParseTimes(field.values, "") : std::vector<Micros>()};
  if (field.shape == Shape::kArray) return {Type::Array(GuessPart(field.children[0], null_values))};
  if (field.shape == Shape::kObject && !field.children.empty()) {
    Schema fields;
    for (const SampledField& child : field.children) fields.push_back({child.name, GuessPart(child, null_values)});
    return {Type::Row(std::move(fields))};
  }
  if (field.shape != Shape::kPlain)
    return {.type = TypeKind::kString, .doubt = "its shape varies, so it is kept as JSON text"};
  Words values = field.values;
  std::erase_if(values, IsNullWord);
  TypeGuess guess = GuessPlain(field, values);
  for (const std::string& value : field.values) {
    if (guess.type != TypeKind::kString && IsNullWord(value)) null_values.insert(value);
  }
  return guess;
}

}  // namespace weir

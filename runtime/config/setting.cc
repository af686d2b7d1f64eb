#include "runtime/config/setting.h"

#include <algorithm>

#include "runtime/base/secret.h"
#include "runtime/base/text.h"
#include "runtime/data/value_parser.h"
#include "runtime/time/duration.h"

namespace weir {
namespace {

std::string Message(const Place& place, const std::string& path, std::string_view cause) {
  return fmt::format("{}: {}{}{}", place.ToString(), path, path.empty() ? "" : ": ", cause);
}

std::string Found(const Setting& setting) {
  switch (setting.shape) {
    case Setting::Shape::kNothing:
      return "nothing";
    case Setting::Shape::kText:
      return Quote(ShowSecretText(setting.text));
    case Setting::Shape::kList:
      return "a list";
    default:
      return "a map";
  }
}

void RequireMap(const Setting& setting) {
  if (!setting.IsMap())
    setting.Fail(fmt::format("expected keys and values, as in {{key: value}}, but found {}", Found(setting)));
}

template <typename T>
std::optional<T> ParseAs(TypeKind kind, std::string_view text) {
  Column parsed(kind);
  return ValueParser(kind).Append(text, parsed) ? std::optional(parsed.Get<T>(0)) : std::nullopt;
}

}  // namespace

std::string Place::ToString() const { return fmt::format("{}:{}:{}", file ? *file : "job", line, column); }

void Setting::AllowOnly(const Words& keys) const {
  RequireMap(*this);
  for (const Setting& child : children) {
    if (std::ranges::find(keys, child.key) != keys.end()) continue;
    // In {a: decimal(12,2)} YAML ends the value at the comma, and takes the rest for a key.
    const bool cut_at_comma = child.shape == Shape::kNothing && &child != children.data() && (&child - 1)->IsText();
    const std::string hint =
        cut_at_comma ? "; inside { }, put a value that holds a comma in quotes" : Suggest(child.key, keys);
    throw Error(Fault::kInvalid,
                Message(child.key_place, path, fmt::format("unknown key {}{}", Quote(child.key), hint)));
  }
}

const Setting* Setting::Find(std::string_view name) const {
  RequireMap(*this);
  const auto found = std::ranges::find(children, name, &Setting::key);
  return found == children.end() ? nullptr : &*found;
}

const Setting& Setting::Get(std::string_view name) const {
  const Setting* found = Find(name);
  if (found == nullptr) FailAtKey(fmt::format("the key {} is missing", Quote(name)));
  return *found;
}

const std::vector<Setting>& Setting::Entries() const {
  RequireMap(*this);
  if (children.empty()) Fail("expected at least one entry");
  return children;
}

std::vector<Setting> Setting::Items() const {
  if (IsText()) return {*this};
  if (shape != Shape::kList) Fail(fmt::format("expected a list, as in [a, b], but found {}", Found(*this)));
  return children;
}

const std::string& Setting::AsText() const {
  if (HasSecret(AsSecretText())) Fail(kTakesNoSecret);
  return text;
}

const std::string& Setting::AsSecretText() const {
  if (!IsText()) Fail(fmt::format("expected a value, but found {}", Found(*this)));
  return text;
}

const std::string& Setting::AsChoice(const Words& choices) const {
  if (std::ranges::find(choices, AsText()) == choices.end()) {
    Fail(fmt::format("unknown value {}{}", Quote(text), Suggest(text, choices)));
  }
  return text;
}

bool Setting::AsBool() const {
  const auto value = ParseAs<std::uint8_t>(TypeKind::kBoolean, AsText());
  if (!value) Fail(fmt::format("expected true or false, but found {}", Quote(text)));
  return *value != 0;
}

std::int64_t Setting::AsInteger(std::int64_t least, std::int64_t most) const {
  const auto value = ParseAs<std::int64_t>(TypeKind::kBigInt, AsText());
  if (!value || *value < least || *value > most) {
    Fail(fmt::format("expected a whole number from {} to {}, but found {}", WithCommas(least), WithCommas(most),
                     Quote(text)));
  }
  return *value;
}

double Setting::AsNumber(double least, double most) const {
  const auto value = ParseAs<double>(TypeKind::kDouble, AsText());
  const bool in_range = value && *value >= least && *value <= most;
  if (!in_range) Fail(fmt::format("expected a number from {} to {}, but found {}", least, most, Quote(text)));
  return *value;
}

Micros Setting::AsDuration(Micros least) const {
  const Micros span = Read(ParseDuration);
  if (span < least) {
    Fail(fmt::format("{} is too short; it must be {}", Quote(text),
                     least == 1 ? "more than 0" : "at least " + FormatDuration(least)));
  }
  return span;
}

std::int64_t Setting::AsByteSize() const { return Read(ParseByteSize); }

std::string Setting::TextOr(std::string_view name, std::string_view fallback) const {
  const Setting* found = Find(name);
  return found != nullptr ? found->AsText() : std::string(fallback);
}

std::string Setting::ChoiceOr(std::string_view name, const Words& choices, std::string_view fallback) const {
  const Setting* found = Find(name);
  return found != nullptr ? found->AsChoice(choices) : std::string(fallback);
}

bool Setting::BoolOr(std::string_view name, bool fallback) const {
  const Setting* found = Find(name);
  return found != nullptr ? found->AsBool() : fallback;
}

Micros Setting::DurationOr(std::string_view name, Micros fallback, Micros least) const {
  const Setting* found = Find(name);
  return found != nullptr ? found->AsDuration(least) : fallback;
}

void Setting::Forbid(std::string_view name, std::string_view cause) const {
  if (const Setting* found = Find(name)) found->FailAtKey(cause);
}

std::string Setting::Describe(std::string_view cause) const { return Message(key_place, path, cause); }

void Setting::Fail(std::string_view cause) const { throw Error(Fault::kInvalid, Message(place, path, cause)); }

void Setting::FailAtKey(std::string_view cause) const { throw Error(Fault::kInvalid, Describe(cause)); }

void Setting::FailInText(std::size_t offset, std::string_view cause) const {
  Place exact = place;
  if (text_column > 0) exact.column = text_column + static_cast<int>(offset);
  throw Error(Fault::kInvalid, Message(exact, path, cause));
}

std::int64_t ParseByteSize(std::string_view text) {
  const std::string_view number(text.begin(), std::ranges::find_if(text, IsLetter));
  const std::string unit = AsciiLower(Trim(text.substr(number.size())));
  const std::optional<double> amount = ParseAs<double>(TypeKind::kDouble, number);
  double factor = 1;
  for (const std::string prefix : {"", "k", "m", "g", "t"}) {
    const bool matches = !unit.empty() && (unit == prefix || unit == prefix + "b" || unit == prefix + "ib");
    if (matches && amount && *amount * factor >= 1 && *amount * factor < 1e18)
      return static_cast<std::int64_t>(*amount * factor);
    factor *= 1024;
  }
  Throw(Fault::kInvalid, "{} is not a size; write one such as 512KB, 64MB or 2GB", Quote(text));
}

Words operator+(Words a, const Words& b) {
  a.insert(a.end(), b.begin(), b.end());
  return a;
}

}  // namespace weir

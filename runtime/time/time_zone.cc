#include "runtime/time/time_zone.h"

#include <cctz/time_zone.h>

#include <algorithm>

#include "runtime/base/error.h"
#include "runtime/base/text.h"
#include "runtime/time/timestamp.h"

namespace weir {

struct TimeZone::Zone {
  cctz::time_zone rules;
};

namespace {

using Seconds = cctz::time_point<cctz::seconds>;

Seconds ToSeconds(Micros instant) { return Seconds(cctz::seconds(FloorDiv(instant, kSecond))); }
Micros ToMicros(Seconds time) { return time.time_since_epoch().count() * kSecond; }
Micros Fraction(Micros time) { return time - FloorTo(time, kSecond); }

cctz::time_zone::civil_lookup LookUpLocal(const cctz::time_zone& rules, Micros local) {
  return rules.lookup(cctz::civil_second(1970) + FloorDiv(local, kSecond));
}

// cctz would also take a path to any file.
bool LooksLikeZoneName(std::string_view name) {
  const auto allowed = [](char c) { return IsLetter(c) || IsDigit(c) || c == '/' || c == '_' || c == '-' || c == '+'; };
  return IsLetter(name.front()) && name != "localtime" && std::ranges::all_of(name, allowed);
}

}  // namespace

TimeZone TimeZone::Named(std::string_view name) {
  TimeZone zone;
  if (name.empty() || name == "UTC" || name == "Z") return zone;
  cctz::time_zone rules;
  if (const std::optional<Micros> offset = ParseUtcOffset(name)) {
    rules = cctz::fixed_time_zone(cctz::seconds(*offset / kSecond));
  } else if (!LooksLikeZoneName(name) || !cctz::load_time_zone(std::string(name), &rules)) {
    Throw(Fault::kInvalid, "unknown time zone {}; write a name such as Europe/Paris, or an offset such as +01:00",
          Quote(name));
  }
  zone.zone_ = std::make_shared<Zone>(Zone{rules});
  return zone;
}

Micros TimeZone::ToLocal(Micros instant) const {
  return IsUtc() ? instant : instant + zone_->rules.lookup(ToSeconds(instant)).offset * kSecond;
}

Micros TimeZone::FromLocal(Micros local) const {
  return IsUtc() ? local : ToMicros(LookUpLocal(zone_->rules, local).pre) + Fraction(local);
}

Micros TimeZone::FirstInstantAt(Micros local) const {
  if (IsUtc()) return local;
  const auto found = LookUpLocal(zone_->rules, local);
  if (found.kind == cctz::time_zone::civil_lookup::SKIPPED) return ToMicros(found.trans);
  return ToMicros(found.pre) + Fraction(local);
}

Micros TimeZone::LatestLocalBy(Micros instant) const {
  if (IsUtc()) return instant;
  const Micros local = ToLocal(instant);
  const auto found = LookUpLocal(zone_->rules, local);
  const bool second_time = found.kind == cctz::time_zone::civil_lookup::REPEATED && instant >= ToMicros(found.trans);
  return second_time ? ToLocal(ToMicros(found.trans) - 1) : local;
}

std::optional<Micros> TimeZone::Parse(const std::string& pattern, std::string_view text) const {
  Seconds seconds;
  cctz::detail::femtoseconds fraction{};
  // The public overload multiplies into its result's unit unchecked, which a year of ten digits overflows.
  if (!cctz::detail::parse(pattern, std::string(text), IsUtc() ? cctz::utc_time_zone() : zone_->rules, &seconds,
                           &fraction)) {
    return std::nullopt;
  }
  if (seconds < ToSeconds(kMinTimestamp) || seconds > ToSeconds(kMaxTimestamp)) return std::nullopt;
  return ToMicros(seconds) + std::chrono::duration_cast<Duration>(fraction).count();
}

}  // namespace weir

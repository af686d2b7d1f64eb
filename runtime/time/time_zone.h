#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "runtime/time/time.h"

namespace weir {

/// A zone of the IANA database, or a fixed offset. Local times are counted like timestamps, as if the zone were UTC.
/// Thread-safe, and cheap to copy.
class TimeZone {
 public:
  /// UTC.
  TimeZone() = default;

  /// Takes `Europe/Paris`, `+05:30`, or nothing for UTC. Throws an invalid-input error for an unknown name.
  static TimeZone Named(std::string_view name);

  bool IsUtc() const { return zone_ == nullptr; }
  Micros ToLocal(Micros instant) const;

  /// Of a local time that comes twice, the first. One that the clocks skip is read with the offset before the change.
  Micros FromLocal(Micros local) const;

  /// The first instant at which the clocks show `local` or later.
  Micros FirstInstantAt(Micros local) const;

  /// The latest local time that the clocks have shown up to `instant`. Unlike ToLocal, it never goes back.
  Micros LatestLocalBy(Micros instant) const;

  /// Reads `text` by a strftime pattern, in this zone unless the text has its own offset.
  std::optional<Micros> Parse(const std::string& pattern, std::string_view text) const;

 private:
  struct Zone;
  std::shared_ptr<const Zone> zone_;
};

}  // namespace weir

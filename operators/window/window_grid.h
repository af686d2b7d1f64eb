#pragma once

#include "operators/window/window.pb.h"
#include "runtime/proto/activity.pb.h"
#include "runtime/time/time_zone.h"

namespace weir {

/// Where tumbling, sliding and global windows lie.
///
/// Windows are regular in grid time, which is local time that never goes back; with no time zone it is event time.
/// A window is named by its end, and a slice by its start. Slices are cut at every window's start and end, so a
/// window is a whole number of them. The global window is one slice that ends with the input.
class WindowGrid {
 public:
  explicit WindowGrid(const proto::Window& settings);

  /// A window has ended by an instant if its end is at most ToGrid of it.
  Micros ToGrid(Micros instant) const {
    return zone_.IsUtc() || !IsValidTimestamp(instant) ? instant : zone_.LatestLocalBy(instant);
  }
  Micros ToInstant(Micros grid_time) const { return zone_.FirstInstantAt(grid_time); }

  struct Slice {
    Micros start = 0;
    Micros end = 0;
    /// The ends of the first and the last window that hold it.
    Micros first_window = 0;
    Micros last_window = 0;

    bool Holds(Micros grid_time) const { return grid_time >= start && grid_time < end; }
  };
  Slice SliceAt(Micros grid_time) const;

  /// The first window that ends after `grid_time`.
  Micros WindowAfter(Micros grid_time) const;
  Micros StartOf(Micros window) const;

  /// The global window is due at kEndOfTime.
  void Describe(Micros window, proto::Due& due) const;

 private:
  bool global_;
  bool cumulates_;
  Micros size_;
  Micros every_;
  Micros offset_;
  TimeZone zone_;
};

}  // namespace weir

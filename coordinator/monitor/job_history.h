#pragma once

#include <deque>

#include "coordinator/monitor/job_activity.h"

namespace weir {

/// The parts of a checkpoint's time, in their order. The first three are the longest of any task.
struct CheckpointPhases {
  Micros align = 0;
  Micros state = 0;
  Micros sinks = 0;
  Micros metadata = 0;
  Micros commit = 0;

  std::vector<std::pair<std::string, Micros>> Named() const {
    return {{"align", align}, {"state", state}, {"sinks", sinks}, {"metadata", metadata}, {"commit", commit}};
  }
};

/// A job's past, as far as this coordinator has seen it. It is never stored. Times are the wall clock's.
class JobHistory {
 public:
  struct Point {
    Micros time = 0;
    double read_rate = 0;
    double written_rate = 0;
    double late_rate = 0;
    std::int64_t state_bytes = 0;
    std::optional<Micros> watermark_lag;
    /// How many samples it stands for.
    std::int64_t weight = 1;
  };

  struct Checkpoint {
    std::uint64_t number = 0;
    Micros begun = 0;
    Micros took = 0;
    /// Nothing if it failed.
    std::optional<CheckpointPhases> phases;
    std::int64_t bytes = 0;
  };

  struct Restart {
    Micros time = 0;
    std::string reason;
    std::optional<Micros> recovery;
  };

  /// The size of a node's state, over the last 30 seconds and the last 30 minutes.
  struct Sizes {
    std::deque<std::int64_t> by_second;
    std::deque<std::int64_t> by_minute;
  };

  static constexpr Duration kSampleInterval{kSecond};

  /// `activity` is null between two attempts.
  void Sample(Micros now, const JobActivity* activity);
  void Add(const Checkpoint& checkpoint);
  void Restarting(Micros now, const std::string& reason);
  void RunningAgain(Micros now);

  /// A restart takes the ledger back to a checkpoint. A counter must not go back, so it stays at its peak until the
  /// job has caught up.
  void KeepPeaks(const proto::Ledger& ledger) { peaks_ = WithPeaks(ledger); }
  proto::Ledger WithPeaks(proto::Ledger ledger) const;

  /// Each is oldest first.
  const std::vector<Point>& points() const { return points_; }
  const std::deque<Checkpoint>& checkpoints() const { return checkpoints_; }
  const std::deque<Restart>& restarts() const { return restarts_; }

  /// The last that completed, or with `skipped` an earlier one. Null if there is none.
  const Checkpoint* LastCompleted(std::size_t skipped = 0) const;
  std::int64_t failed_checkpoints() const { return failed_checkpoints_; }
  const std::map<std::string, Sizes>& state_sizes() const { return state_sizes_; }

 private:
  void ThinOut();

  std::vector<Point> points_;
  std::deque<Checkpoint> checkpoints_;
  std::deque<Restart> restarts_;
  std::int64_t failed_checkpoints_ = 0;
  std::map<std::string, Sizes> state_sizes_;
  std::int64_t samples_ = 0;
  proto::Ledger peaks_;
};

}  // namespace weir

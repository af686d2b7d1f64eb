#pragma once

#include <boost/json/array.hpp>
#include <boost/json/object.hpp>
#include <deque>
#include <random>

#include "cli/supervisor.h"

namespace weir {

/// Kills and pauses the processes of a `weir chaos`, and times the job's recoveries. The seed decides the faults and
/// the gaps between them; where in the job's work each lands is up to the machine.
class Saboteur {
 public:
  /// The faults are spread over about `seconds` in which the job is running. `tell` gets each line of the timeline.
  Saboteur(const Supervisor& supervisor, std::uint64_t seed, int kills, int pauses, double seconds,
           std::function<void(const std::string&)> tell);

  /// Takes each status of the job, the last one too.
  void See(const boost::json::object& status);

  /// For each fault that was dealt: `at_seconds`, `fault`, `processes`, `landed` and, after a restart, `recovery_ms`.
  const boost::json::array& timeline() const { return timeline_; }

 private:
  using Clock = std::chrono::steady_clock;
  using Seconds = std::chrono::duration<double>;

  struct Planned {
    enum class Victim { kWorker, kCoordinator, kAll };

    Victim victim = Victim::kWorker;
    /// Picks the worker.
    std::uint64_t draw = 0;
    /// From the last recovery.
    Seconds gap{};
    /// 0 for a kill.
    Seconds pause{};
    /// It does not wait for the job to run again.
    bool during_recovery = false;
  };

  struct Dealt {
    Planned plan;
    Words victims;
    Clock::time_point at;
    std::int64_t restarts_before = 0;
    std::optional<Seconds> recovery;
    bool paused = false;
  };

  void Deal(const boost::json::object& status);
  void Conclude(const Dealt& fault, bool landed);
  void SignalAll(const Words& victims, int signal) const;

  const Supervisor& supervisor_;
  std::function<void(const std::string&)> tell_;
  std::deque<Planned> planned_;
  std::vector<Dealt> unsettled_;
  Words workers_;
  Clock::time_point start_ = Clock::now();
  std::optional<Clock::time_point> calm_since_;
  std::int64_t checkpoints_ = 0;
  int faults_since_checkpoint_ = 0;
  boost::json::array timeline_;
};

}  // namespace weir

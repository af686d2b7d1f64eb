#pragma once

#include <optional>
#include <string>

#include "coordinator/monitor/job_activity.h"

namespace weir {

/// Throws an invalid-input error if the plan's bounds make no sense, or `parallelism` is neither 0 nor within them.
void CheckScaling(const proto::Plan& plan, std::uint32_t parallelism);

/// Chooses a job's parallelism by its load. It goes up after one window and down after several, and leaves a gap
/// between the two, so that the load which follows a change does not undo it. It reads no clock.
class Autoscaler {
 public:
  static constexpr Duration kReadingInterval{kSecond};

  struct Reading {
    /// Of the busiest stage that more tasks would relieve: the mean of its tasks, and the highest.
    double load = 0;
    double peak_load = 0;
    /// Records in a second.
    double read_rate = 0;
    /// The records that wait, if a source can tell.
    std::optional<std::int64_t> lag;

    static Reading Of(const JobActivity& activity);
  };

  struct Decision {
    std::uint32_t parallelism = 0;
    std::string reason;
  };

  /// The tasks have begun anew. Their first window, in which they catch up, does not count.
  void Restart();

  std::optional<Decision> Observe(const proto::ScalingPolicy& policy, std::uint32_t parallelism,
                                  const Reading& reading);

 private:
  struct Window {
    Reading mean;
    /// The rate that would keep up, and work off the lag, over the rate that is read. 1 where there is no lag to go by.
    double demand = 1;
  };

  static constexpr int kFirstPatience = 3;

  Window CloseWindow();
  std::uint32_t ScaleUp(const proto::ScalingPolicy& policy, std::uint32_t parallelism, const Window& window);
  std::uint32_t ScaleDown(const proto::ScalingPolicy& policy, std::uint32_t parallelism, const Window& window);

  std::vector<Reading> readings_;
  bool warm_ = false;
  std::int64_t windows_ = 0;

  /// The rate before the last step up, until that has been judged.
  std::optional<double> rate_before_;
  std::int64_t no_step_up_before_ = 0;

  /// The windows in a row that asked for fewer tasks, and the most that any of them asked for.
  int calm_windows_ = 0;
  std::uint32_t calm_need_ = 0;
  int patience_ = kFirstPatience;
  std::optional<std::int64_t> last_step_down_;
};

}  // namespace weir

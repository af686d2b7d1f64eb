#include "coordinator/autoscaler.h"

#include <algorithm>
#include <cmath>

#include "runtime/base/text.h"

namespace weir {
namespace {

constexpr double kWindowsToWorkOffLag = 5;
constexpr double kMostDemand = 4;
// Lag comes and goes a little while a job keeps up.
constexpr double kDemandOfKeepingUp = 1.1;
// A step up that brings less has met a limit which is not the number of tasks.
constexpr double kLeastGain = 1.1;
constexpr int kWindowsAfterVainStep = 10;
// A step up this soon after a step down shows that the load swings.
constexpr int kWindowsOfASwing = 10;
constexpr int kMostPatience = 48;

double Overload(const proto::ScalingPolicy& policy) { return (1 + policy.target_load()) / 2; }

std::uint32_t TasksFor(const proto::ScalingPolicy& policy, double busy_tasks) {
  return static_cast<std::uint32_t>(
      std::clamp<double>(std::ceil(busy_tasks / policy.target_load()), policy.least(), policy.most()));
}

}  // namespace

void CheckScaling(const proto::Plan& plan, std::uint32_t parallelism) {
  if (!plan.has_scaling()) return;
  const proto::ScalingPolicy& policy = plan.scaling();
  if (policy.least() == 0 || policy.least() > policy.most() || policy.most() > kMaxParallelism ||
      !(policy.target_load() > 0))
    throw Error(Fault::kInvalid, "the job's plan has no sound bounds to scale between");
  if (parallelism != 0 && (parallelism < policy.least() || parallelism > policy.most())) {
    Throw(Fault::kInvalid, "the job {} scales between {} and {}, so its parallelism cannot be {}; change its autoscale",
          plan.name(), policy.least(), policy.most(), parallelism);
  }
}

Autoscaler::Reading Autoscaler::Reading::Of(const JobActivity& activity) {
  Reading reading{.read_rate = activity.LatestTotalRate("read")};
  for (const auto& [source, records] : activity.Lag()) reading.lag = reading.lag.value_or(0) + records;
  for (std::uint32_t stage = 0; stage < activity.plan().stages(); ++stage) {
    if (activity.plan().plan().stages(static_cast<int>(stage)).single()) continue;
    const std::vector<TaskWatch>& tasks = activity.TasksOfStage(stage);
    double sum = 0;
    for (const TaskWatch& task : tasks) sum += task.Load();
    reading.load = std::max(reading.load, sum / static_cast<double>(tasks.size()));
    reading.peak_load = std::max(reading.peak_load, activity.MostLoaded(stage).Load());
  }
  return reading;
}

void Autoscaler::Restart() {
  readings_.clear();
  warm_ = false;
  calm_windows_ = 0;
}

std::optional<Autoscaler::Decision> Autoscaler::Observe(const proto::ScalingPolicy& policy, std::uint32_t parallelism,
                                                        const Reading& reading) {
  readings_.push_back(reading);
  if (std::ssize(readings_) * kReadingInterval.count() < policy.window_micros()) return std::nullopt;
  const Window window = CloseWindow();
  ++windows_;
  if (!std::exchange(warm_, true)) return std::nullopt;
  const bool overloaded = window.mean.load * window.demand > Overload(policy);
  if (const std::optional<double> before = std::exchange(rate_before_, std::nullopt);
      before && overloaded && window.mean.read_rate < *before * kLeastGain)
    no_step_up_before_ = windows_ + kWindowsAfterVainStep;
  const std::uint32_t wanted =
      overloaded ? ScaleUp(policy, parallelism, window) : ScaleDown(policy, parallelism, window);
  if (wanted == parallelism) return std::nullopt;
  return Decision{wanted, fmt::format("its busiest stage is {:.0f}% busy{}", window.mean.load * 100,
                                      window.mean.lag ? ", and its lag is " + WithCommas(*window.mean.lag) : "")};
}

Autoscaler::Window Autoscaler::CloseWindow() {
  const std::vector<Reading> readings = std::exchange(readings_, {});
  const auto seconds = static_cast<double>(readings.size());
  Window window{{.lag = readings.back().lag}};
  for (const Reading& reading : readings) {
    window.mean.load += reading.load / seconds;
    window.mean.peak_load += reading.peak_load / seconds;
    window.mean.read_rate += reading.read_rate / seconds;
  }
  if (!readings.front().lag || !readings.back().lag || window.mean.read_rate <= 0) return window;
  const auto lag = static_cast<double>(*readings.back().lag);
  const double growth = (lag - static_cast<double>(*readings.front().lag)) / std::max(seconds - 1, 1.0);
  const double needed = window.mean.read_rate + growth + lag / (seconds * kWindowsToWorkOffLag);
  window.demand = std::clamp(needed / window.mean.read_rate, 0.0, kMostDemand);
  return window;
}

std::uint32_t Autoscaler::ScaleUp(const proto::ScalingPolicy& policy, std::uint32_t parallelism, const Window& window) {
  calm_windows_ = 0;
  if (parallelism >= policy.most() || windows_ < no_step_up_before_) return parallelism;
  if (const std::optional<std::int64_t> step_down = std::exchange(last_step_down_, std::nullopt))
    patience_ = windows_ - *step_down <= kWindowsOfASwing ? std::min(patience_ * 2, kMostPatience) : kFirstPatience;
  rate_before_ = window.mean.read_rate;
  return TasksFor(policy, parallelism * window.mean.load * window.demand);
}

std::uint32_t Autoscaler::ScaleDown(const proto::ScalingPolicy& policy, std::uint32_t parallelism,
                                    const Window& window) {
  const std::uint32_t need = TasksFor(policy, parallelism * window.mean.load);
  if (need >= parallelism || window.demand > kDemandOfKeepingUp || window.mean.peak_load > Overload(policy)) {
    calm_windows_ = 0;
    return parallelism;
  }
  calm_need_ = calm_windows_++ == 0 ? need : std::max(calm_need_, need);
  if (calm_windows_ < patience_) return parallelism;
  last_step_down_ = windows_;
  return calm_need_;
}

}  // namespace weir

// What a slow checkpoint waits for.

#include <algorithm>

#include "coordinator/why/checks.h"
#include "coordinator/why/phrases.h"
#include "runtime/time/duration.h"

namespace weir {
namespace {

// A checkpoint is slow if it takes longer than its interval, within these bounds. One alone is given more time, as any
// machine has a bad moment.
constexpr Micros kLeastSlow = 2 * kSecond;
constexpr Micros kLeastSlowAlone = 5 * kSecond;
constexpr Micros kAlwaysSlow = kMinute;
constexpr Micros kLongInterval = 10 * kSecond;

struct Holdup {
  /// One of CheckpointPhases' names.
  std::string phase;
  std::string node;
};

// The first task that has not done its part. Those after it may only be waiting for its barrier.
Holdup HoldupOf(const JobFacts& facts) {
  using Phase = JobFacts::PendingCheckpoint::Phase;
  if (facts.pending->phase != Phase::kTasks || facts.activity == nullptr)
    return {facts.pending->phase == Phase::kCommit ? "commit" : "metadata"};
  for (std::uint32_t stage = 0; stage < facts.activity->plan().stages(); ++stage) {
    const std::string& head = facts.activity->plan().HeadOf(stage).ledger_name();
    for (const TaskWatch& task : facts.activity->TasksOfStage(stage)) {
      if (task.activity().checkpoint() != facts.pending->id) return {"align", head};
      if (task.activity().stores_state()) return {"state", head};
      if (task.activity().stages_output()) return {"sinks", head};
    }
  }
  return {"align"};
}

Diagnosis::Finding Describe(const JobFacts& facts, const std::string& opening, const Holdup& holdup) {
  const std::string place =
      facts.status.checkpoint_path.empty() ? "the checkpoint store" : facts.status.checkpoint_path;
  const std::string of_node = holdup.node.empty() ? "" : " of " + holdup.node;
  if (holdup.phase == "align") {
    return {"slow_checkpoint", holdup.node,
            fmt::format("{} for the barrier to reach the tasks{}, behind the rows before it.", opening, of_node),
            "It is as slow as the job's slowest stage, or as a large window that fires into it."};
  }
  if (holdup.phase == "state" || holdup.phase == "metadata") {
    return {"slow_store", holdup.node,
            fmt::format("{} for {} to be written to {}.", opening,
                        holdup.phase == "state" ? "the state" + of_node : "the checkpoint's own file", place),
            R"(Put "checkpoint.dir" on faster storage, or raise "checkpoint.interval".)"};
  }
  return {"slow_commit", holdup.node,
          fmt::format("{} for {}.", opening,
                      holdup.phase == "commit" ? "the sinks' output to be published"
                      : holdup.node.empty()    ? "the sinks to write their rows"
                                               : fmt::format("the sinks in the stage{} to write their rows", of_node)),
          "Speed up what the sinks write to."};
}

Diagnosis::Finding DescribeCompleted(const JobFacts& facts, const JobHistory::Checkpoint& checkpoint) {
  const auto [phase, time] =
      std::ranges::max(checkpoint.phases->Named(), {}, [](const auto& each) { return each.second; });
  return Describe(facts,
                  fmt::format("The last checkpoint took {}, and waited {}", Roughly(checkpoint.took), Roughly(time)),
                  {phase});
}

}  // namespace

void CheckCheckpoints(const JobFacts& facts, Diagnosis& diagnosis) {
  const Micros interval = facts.status.plan().checkpoint().interval_micros();
  const auto is_slow = [&](const JobHistory::Checkpoint* checkpoint) {
    return checkpoint != nullptr && checkpoint->took >= std::clamp(interval, kLeastSlow, kAlwaysSlow);
  };
  const JobHistory::Checkpoint* last = facts.history.LastCompleted();
  if (facts.pending && facts.pending->age >= std::clamp(interval, kLeastSlowAlone, kAlwaysSlow)) {
    const std::string opening = fmt::format("A checkpoint, which exactly-once output waits for, began {} ago. It waits",
                                            Roughly(facts.pending->age));
    diagnosis.causes.push_back(Describe(facts, opening, HoldupOf(facts)));
  } else if (is_slow(last)) {
    const bool recurs = is_slow(facts.history.LastCompleted(1));
    (recurs ? diagnosis.causes : diagnosis.notes).push_back(DescribeCompleted(facts, *last));
  }
  if (interval >= kLongInterval) {
    diagnosis.notes.push_back({"long_interval", "",
                               fmt::format("Exactly-once output appears only at a checkpoint, which is every {}.",
                                           FormatDuration(interval))});
  }
}

}  // namespace weir

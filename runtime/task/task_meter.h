#pragma once

#include <array>
#include <map>
#include <optional>

#include "runtime/exec/scope.h"
#include "runtime/proto/activity.pb.h"

namespace weir {

/// What a task spends its time on.
enum class Activity {
  kComputing,
  kReading,        ///< A source waits for records that are there to be fetched and parsed.
  kWriting,        ///< It waits for a sink's writes, or for a service.
  kStoring,        ///< It waits for its state's disk.
  kBackpressured,  ///< It waits for another stage to take its rows.
  kIdle,
};
constexpr int kActivities = static_cast<int>(Activity::kIdle) + 1;

/// Why a task has nothing to do now.
struct Pause {
  Activity activity = Activity::kIdle;
  /// Under backpressure: the node and the input that it waits for.
  std::pair<std::uint32_t, std::uint32_t> behind;
};

/// Shares out a task's time among its activities, and its computing among its nodes. Not thread-safe.
class TaskMeter {
 public:
  /// Charges the time of its life to one node, by its place in the stage, but for that of any made meanwhile.
  class Turn {
   public:
    Turn(TaskMeter& meter, std::size_t node) : meter_(meter), earlier_(meter.SwitchTo(node)) {}
    Turn(const Turn&) = delete;
    Turn& operator=(const Turn&) = delete;
    ~Turn() { meter_.SwitchTo(earlier_); }

   private:
    TaskMeter& meter_;
    std::optional<std::size_t> earlier_;
  };

  TaskMeter(const Scope& scope, std::size_t nodes) : scope_(scope), node_micros_(nodes) {}

  void Start() { started_ = since_ = scope_.Now(); }
  void Enter(const Pause& pause);
  void Resume() { Enter({Activity::kComputing}); }

  /// The node whose turn it is, or else the head.
  std::size_t node() const { return node_.value_or(0); }

  /// Requires an entry for each node.
  void Report(proto::TaskActivity& activity);

 private:
  std::optional<std::size_t> SwitchTo(std::optional<std::size_t> node);

  const Scope& scope_;
  Instant started_;
  Pause present_;
  Instant since_;
  std::array<Micros, kActivities> micros_{};
  std::map<std::pair<std::uint32_t, std::uint32_t>, Micros> stalls_;

  std::optional<std::size_t> node_;
  Instant node_since_;
  std::vector<Micros> node_micros_;
};

}  // namespace weir

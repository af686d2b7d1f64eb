#pragma once

#include <sys/types.h>

#include <chrono>
#include <csignal>
#include <optional>
#include <vector>

#include "cli/cluster_folder.h"
#include "runtime/base/descriptor.h"

namespace weir {

/// Runs a coordinator and workers as child processes, and starts again any that dies. They die with it. A worker
/// that stays stopped by a signal gets a successor, and is killed if it wakes.
///
/// It holds the coordinator's socket, so the address outlives any coordinator. While it lives, the signals that Wait
/// returns are blocked. Make it on the main thread, before any other.
class Supervisor {
 public:
  struct Settings {
    std::string jobs_dir;
    bool standalone = false;
    int port = 0;
    int workers = 1;
    std::string memory;
    std::string log_format;
    /// Whether what workers print goes to standard error.
    bool print_aside = false;
  };

  /// Throws if a cluster runs in the folder already.
  Supervisor(ClusterFolder folder, Settings settings);
  ~Supervisor();

  /// Its slow calls tend the children meanwhile.
  const ClusterClient& client() const { return client_; }

  /// Returns once every worker has joined the coordinator, or throws.
  void AwaitWorkers();
  void AddWorker();

  /// Sends a signal to "coordinator" or to a worker. False if no such child is alive.
  bool Signal(const std::string& name, int signal) const;

  /// Tends the children for up to `time`. Returns SIGINT, SIGTERM, SIGHUP or SIGUSR1 as soon as one comes, or 0.
  int Wait(std::chrono::milliseconds time);

 private:
  using Clock = std::chrono::steady_clock;

  struct Child {
    std::string name;
    Words arguments;
    /// 0 while it waits to be started.
    pid_t pid = 0;
    Clock::time_point started;
    Clock::time_point due;
    int quick_exits = 0;
    std::optional<Clock::time_point> stopped_since;
    bool replaced = false;
  };

  void Tend();
  void Observe(Child& child, int status) const;
  void RemoveFilesOf(const Child& child) const;
  void Spawn(Child& child) const;

  ClusterFolder folder_;
  Settings settings_;
  std::shared_ptr<void> lock_;
  Descriptor listener_;
  ClusterClient client_;
  sigset_t signals_{};
  sigset_t earlier_mask_{};
  std::vector<Child> children_;
  bool starting_ = false;
  int workers_named_ = 0;
};

}  // namespace weir

#pragma once

#include <sys/types.h>

#include <chrono>
#include <csignal>
#include <vector>

#include "cli/cluster_folder.h"
#include "runtime/base/descriptor.h"

namespace weir {

/// Runs a coordinator and workers as child processes, and starts again any that dies. They die with it.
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
  };

  void Tend();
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
};

}  // namespace weir

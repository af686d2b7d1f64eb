#pragma once

#include <memory>

#include "runtime/exec/executor.h"

namespace boost::asio {
class io_context;  // NOLINT(readability-identifier-naming): Asio's own name
}

namespace weir {

/// The real clock and threads of a process.
///
/// The thread that calls Run handles the network and control messages, so a busy task delays no heartbeat. Tasks and
/// the compute lane share `threads` more. The blocking lane starts threads as it needs them, up to 256.
class EventLoop {
 public:
  explicit EventLoop(int threads);
  /// Waits for the work that is running, and drops the rest.
  ~EventLoop();

  /// Runs on the thread that calls Run.
  std::shared_ptr<Executor> control() const;
  boost::asio::io_context& control_context() const;

  std::shared_ptr<Executor> NewTaskExecutor() const;

  /// Calls `action` on the control thread each time the process gets `signal`.
  void OnSignal(int signal, const Action& action);

  void Run();
  /// Makes Run return. Thread-safe.
  void Stop();

  struct Pools;

 private:
  std::unique_ptr<Pools> pools_;
};

/// The cores that this process may run on.
int AvailableCores();

}  // namespace weir

#pragma once

#include <memory>
#include <optional>
#include <string>

#include "runtime/base/descriptor.h"
#include "runtime/time/time.h"

namespace weir {

/// The first argument with which `weir` is such a child. The second is "cpp" or "python".
constexpr std::string_view kHostWord = "__host";
/// Where the child has its socket and its library.
constexpr int kHostSocket = 3;
constexpr int kHostLibrary = 4;
constexpr int kUserApiVersion = 1;

/// Frames on a socket. These block, until the deadline if there is one, and give false or nothing if the other end
/// has gone. They throw a permanent error at the deadline, and for a frame over 1 GiB.
using Deadline = std::optional<std::chrono::steady_clock::time_point>;
[[nodiscard]] bool SendFrame(int socket, std::string_view frame, Deadline deadline = {});
std::optional<std::string> ReceiveFrame(int socket, Deadline deadline = {});

/// A process that hosts a library. It dies with this one.
class ChildProcess {
 public:
  ChildProcess(const std::string& language, const Descriptor& library);
  ChildProcess(const ChildProcess&) = delete;
  ChildProcess& operator=(const ChildProcess&) = delete;
  ~ChildProcess() { Kill(); }

  int socket() const { return socket_.get(); }

  /// Does not wait. Thread-safe.
  void Kill() const;

  /// Once it has closed its socket: how it ended, as waitpid tells it.
  int AwaitEnd() const;

 private:
  struct Life;

  Descriptor socket_;
  std::shared_ptr<Life> life_;
};

}  // namespace weir

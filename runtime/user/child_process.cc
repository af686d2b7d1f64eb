#include "runtime/user/child_process.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <future>
#include <mutex>
#include <thread>

#include "runtime/base/bytes.h"

namespace weir {
namespace {

constexpr std::int64_t kMaxFrameBytes = 1 << 30;
constexpr std::chrono::seconds kTimeToExit(2);
// A batch fits, so that neither side wakes the other more than once for it.
constexpr int kSocketBufferBytes = 2 << 20;

void AwaitReady(int socket, short event, Deadline deadline) {
  const auto left = deadline
                        ? std::chrono::ceil<std::chrono::milliseconds>(*deadline - std::chrono::steady_clock::now())
                        : std::chrono::milliseconds(-1);
  pollfd waited{.fd = socket, .events = event};
  if ((deadline && left.count() <= 0) || poll(&waited, 1, static_cast<int>(left.count())) == 0)
    throw Error(Fault::kPermanent, "it has not returned in time");
}

// `move` sends or receives from an offset on.
template <typename Move>
bool MoveAll(int socket, short event, std::size_t size, Deadline deadline, Move move) {
  for (std::size_t done = 0; done < size;) {
    const ssize_t moved = move(done, deadline ? MSG_DONTWAIT : 0);
    if (moved == 0 || (moved < 0 && errno != EINTR && errno != EAGAIN)) return false;
    moved > 0 ? void(done += moved) : AwaitReady(socket, event, deadline);
  }
  return true;
}

bool Receive(int socket, char* into, std::size_t size, Deadline deadline) {
  return MoveAll(socket, POLLIN, size, deadline,
                 [&](std::size_t done, int flags) { return recv(socket, into + done, size - done, flags); });
}

// Returns 0 or an error's number.
int Spawn(pid_t& pid, std::string language, int socket, int library) {
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  // By way of numbers that neither has, as either may be the other's place.
  const int spare = std::max({socket, library, kHostLibrary}) + 1;
  posix_spawn_file_actions_adddup2(&files, library, spare);
  posix_spawn_file_actions_adddup2(&files, socket, kHostSocket);
  posix_spawn_file_actions_adddup2(&files, spare, kHostLibrary);
  posix_spawn_file_actions_addclosefrom_np(&files, kHostLibrary + 1);
  posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  // Standard output belongs to print sinks, or to a command's JSON.
  posix_spawn_file_actions_adddup2(&files, STDERR_FILENO, STDOUT_FILENO);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t none;
  sigemptyset(&none);
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
  std::string program = "weir";
  std::string word(kHostWord);
  const std::array<char*, 4> arguments{program.data(), word.data(), language.data(), nullptr};
  const int error = posix_spawn(&pid, "/proc/self/exe", &files, &attributes, arguments.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  return error;
}

}  // namespace

bool SendFrame(int socket, std::string_view frame, Deadline deadline) {
  if (std::ssize(frame) > kMaxFrameBytes) throw Error(Fault::kPermanent, "a call is over the limit of 1 GiB");
  std::int64_t size = std::ssize(frame);
  return MoveAll(socket, POLLOUT, sizeof size + frame.size(), deadline, [&](std::size_t done, int flags) {
    const std::string_view head = BytesOf(size).substr(std::min(done, sizeof size));
    const std::string_view body = frame.substr(done - (sizeof size - head.size()));
    std::array<iovec, 2> parts{
        {{const_cast<char*>(head.data()), head.size()}, {const_cast<char*>(body.data()), body.size()}}};
    const msghdr message{.msg_iov = parts.data(), .msg_iovlen = parts.size()};
    return sendmsg(socket, &message, flags | MSG_NOSIGNAL);
  });
}

std::optional<std::string> ReceiveFrame(int socket, Deadline deadline) {
  std::int64_t size = 0;
  if (!Receive(socket, reinterpret_cast<char*>(&size), sizeof size, deadline)) return std::nullopt;
  if (size < 0 || size > kMaxFrameBytes) throw Error(Fault::kPermanent, "its answer is over the limit of 1 GiB");
  std::string frame(size, '\0');
  return Receive(socket, frame.data(), frame.size(), deadline) ? std::optional(std::move(frame)) : std::nullopt;
}

struct ChildProcess::Life {
  std::mutex mutex;
  // 0 once it has been waited for, after which another process may have the id.
  pid_t pid = 0;
  std::promise<int> end;
  std::shared_future<int> ended = end.get_future();

  // The kernel kills the child when the thread that started it ends, so that thread stays.
  void Keep(const std::string& language, int socket, int library, std::promise<int> started) {
    const int error = Spawn(pid, language, socket, library);
    const pid_t own = pid;
    started.set_value(error);
    if (error != 0) return;
    siginfo_t ignored{};
    waitid(P_PID, own, &ignored, WEXITED | WNOWAIT);
    const std::lock_guard lock(mutex);
    int status = 0;
    waitpid(std::exchange(pid, 0), &status, 0);
    end.set_value(status);
  }
};

ChildProcess::ChildProcess(const std::string& language, const Descriptor& library) : life_(std::make_shared<Life>()) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) ThrowErrno("start", "a process");
  socket_ = Descriptor(ends[0], "a socket");
  const Descriptor other(ends[1], "a socket");
  for (const int end : ends) setsockopt(end, SOL_SOCKET, SO_SNDBUF, &kSocketBufferBytes, sizeof kSocketBufferBytes);
  std::promise<int> started;
  std::future<int> error = started.get_future();
  // The thread must take none of the signals that others wait for.
  sigset_t all;
  sigset_t earlier;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &earlier);
  std::thread(&Life::Keep, life_, language, other.get(), library.get(), std::move(started)).detach();
  pthread_sigmask(SIG_SETMASK, &earlier, nullptr);
  errno = error.get();
  if (errno != 0) ThrowErrno("start", "a process");
}

void ChildProcess::Kill() const {
  const std::lock_guard lock(life_->mutex);
  if (life_->pid != 0) kill(life_->pid, SIGKILL);
}

int ChildProcess::AwaitEnd() const {
  if (life_->ended.wait_for(kTimeToExit) == std::future_status::timeout) Kill();
  return life_->ended.get();
}

}  // namespace weir

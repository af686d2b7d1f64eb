#include "cli/supervisor.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <thread>

#include "coordinator/jobs_dir_claim.h"
#include "runtime/base/text.h"
#include "runtime/exec/event_loop.h"
#include "runtime/net/address.h"
#include "runtime/net/heartbeat.h"
#include "runtime/storage/storage.h"

namespace weir {
namespace {

using namespace std::chrono_literals;

constexpr std::int64_t kLeastMemory = 4 << 20;
constexpr auto kStartTimeout = 60s;
// A child that exits by itself this soon would do so again, so it is started with growing pauses.
constexpr auto kQuickExit = 5s;
constexpr auto kFirstPause = 50ms;
constexpr int kMostDoublings = 7;
constexpr int kQuickExitsAtStart = 3;
// By then the coordinator is about to give it up.
constexpr auto kStoppedTooLong = kHeartbeatInterval * kBeatsUntilWorkerIsLost;

std::shared_ptr<void> Lock(const ClusterFolder& folder, const Supervisor::Settings& settings) {
  if (ParseByteSize(settings.memory) < kLeastMemory) throw Error(Fault::kInvalid, "--memory must be at least 4MB");
  CheckNotElected(*AnyStorage(), settings.jobs_dir);
  std::shared_ptr<void> lock = folder.TryLock();
  if (lock) return lock;
  if (settings.standalone)
    Throw(Fault::kPermanent, "the job {} is running already; wait for it, or choose another --name",
          NameOf(folder.path()));
  Throw(Fault::kPermanent, "a cluster is running in {} already; see \"weir cluster status\"", folder.path());
}

// The log of a passing command is removed with its folder, so the message has to carry the cause.
std::string LastWordsIn(const std::string& log_path) {
  std::string last;
  std::ifstream log(log_path);
  for (std::string line; std::getline(log, line);) last = line;
  return last.empty() ? "" : "; its log ends with: " + RepairUtf8(last);
}

Descriptor Listen(int port) {
  try {
    return ListenOn({"127.0.0.1", std::to_string(port)});
  } catch (const Error& error) {
    Throw(error.fault(), "{}; choose another --port, or 0 for any free one", error.what());
  }
}

}  // namespace

Supervisor::Supervisor(ClusterFolder folder, Settings settings)
    : folder_(std::move(folder)),
      settings_(std::move(settings)),
      lock_(Lock(folder_, settings_)),
      listener_(Listen(settings_.port)),
      client_("http://" + AddressOf(listener_).ToString(), folder_.EnsureToken(), [this] { Tend(); }) {
  sigemptyset(&signals_);
  for (const int signal : {SIGINT, SIGTERM, SIGUSR1, SIGCHLD}) sigaddset(&signals_, signal);
  // Under nohup a hang-up stays ignored.
  struct sigaction hang_up{};
  if (sigaction(SIGHUP, nullptr, &hang_up) == 0 && hang_up.sa_handler != SIG_IGN) sigaddset(&signals_, SIGHUP);
  std::signal(SIGCHLD, SIG_DFL);
  pthread_sigmask(SIG_BLOCK, &signals_, &earlier_mask_);
  folder_.Publish({client_.url(), getpid(), settings_.standalone});

  children_.push_back(
      {"coordinator",
       {"coordinator", "--listener-fd", std::to_string(listener_.get()), "--jobs-dir", settings_.jobs_dir}});
  if (settings_.standalone) children_[0].arguments.emplace_back("--standalone");
  for (int i = 0; i < settings_.workers; ++i) AddWorker();
}

// Nothing that they hold is needed once they are gone: all that counts is in the checkpoints.
Supervisor::~Supervisor() {
  for (const Child& child : children_) {
    if (child.pid != 0) kill(child.pid, SIGKILL);
  }
  for (const Child& child : children_) {
    if (child.pid != 0) waitpid(child.pid, nullptr, 0);
    RemoveFilesOf(child);
  }
  pthread_sigmask(SIG_SETMASK, &earlier_mask_, nullptr);
}

void Supervisor::RemoveFilesOf(const Child& child) const {
  std::error_code ignored;
  std::filesystem::remove_all(folder_.WorkerDir(child.name), ignored);
}

bool Supervisor::Signal(const std::string& name, int signal) const {
  const auto child = std::ranges::find(children_, name, &Child::name);
  return child != children_.end() && child->pid != 0 && kill(child->pid, signal) == 0;
}

void Supervisor::AwaitWorkers() {
  for (const Clock::time_point deadline = Clock::now() + kStartTimeout; Clock::now() < deadline;
       std::this_thread::sleep_for(1ms)) {
    starting_ = true;
    Tend();
    try {
      if (client_.Cluster().at("workers").as_array().size() + 1 < children_.size()) continue;
    } catch (const Unreachable&) {
      continue;
    }
    starting_ = false;
    return;
  }
  Throw(Fault::kTransient, "the workers did not join in a minute; see the logs in {}", folder_.LogDir());
}

void Supervisor::AddWorker() {
  const std::string id = fmt::format("w{}", ++workers_named_);
  const int cores = std::max(AvailableCores() / settings_.workers, 1);
  children_.push_back({id,
                       {"worker", "--id", id, "--coordinator", client_.url(), "--memory", settings_.memory, "--cores",
                        std::to_string(cores)}});
}

int Supervisor::Wait(std::chrono::milliseconds time) {
  Tend();
  const timespec timeout{time.count() / 1000, time.count() % 1000 * 1'000'000};
  const int signal = sigtimedwait(&signals_, nullptr, &timeout);
  Tend();
  return signal < 0 || signal == SIGCHLD ? 0 : signal;
}

void Supervisor::Tend() {
  int successors = 0;
  for (Child& child : children_) {
    for (int status = 0; child.pid != 0 && waitpid(child.pid, &status, WNOHANG | WUNTRACED | WCONTINUED) == child.pid;)
      Observe(child, status);
    const bool stuck = child.stopped_since && Clock::now() - *child.stopped_since >= kStoppedTooLong;
    if (stuck && &child != children_.data() && children_.size() <= std::size_t{2} * kMaxLocalWorkers &&
        !std::exchange(child.replaced, true))
      ++successors;
  }
  std::erase_if(children_, [](const Child& child) { return child.replaced && child.pid == 0; });
  for (; successors > 0; --successors) AddWorker();
  for (Child& child : children_) {
    if (child.pid == 0 && Clock::now() >= child.due) Spawn(child);
  }
}

void Supervisor::Observe(Child& child, int status) const {
  child.stopped_since = WIFSTOPPED(status) ? std::optional(Clock::now()) : std::nullopt;
  if (WIFCONTINUED(status) && child.replaced) kill(child.pid, SIGKILL);
  if (WIFSTOPPED(status) || WIFCONTINUED(status)) return;
  child.pid = 0;
  if (child.replaced) return RemoveFilesOf(child);
  const bool killed = WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL;
  child.quick_exits = !killed && Clock::now() - child.started < kQuickExit ? child.quick_exits + 1 : 0;
  child.due = Clock::now() +
              (child.quick_exits == 0 ? 0ms : kFirstPause * (1 << std::min(child.quick_exits - 1, kMostDoublings)));
  if (starting_ && child.quick_exits >= kQuickExitsAtStart)
    Throw(Fault::kTransient, "the process {} does not start{}", child.name, LastWordsIn(folder_.LogPath(child.name)));
}

void Supervisor::Spawn(Child& child) const {
  Words arguments = Words{"weir"} + child.arguments +
                    Words{"--flags-only", "--state-dir", folder_.path(), "--token-file", folder_.TokenPath()} +
                    Words{"--log-file", folder_.LogPath(child.name), "--log-format", settings_.log_format};
  std::vector<char*> argv;
  for (std::string& argument : arguments) argv.push_back(argument.data());
  argv.push_back(nullptr);
  const Descriptor nothing = Descriptor::Open("/dev/null", O_RDONLY);
  const pid_t parent = getpid();
  child.started = Clock::now();
  child.pid = fork();
  if (child.pid < 0) {
    child.pid = 0;
    child.due = Clock::now() + 1s;
  } else if (child.pid == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent) _exit(kExitFailed);
    std::signal(SIGINT, SIG_IGN);
    std::signal(SIGHUP, SIG_IGN);
    pthread_sigmask(SIG_SETMASK, &earlier_mask_, nullptr);
    dup2(nothing.get(), STDIN_FILENO);
    if (settings_.print_aside) dup2(STDERR_FILENO, STDOUT_FILENO);
    if (&child == children_.data()) fcntl(listener_.get(), F_SETFD, 0);
    // This very program, even if its file has been replaced since.
    execv("/proc/self/exe", argv.data());
    _exit(kExitFailed);
  }
}

}  // namespace weir

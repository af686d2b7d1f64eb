#include "cli/local_run.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <future>
#include <thread>

#include "cli/output.h"
#include "operators/connectors/file/file_reader.h"
#include "runtime/storage/storage.h"

namespace weir {
namespace {

namespace json = boost::json;

constexpr int kStopCheckMillis = 20;
constexpr double kSecondsWithoutCoordinator = 60;

// Kept on disk, so that after a worker's death the rows can be read again.
void CopyStandardInput(const std::stop_token& stop, const Descriptor& spool) {
  std::string piece(256 << 10, '\0');
  while (!stop.stop_requested()) {
    pollfd input{.fd = STDIN_FILENO, .events = POLLIN};
    if (poll(&input, 1, kStopCheckMillis) <= 0) continue;
    const ssize_t count = read(STDIN_FILENO, piece.data(), piece.size());
    if (count < 0 && errno != EINTR && errno != EAGAIN) ThrowErrno("read", "standard input");
    if (count > 0) spool.Write({piece.data(), static_cast<std::size_t>(count)});
    if (count != 0) continue;
    Descriptor::Open(SpoolEndPath(spool.name()), O_WRONLY | O_CREAT);
    return;
  }
}

}  // namespace

struct LocalRun::Spool {
  explicit Spool(const std::string& path) : file(Descriptor::Open(path, O_WRONLY | O_CREAT | O_TRUNC, 0600)) {
    unlink(SpoolEndPath(path).c_str());
    std::packaged_task<void(std::stop_token)> copy(
        [this](const std::stop_token& stop) { CopyStandardInput(stop, file); });
    copied = copy.get_future();
    copier = std::jthread(std::move(copy));
  }
  ~Spool() { unlink(file.name().c_str()); }

  void ThrowIfFailed() {
    if (copied.valid() && copied.wait_for(std::chrono::seconds(0)) == std::future_status::ready) copied.get();
  }

  Descriptor file;
  std::future<void> copied;
  std::jthread copier;
};

LocalRun::LocalRun(const Options& options, const ClusterFolder& folder, const std::string& jobs_dir)
    : spool_path_(SpoolPath(folder)),
      supervisor_(folder, {.jobs_dir = jobs_dir,
                           .standalone = true,
                           .workers = options.workers,
                           .memory = options.memory,
                           .log_format = options.log_format,
                           .print_aside = options.json}) {
  supervisor_.AwaitWorkers();
}

bool LocalRun::FeedStandardInput(const PlannedJob& job) {
  const bool reads =
      std::ranges::any_of(job.graph.nodes, [&](const JobGraph::Node& node) { return node.draft.path == spool_path_; });
  if (reads && !spool_) spool_ = std::make_shared<Spool>(spool_path_);
  return reads;
}

json::object LocalRun::Drive(proto::Submission submission, ProgressLine& progress, std::optional<double> seconds) {
  const ClusterClient& client = supervisor_.client();
  const std::string name = submission.plan().name();
  const double start = progress.Seconds();
  double answered = start;
  bool submitted = false;
  bool stop_sent = false;
  json::object status;
  while (true) {
    try {
      status = submitted ? client.Status(name) : client.Submit(submission);
      if (!submitted && submission.start() != proto::Submission::RECOVER && submission.savepoint().empty() &&
          status.at("resumed").as_bool()) {
        progress.Say(fmt::format("resuming {} from checkpoint {}; add --fresh to start again", name,
                                 NumberOf(status, "checkpoints")));
      }
      submitted = true;
      submission.set_start(proto::Submission::RECOVER);
      answered = progress.Seconds();
      const bool enough = watcher_ && !watcher_(status);
      if (!watcher_) progress.Show(status);
      if (HasEnded(status)) return status;
      if ((enough || interrupted_ || (seconds && answered > start + *seconds)) && !std::exchange(stop_sent, true))
        client.Stop(name);
    } catch (const UnknownJob&) {
      submitted = stop_sent = false;  // The coordinator died, and this one is new.
    } catch (const Unreachable&) {
      if (progress.Seconds() > answered + kSecondsWithoutCoordinator) throw;
    }
    if (spool_) spool_->ThrowIfFailed();
    const int signal = supervisor_.Wait(watcher_ ? watch_interval_ : progress.Pause());
    if (signal == SIGUSR1) supervisor_.AddWorker();
    if (signal == 0 || signal == SIGUSR1) continue;
    if (std::exchange(interrupted_, true) && !status.empty()) {
      status["state"] = "STOPPED";
      return status;
    }
    if (signal != SIGHUP) progress.Say("stopping after one more checkpoint; press Ctrl-C again to stop at once");
  }
}

}  // namespace weir

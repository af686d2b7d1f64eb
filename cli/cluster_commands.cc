#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <random>
#include <thread>

#include "cli/commands.h"
#include "cli/output.h"
#include "cli/supervisor.h"
#include "coordinator/http/files.h"
#include "runtime/base/log.h"
#include "runtime/base/process.h"
#include "runtime/base/text.h"

namespace weir {
namespace {

namespace json = boost::json;
using namespace std::chrono_literals;

template <typename Condition>
void Await(std::string_view what, Condition holds) {
  for (const auto deadline = std::chrono::steady_clock::now() + 60s; !holds(); std::this_thread::sleep_for(5ms)) {
    if (std::chrono::steady_clock::now() > deadline) Throw(Fault::kTransient, "waited a minute for {}", what);
  }
}

// Its caller's pipes are let go, or whoever reads them would wait for the cluster's end.
void Detach(const ClusterFolder& folder) {
  const Descriptor nothing = Descriptor::Open("/dev/null", O_RDONLY);
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) ThrowErrno("start", "the cluster");
  const Descriptor writing_end(ends[1], "a pipe");
  std::thread([reading_end = ends[0], path = folder.LogPath("output")] {
    try {
      CopyToRotatedFile(reading_end, path);
    } catch (const std::exception&) {
      close(reading_end);  // A print sink then fails, and says why.
    }
  }).detach();
  dup2(nothing.get(), STDIN_FILENO);
  dup2(writing_end.get(), STDOUT_FILENO);
  dup2(writing_end.get(), STDERR_FILENO);
}

// Reports on `report` the fault and the text of its failure to start, or a lone newline.
[[noreturn]] void Supervise(const Options& options, Descriptor report) {
  try {
    setsid();
    close_range(3, report.get() - 1, 0);
    close_range(report.get() + 1, ~0U, 0);
    const ClusterFolder folder(options.state_dir);
    Supervisor supervisor(folder, {.jobs_dir = folder.JobsDir(),
                                   .port = options.port < 0 ? kDefaultPort : options.port,
                                   .workers = options.workers,
                                   .memory = options.memory,
                                   .log_format = options.log_format});
    Detach(folder);
    supervisor.AwaitWorkers();
    std::exchange(report, {}).Write("\n");
    for (int signal = 0; signal != SIGTERM && signal != SIGINT; signal = supervisor.Wait(50ms)) {
      if (signal == SIGUSR1) supervisor.AddWorker();
    }
  } catch (...) {
    const Error error = Error::From(std::current_exception());
    if (report.get() >= 0) report.Write(fmt::format("{}{}", static_cast<int>(error.fault()), error.what()));
  }
  std::quick_exit(kExitDone);
}

int SupervisorOf(const Options& options) {
  const std::optional<ClusterFolder> folder = ClusterFolder::FindRunning(options.state_dir);
  const std::optional<ClusterFolder::Listing> listing = folder ? folder->Running() : std::nullopt;
  if (!listing || listing->supervisor <= 0)
    Throw(Fault::kPermanent, "no local cluster is running in {}; start one with \"weir cluster start\"",
          options.state_dir);
  return listing->supervisor;
}

json::array WorkersOf(const ClusterClient& client) { return client.Cluster().at("workers").as_array(); }

}  // namespace

int ClusterStartCommand(const Options& options) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) ThrowErrno("start", "the cluster");
  const pid_t supervisor = fork();
  if (supervisor == 0) Supervise(options, Descriptor(ends[1], "a pipe"));
  close(ends[1]);
  const Descriptor reports(ends[0], "a pipe");
  if (supervisor < 0) ThrowErrno("start", "the cluster");
  std::string report(4096, '\0');
  report.resize(reports.Read(report.data(), report.size()));
  if (report.empty()) throw Error(Fault::kTransient, "the cluster died as it started");
  if (report != "\n") throw Error(static_cast<Fault>(report[0] - '0'), report.substr(1));
  return ClusterStatusCommand(options);
}

int ClusterStatusCommand(const Options& options) {
  const ClusterClient client = ConnectToCluster(options);
  const json::object shown = client.Cluster();
  json::object cluster{{"url", client.url()}};
  cluster.insert(shown.begin(), shown.end());
  std::vector<Words> rows{{"process", "pid"},
                          {"coordinator", std::to_string(NumberOf(cluster.at("coordinator").as_object(), "pid"))}};
  for (const json::value& worker : cluster.at("workers").as_array())
    rows.push_back({TextOf(worker.as_object(), "id"), std::to_string(NumberOf(worker.as_object(), "pid"))});
  if (HasDashboard()) cluster["dashboard"] = DashboardLink(client);
  options.json ? PrintJson(cluster)
               : Print(fmt::format("The cluster is running at {}\n{}{}\n", client.url(), FormatTable(rows, 1),
                                   HasDashboard() ? "Dashboard: " + DashboardLink(client)
                                                  : "There is no dashboard, as this Weir was built without npm."));
  return kExitDone;
}

int ClusterStopCommand(const Options& options) {
  const ClusterFolder folder(options.state_dir);
  const bool running = folder.Running().has_value();
  if (running) {
    if (kill(SupervisorOf(options), SIGTERM) != 0) ThrowErrno("stop", "the cluster");
    Await("the cluster to stop", [&] { return !folder.Running(); });
  }
  options.json ? PrintJson(json::object{{"stopped", running}})
               : Print(running ? "The cluster has stopped.\n" : "No cluster was running.\n");
  return kExitDone;
}

int KillWorkerCommand(const Options& options) {
  const int supervisor = SupervisorOf(options);
  const ClusterClient client = ConnectToCluster(options);
  std::vector<json::object> candidates;
  Words ids;
  // The successor of one that was just killed may still be starting.
  Await("a worker to join", [&] {
    for (const json::value& each : WorkersOf(client)) {
      const json::object& worker = each.as_object();
      // This process sends the signal, so it does not take the coordinator's word that the worker is local.
      if (!IsChildOf(NumberOf(worker, "pid"), supervisor)) continue;
      ids.push_back(TextOf(worker, "id"));
      if (options.subject.empty() || ids.back() == options.subject) candidates.push_back(worker);
    }
    return !ids.empty();
  });
  if (candidates.empty())
    Throw(Fault::kPermanent, "the local cluster has no worker {}{}", Quote(options.subject),
          Suggest(options.subject, ids));
  const json::object& victim = candidates[std::random_device()() % candidates.size()];
  if (kill(static_cast<pid_t>(NumberOf(victim, "pid")), SIGKILL) != 0) ThrowErrno("kill", TextOf(victim, "id"));
  Await("its successor to join", [&] {
    return std::ranges::any_of(WorkersOf(client), [&](const json::value& worker) {
      return worker.at("id") == victim.at("id") && worker.at("pid") != victim.at("pid");
    });
  });
  options.json ? PrintJson(json::object{{"id", victim.at("id")}, {"pid", victim.at("pid")}})
               : Print(fmt::format("Killed {} (pid {}) with SIGKILL. A new process has taken its place.\n",
                                   TextOf(victim, "id"), NumberOf(victim, "pid")));
  return kExitDone;
}

int AddWorkerCommand(const Options& options) {
  const int supervisor = SupervisorOf(options);
  const ClusterClient client = ConnectToCluster(options);
  const std::size_t before = WorkersOf(client).size();
  if (before >= kMaxLocalWorkers) Throw(Fault::kPermanent, "a local cluster has at most {} workers", kMaxLocalWorkers);
  if (kill(supervisor, SIGUSR1) != 0) ThrowErrno("reach", "the cluster");
  Await("the worker to join", [&] { return WorkersOf(client).size() > before; });
  return ClusterStatusCommand(options);
}

}  // namespace weir

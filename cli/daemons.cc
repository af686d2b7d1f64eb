#include <malloc.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <filesystem>

#include "cli/cluster_folder.h"
#include "coordinator/http/api.h"
#include "operators/registry.h"
#include "runtime/base/log.h"
#include "runtime/base/process.h"
#include "runtime/net/address.h"
#include "runtime/net/tcp_network.h"
#include "runtime/task/job_name.h"
#include "worker/worker.h"

namespace weir {
namespace {

constexpr int kDefaultPort = 8081;

// A daemon may be killed at any moment, so it has nothing to put in order, and waits for no thread.
[[noreturn]] void ServeUntilSignaled(EventLoop& loop) {
  loop.OnSignal(SIGTERM, [&loop] { loop.Stop(); });
  // Under a supervisor Ctrl-C is ignored here, and the supervisor stops the job first.
  if (std::signal(SIGINT, SIG_IGN) != SIG_IGN) loop.OnSignal(SIGINT, [&loop] { loop.Stop(); });
  loop.Run();
  std::quick_exit(kExitDone);
}

}  // namespace

int CoordinatorCommand(const Options& options) {
  const ClusterFolder folder(options.state_dir);
  const bool supervised = options.listener_fd >= 0;
  const std::shared_ptr<void> lock = supervised ? nullptr : folder.TryLock();
  if (!supervised && !lock) Throw(Fault::kPermanent, "a cluster is running in {} already", options.state_dir);
  if (options.token_file.empty() && std::getenv("WEIR_TOKEN") == nullptr) folder.EnsureToken();
  // Always to a file too, which is where `weir logs` looks.
  const std::string log = options.log_file.empty() ? folder.LogPath("coordinator") : options.log_file;
  StartLog({"coordinator", log, options.log_file.empty(), options.log_format == "json"});
  const std::string token = TokenFor(options, folder);
  const std::string address = options.listen.empty()
                                  ? fmt::format("127.0.0.1:{}", options.port < 0 ? kDefaultPort : options.port)
                                  : options.listen;
  Descriptor listener =
      supervised ? Descriptor(options.listener_fd, "the supervisor's socket") : ListenOn(Address::Parse(address));
  const Address bound = AddressOf(listener);
  const std::string url = "http://" + bound.ToString();

  EventLoop loop(0);
  const std::shared_ptr<Storage> storage = AnyStorage();
  const std::string jobs_dir = options.jobs_dir.empty() ? folder.JobsDir() : options.jobs_dir;
  Coordinator coordinator(loop.control(), storage, {jobs_dir, options.standalone, supervised});
  if (!options.standalone) coordinator.Adopt(JobFolder::ReadAll(storage, jobs_dir));
  JobOptions job_options = options.job.options;
  std::error_code gone;
  job_options.folder = std::filesystem::current_path(gone);
  Api api(coordinator, loop.control(), Access(token, bound.port),
          {WEIR_VERSION, FolderOf(log), job_options, options.standalone, supervised ? getppid() : 0});
  HttpServer server(loop, api);
  TcpNetwork network(loop, token);
  network.Serve(
      std::move(listener), [&](std::shared_ptr<Link> link) { return coordinator.Accept(std::move(link)); },
      [&](Descriptor connection) { server.Serve(std::move(connection)); });
  if (!supervised) folder.Publish({.url = url});
  LogInfo("listening at {}", url);
  ServeUntilSignaled(loop);
}

int WorkerCommand(const Options& options) {
  // Blocks of text come and go by the thousand. By default each would be mapped anew, and fault in page by page.
  mallopt(M_MMAP_THRESHOLD, 2 << 20);
  mallopt(M_TRIM_THRESHOLD, 16 << 20);
  // By default each thread that waits for a disk gets a heap of its own, and keeps what it has freed there.
  mallopt(M_ARENA_MAX, AvailableCores() + 1);
  const std::string id = options.worker_id.empty() ? fmt::format("worker-{}", getpid()) : options.worker_id;
  CheckJobName(id);
  StartLog({id, options.log_file, options.log_file.empty(), options.log_format == "json"});
  const std::int64_t memory = ParseByteSize(options.memory);
  const ClusterFolder folder(options.state_dir);
  const std::string coordinator =
      Address::Parse(options.coordinator.empty() ? ConnectToCluster(options).url() : options.coordinator).ToString();

  const std::shared_ptr<Storage> storage = AnyStorage();
  const std::shared_ptr<void> lock = storage->TryLock(folder.WorkerDir(id) + "/lock");
  if (!lock)
    Throw(Fault::kPermanent, "a worker {} is running in {} already; give this one another --id", id, options.state_dir);
  // Live databases are never opened again: a task restores from its checkpoint.
  const std::string databases = folder.WorkerDir(id) + "/state";
  storage->Remove(databases);

  // Workers on one machine each have a thread for every core, so that one large file can use them all.
  const int threads = AvailableCores();
  EventLoop loop(threads);
  TcpNetwork network(loop, TokenFor(options, folder));
  const TaskServices services{MakeOperator, RocksStores(databases, memory / 4, storage), storage,
                              std::make_shared<MemoryBudget>(memory / 2), threads};
  const Worker worker(
      {id, coordinator, options.listen.empty() ? "127.0.0.1:0" : options.listen,
       static_cast<std::uint32_t>(options.cores > 0 ? options.cores : threads), getpid(), RandomId, ResidentBytes},
      loop.control(), network, services, [&loop] { return loop.NewTaskExecutor(); });
  ServeUntilSignaled(loop);
}

}  // namespace weir

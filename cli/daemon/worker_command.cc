#include <malloc.h>
#include <unistd.h>

#include "cli/cluster_folder.h"
#include "cli/commands.h"
#include "cli/daemon/endpoint.h"
#include "coordinator/http/server.h"
#include "operators/registry.h"
#include "runtime/base/log.h"
#include "runtime/base/process.h"
#include "runtime/net/tcp_network.h"
#include "runtime/task/job_name.h"
#include "worker/worker.h"

namespace weir {
namespace {

class Probes final : public ApiHandler {
 public:
  explicit Probes(const Worker& worker) : worker_(worker) {}

  Admission Admit(const ApiRequest&) const override { return {}; }

  void Handle(const ApiRequest& request, const Respond& respond) override {
    if (request.path == "/healthz") return respond(AllIsWell());
    if (request.path != "/readyz") return respond(Refusal(404, "this is a worker; the API is at the coordinator"));
    respond(worker_.TakesTasks() ? AllIsWell() : Refusal(503, "it has not joined a coordinator, or is leaving"));
  }

 private:
  const Worker& worker_;
};

void TuneAllocator() {
  // Blocks of text come and go by the thousand. By default each would be mapped anew, and fault in page by page.
  mallopt(M_MMAP_THRESHOLD, 2 << 20);
  mallopt(M_TRIM_THRESHOLD, 16 << 20);
  // By default each thread that waits for a disk gets a heap of its own, and keeps what it has freed there.
  mallopt(M_ARENA_MAX, AvailableCores() + 1);
}

Words CoordinatorsOf(const Options& options) {
  Words addresses = SplitAtCommas(options.coordinator.empty() ? ConnectToCluster(options).url() : options.coordinator);
  for (std::string& address : addresses) address = Address::Parse(address).ToString();
  return addresses;
}

}  // namespace

int WorkerCommand(const Options& options) {
  TuneAllocator();
  const DaemonOptions& own = options.daemon;
  const std::string id = own.worker_id.empty() ? fmt::format("worker-{}", getpid()) : own.worker_id;
  CheckJobName(id);
  StartLog({id, own.log_file, own.log_file.empty(), options.log_format == "json"});
  const std::int64_t memory = ParseByteSize(options.memory);
  const ClusterFolder folder(options.state_dir);
  const Words coordinators = CoordinatorsOf(options);
  Endpoint endpoint(own, "127.0.0.1:0");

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
  TcpNetwork network(loop, TokenFor(options, folder), endpoint.tls);
  const TaskServices services{MakeOperator, RocksStores(databases, memory / 4, storage), storage,
                              std::make_shared<MemoryBudget>(memory / 2), threads};
  Worker worker({id, coordinators, endpoint.advertised.ToString(),
                 static_cast<std::uint32_t>(own.cores > 0 ? own.cores : threads), getpid(), RandomId, ResidentBytes},
                loop.control(), network, services, [&loop] { return loop.NewTaskExecutor(); });
  Probes probes(worker);
  HttpServer server(loop, probes, endpoint.tls);
  network.Serve(
      std::move(endpoint.listener), [&](std::shared_ptr<Link> link) { return worker.Accept(std::move(link)); },
      [&](Descriptor connection) { server.Serve(std::move(connection)); });
  Serve(loop, [&] { worker.Drain([&] { loop.Stop(); }); });
}

}  // namespace weir

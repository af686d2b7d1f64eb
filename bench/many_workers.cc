// Runs the real coordinator and some number of real workers in the simulator, with a shuffle between them all, and
// prints what that costs as JSON. The simulator's clock stands still while they work, so each has a core of its own.

#include <malloc.h>

#include <chrono>

#include "tests/sim/sim_cluster.h"

namespace {

using namespace weir;
using namespace std::chrono_literals;

constexpr std::string_view kJob = R"yaml(
sources:
  rows: {{connector: datagen, rate: {}, splits: {}, schema: {{k: bigint, ts: timestamp}}, time: {{column: ts}}}}
operators:
  counts: {{from: rows, window: {{key: k, tumbling: 1s, aggregate: {{n: count(*)}}}}}}
sinks:
  out: {{from: counts, connector: blackhole}}
)yaml";
constexpr int kRowsPerWorker = 50;

struct Work {
  double events = 0;
  double seconds = 0;
};

double HeapMegabytes() { return static_cast<double>(mallinfo2().uordblks + mallinfo2().hblkhd) / (1 << 20); }

}  // namespace

int main(int count, char** arguments) try {
  if (count != 2) throw Error(Fault::kInvalid, "give the number of workers");
  const int workers = std::stoi(arguments[1]);
  SimCluster cluster({.workers = workers, .disk_in_memory = true});
  Work coordinator;
  Work all_workers;
  cluster.world().SetRunner([&](const FakeWorld::Process& process, const Action& event) {
    Work& work = &process == &cluster.process(SimCluster::kCoordinator) ? coordinator : all_workers;
    const auto start = std::chrono::steady_clock::now();
    event();
    work.seconds += std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    ++work.events;
  });
  const double idle_megabytes = HeapMegabytes();
  proto::Submission submission;
  *submission.mutable_plan() = cluster.Plan(fmt::format(kJob, kRowsPerWorker * workers, workers));
  submission.mutable_plan()->set_parallelism(workers);
  if (const std::string refusal = cluster.Submit(submission); !refusal.empty()) throw Error(Fault::kInvalid, refusal);
  cluster.world().RunFor(500ms);
  const double start_ms = 1000 * std::exchange(coordinator, {}).seconds;
  all_workers = {};
  cluster.world().RunFor(1s);
  if (cluster.Count("rows", "read") == 0) throw Error(Fault::kPermanent, "no checkpoint has any rows");
  fmt::print(
      R"({{"start_ms":{},"coordinator_events":{},"coordinator_seconds":{},"worker_events":{},"worker_seconds":{},"worker_megabytes":{}}})",
      start_ms, coordinator.events, coordinator.seconds, all_workers.events / workers, all_workers.seconds / workers,
      (HeapMegabytes() - idle_megabytes) / workers);
  return 0;
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 1;
}

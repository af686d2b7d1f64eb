#include "tests/sim/sim_cluster.h"

#include <algorithm>
#include <sstream>

#include "operators/registry.h"
#include "planner/planner.h"
#include "planner/yaml_reader.h"

namespace weir {

using namespace std::chrono_literals;

SimCluster::SimCluster(Settings settings) : settings_(settings), world_(settings.seed) {
  RestartCoordinator();
  for (int i = 0; i < settings_.workers; ++i) StartWorker(i);
  world_.RunFor(100ms);
}

SimCluster::~SimCluster() {
  while (!workers_.empty()) KillWorker(workers_.begin()->first);
  coordinator_process_->Kill();
}

std::shared_ptr<Storage> SimCluster::StorageOf(bool coordinator) {
  return std::make_shared<HookedStorage>([this, coordinator](std::string_view step, const std::string& path) {
    return !hook_ || hook_(coordinator, step, path);
  });
}

void SimCluster::StartWorker(std::size_t index) {
  KillWorker(index);
  const std::string address = fmt::format("worker-{:04}", ++processes_started_);
  const auto process = world_.NewProcess();
  const std::shared_ptr<Storage> storage = StorageOf(false);
  const TaskServices services{MakeOperator, RocksStores(files_ / address, 8 << 20, storage), storage,
                              std::make_shared<MemoryBudget>(settings_.memory), 2};
  workers_[index] = {process,
                     std::make_unique<Worker>(
                         WorkerOptions{fmt::format("w{}", index), "coordinator", address, settings_.cores},
                         process->NewExecutor(), *process, services, [process] { return process->NewExecutor(); })};
}

void SimCluster::KillWorker(std::size_t index) {
  if (!workers_.contains(index)) return;
  workers_[index].process->Kill();
  workers_.erase(index);
}

void SimCluster::RestartCoordinator() {
  if (coordinator_process_) coordinator_process_->Kill();
  coordinator_process_ = world_.NewProcess();
  coordinator_ =
      std::make_unique<Coordinator>(coordinator_process_->NewExecutor(), StorageOf(true), files_ / "jobs", false);
  coordinator_->Adopt(JobStore::ReadAll(LocalStorage(), files_ / "jobs"));
  coordinator_process_->Listen("coordinator",
                               [this](std::shared_ptr<Link> link) { return coordinator_->Accept(std::move(link)); });
}

std::string SimCluster::Submit(const std::string& yaml, proto::Submission::Start start, bool batch) {
  proto::Submission submission;
  *submission.mutable_plan() =
      PlanJob(ReadYaml(yaml, "job.yaml"), "job", {.folder = files_.path(), .batch = batch}).plan;
  submission.set_start(start);
  const auto answer = std::make_shared<std::optional<std::string>>();
  coordinator_->Submit(submission,
                       [answer](const std::optional<Error>& error) { *answer = error ? error->what() : ""; });
  world_.RunUntil([&] { return answer->has_value(); }, 10min);
  return answer->value_or("no answer");
}

proto::JobState SimCluster::Finish() {
  world_.RunUntil([this] { return Ended(); }, 10min);
  return job().state();
}

void SimCluster::AwaitCheckpoints(std::uint64_t count) {
  const auto completed = [this] {
    const auto checkpoint = job().Status().job.checkpoint;
    return checkpoint ? checkpoint->completed() : 0;
  };
  const std::uint64_t wanted = completed() + count;
  for (const Instant deadline = world_.now() + 10min; completed() < wanted; world_.RunFor(1ms)) {
    if (world_.now() > deadline) Throw(Fault::kPermanent, "no checkpoint came: {}", job().Status().job.record.error());
  }
}

std::int64_t SimCluster::Count(const std::string& node, const std::string& counter) {
  proto::Ledger ledger = job().Status().job.checkpoint->ledger();
  return (*ledger.mutable_nodes()->at(node).mutable_values())[counter];
}

Words SimCluster::Lines(const std::string& sink) const {
  Words lines;
  const std::string folder = files_ / ("out/" + sink + "/");
  for (const std::string& name : LocalStorage()->List(folder)) {
    if (name[0] == '.' || name[0] == '_') continue;
    std::istringstream text(LocalStorage()->Read(folder + name));
    for (std::string line; std::getline(text, line);) lines.push_back(line);
  }
  return lines;
}

Words SimCluster::Table(const std::string& sink) const {
  constexpr std::string_view kInsert = R"({"_op":"+I",)";
  std::map<std::string, int> copies;
  for (const std::string& line : Lines(sink)) {
    const bool change = line.starts_with(R"({"_op":)");
    copies[change ? "{" + line.substr(kInsert.size()) : line] += change && line[kInsert.find('+')] == '-' ? -1 : 1;
  }
  Words table;
  for (const auto& [row, count] : copies) table.insert(table.end(), std::abs(count), count < 0 ? "-" + row : row);
  return table;
}

}  // namespace weir

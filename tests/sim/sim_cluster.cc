#include "tests/sim/sim_cluster.h"

#include <algorithm>
#include <sstream>

#include "operators/registry.h"
#include "planner/planner.h"
#include "planner/yaml_reader.h"
#include "tests/sim/hooked_storage.h"
#include "tests/sim/memory_store.h"

namespace weir {

using namespace std::chrono_literals;

SimCluster::SimCluster(Settings settings)
    : settings_(settings),
      memory_disk_(settings.disk_in_memory ? std::make_shared<MemoryStorage>() : nullptr),
      disk_(memory_disk_ ? memory_disk_ : LocalStorage()),
      world_(settings.seed) {
  for (int index = kCoordinator; index < settings_.workers; ++index) Start(index);
  world_.RunFor(100ms);
}

SimCluster::~SimCluster() {
  for (const auto& machine : machines_) machine.second->process->Kill();
}

std::shared_ptr<Storage> SimCluster::StorageOf(int index) {
  return std::make_shared<HookedStorage>(
      disk_, [this, index, machine = machines_.at(index)](std::string_view step, const std::string& path) {
        if (machine->process->alive() && machine->steps_to_live-- == 0) {
          Kill(index);
          After(Duration(world_.Below(50 * kMillisecond)), [this, index, machine] {
            if (machines_.at(index) == machine) Start(index);
          });
        }
        if (!machine->process->alive()) throw Error(Fault::kTransient, "the process is dead");
        world_.Note(Hash(std::string_view(path).substr(std::min(path.size(), files_.path().size()))) + step.size());
        if (step == "append") machine->files_written.insert(path);
        return !hook_ || hook_(index == kCoordinator, step, path);
      });
}

IdSource SimCluster::Ids() {
  return [this] { return fmt::format("{:016x}", world_.Below(UINT64_MAX)); };
}

void SimCluster::Start(int index) {
  if (machines_.contains(index)) Kill(index);
  const auto process = world_.NewProcess();
  machines_[index] = std::make_shared<Machine>(Machine{process});
  const std::shared_ptr<Storage> storage = StorageOf(index);
  if (index == kCoordinator) {
    const std::uint64_t term = settings_.seed % 4 >= 2 ? ++processes_started_ : 0;
    coordinator_ =
        std::make_unique<Coordinator>(process->NewExecutor(), storage,
                                      CoordinatorOptions{files_ / "jobs", false, settings_.seed % 2 == 1, Ids(), term});
    coordinator_->Adopt(JobFolder::ReadAll(disk_, files_ / "jobs"));
    process->Listen("coordinator",
                    [this](std::shared_ptr<Link> link) { return coordinator_->Accept(std::move(link)); });
    return;
  }
  const std::string address = fmt::format("worker-{:04}", ++processes_started_);
  const TaskServices services{
      MakeOperator, memory_disk_ ? MemoryStores(storage, Ids()) : RocksStores(files_ / address, 8 << 20, storage),
      storage, std::make_shared<MemoryBudget>(settings_.memory), 2};
  workers_[index] = std::make_unique<Worker>(
      WorkerOptions{fmt::format("w{}", index), {"coordinator"}, address, settings_.cores, 0, Ids()},
      process->NewExecutor(), *process, services, [process] { return process->NewExecutor(); });
  process->Listen(address, [worker = workers_[index].get()](std::shared_ptr<Link> link) {
    return worker->Accept(std::move(link));
  });
}

void SimCluster::Drain(int index, Duration gone) {
  workers_.at(index)->Drain([this, index, gone, leaving = machines_.at(index)->process.get()] {
    After(0ms, [this, index, gone, leaving] {
      if (&process(index) != leaving) return;
      Kill(index);
      After(gone, [this, index] {
        if (!process(index).alive()) Start(index);
      });
    });
  });
}

void SimCluster::Kill(int index) {
  Machine& machine = *machines_.at(index);
  machine.process->Kill();
  if (memory_disk_)
    memory_disk_->LoseUnsynced(std::exchange(machine.files_written, {}),
                               [this](std::uint64_t bound) { return world_.Below(bound); });
}

proto::Plan SimCluster::Plan(const std::string& yaml, bool batch) const {
  return PlanJob(ReadYaml(yaml, "job.yaml"), "job", {.folder = files_.path(), .batch = batch}).plan;
}

std::string SimCluster::Submit(const std::string& yaml, proto::Submission::Start start) {
  proto::Submission submission;
  *submission.mutable_plan() = Plan(yaml);
  submission.set_start(start);
  return Submit(submission);
}

std::string SimCluster::Submit(const proto::Submission& submission) {
  return Ask([&](const Answer& answer) { coordinator_->Submit(submission, answer); });
}

std::string SimCluster::Change(const JobChange& change) {
  return Ask([&](const Answer& answer) { job().Change(change, answer); });
}

std::string SimCluster::Ask(const std::function<void(const Answer&)>& request) {
  const auto answer = std::make_shared<std::optional<std::string>>();
  const std::shared_ptr<FakeWorld::Process> asked = machines_.at(kCoordinator)->process;
  request([answer](const std::optional<Error>& error) { *answer = error ? error->what() : ""; });
  world_.RunUntil([&] { return answer->has_value() || !asked->alive(); }, 10min);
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
  const std::string folder = files_ / ("out/" + sink);
  for (const std::string& name : disk_->List(folder)) {
    if (name[0] == '.' || name[0] == '_') continue;
    std::istringstream text(disk_->Read(fmt::format("{}/{}", folder, name)));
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

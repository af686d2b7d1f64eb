#pragma once

#include <map>
#include <optional>

#include "coordinator/coordinator.h"
#include "runtime/config/setting.h"
#include "tests/sim/fake_world.h"
#include "tests/sim/memory_storage.h"
#include "tests/support/scratch.h"
#include "worker/worker.h"

namespace weir {

/// The real coordinator and workers in a FakeWorld. It runs one job, named "job".
class SimCluster {
 public:
  struct Settings {
    std::uint64_t seed = 1;
    int workers = 2;
    /// Each worker's, which makes the parallelism of a job that sets none.
    std::uint32_t cores = 1;
    std::int64_t memory = 64 << 20;
    /// With this a seed replays exactly, and power can fail. Without, the disk and RocksDB are real. Input files
    /// always are.
    bool disk_in_memory = false;
  };

  /// Stands for the coordinator where a worker's index is asked for.
  static constexpr int kCoordinator = -1;

  explicit SimCluster(Settings settings);
  ~SimCluster();

  /// The job's folder.
  const Scratch& files() const { return files_; }
  FakeWorld& world() { return world_; }
  /// As no process sees it: without hooks.
  const std::shared_ptr<Storage>& disk() const { return disk_; }
  MemoryStorage& memory_disk() const { return *memory_disk_; }

  proto::Plan Plan(const std::string& yaml, bool batch = false) const;

  /// These return why they were refused, or "".
  std::string Submit(const std::string& yaml, proto::Submission::Start start = proto::Submission::RESUME);
  std::string Submit(const proto::Submission& submission);
  std::string Change(const JobChange& change);

  JobRunner& job() { return *coordinator_->FindJob("job"); }
  bool Ended() { return process(kCoordinator).alive() && HasEnded(job().state()); }

  /// Runs until the job ends, or for ten minutes.
  proto::JobState Finish();
  void AwaitCheckpoints(std::uint64_t count);
  std::int64_t Count(const std::string& node, const std::string& counter);

  /// The lines of the committed files under out/<sink>, in the order of the files' names.
  Words Lines(const std::string& sink) const;
  /// The same, sorted, with a changelog folded into its table. A row that is retracted unwritten shows with a "-".
  Words Table(const std::string& sink) const;

  FakeWorld::Process& process(int index) { return *machines_.at(index)->process; }
  /// Kills the one that is there.
  void Start(int index);
  /// What it has not synced is lost, where the disk is in memory.
  void Kill(int index);
  /// As SIGTERM to a worker. Once it has ended, and been `gone` for so long, it is started again.
  void Drain(int index, Duration gone);
  /// Kills it just before a step that changes the disk, `steps` from now, and starts it again soon after.
  void CrashAfter(int index, int steps) { machines_.at(index)->steps_to_live = steps; }
  /// Runs `action` later, outside all processes.
  void After(Duration delay, Action action) { outside_->PostAfter(delay, std::move(action)); }

  /// Sees every change to the storage, and whether it is the coordinator's.
  using Hook = std::function<bool(bool coordinator, std::string_view step, const std::string& path)>;
  void SetHook(Hook hook) { hook_ = std::move(hook); }

 private:
  struct Machine {
    std::shared_ptr<FakeWorld::Process> process;
    std::set<std::string> files_written;
    /// Negative for ever.
    int steps_to_live = -1;
  };

  std::shared_ptr<Storage> StorageOf(int index);
  std::string Ask(const std::function<void(const Answer&)>& request);
  IdSource Ids();

  Settings settings_;
  Scratch files_;
  std::shared_ptr<MemoryStorage> memory_disk_;
  std::shared_ptr<Storage> disk_;
  Hook hook_;
  FakeWorld world_;
  std::shared_ptr<Executor> outside_ = world_.NewProcess()->NewExecutor();
  std::map<int, std::shared_ptr<Machine>> machines_;
  std::unique_ptr<Coordinator> coordinator_;
  std::map<int, std::unique_ptr<Worker>> workers_;
  int processes_started_ = 0;
};

}  // namespace weir

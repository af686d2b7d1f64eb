#pragma once

#include <map>
#include <optional>

#include "coordinator/coordinator.h"
#include "runtime/config/setting.h"
#include "tests/sim/fake_world.h"
#include "tests/sim/hooked_storage.h"
#include "tests/support/scratch.h"
#include "worker/worker.h"

namespace weir {

/// The real coordinator and workers, with real files and RocksDB, in a FakeWorld. It runs one job, named "job".
class SimCluster {
 public:
  struct Settings {
    std::uint64_t seed = 1;
    int workers = 2;
    /// Each worker's, which makes the parallelism of a job that sets none.
    std::uint32_t cores = 1;
    std::int64_t memory = 64 << 20;
  };

  explicit SimCluster(Settings settings);
  ~SimCluster();

  /// The job's folder.
  const Scratch& files() const { return files_; }
  FakeWorld& world() { return world_; }

  /// Returns why the job was refused, or "".
  std::string Submit(const std::string& yaml, proto::Submission::Start start = proto::Submission::RESUME,
                     bool batch = false);
  JobRunner& job() { return *coordinator_->FindJob("job"); }
  bool Ended() { return HasEnded(job().state()); }

  /// Runs until the job ends, or for ten minutes.
  proto::JobState Finish();
  void AwaitCheckpoints(std::uint64_t count);
  std::int64_t Count(const std::string& node, const std::string& counter);

  /// The lines of the committed files under out/<sink>, in the order of the files' names.
  Words Lines(const std::string& sink) const;
  /// The same, sorted, with a changelog folded into its table. A row that is retracted unwritten shows with a "-".
  Words Table(const std::string& sink) const;

  void StartWorker(std::size_t index);
  void KillWorker(std::size_t index);
  FakeWorld::Process& worker(std::size_t index) { return *workers_.at(index).process; }
  void RestartCoordinator();
  void SetCores(std::uint32_t cores) { settings_.cores = cores; }

  /// Sees every change to the storage, and whether it is the coordinator's.
  using Hook = std::function<bool(bool coordinator, std::string_view step, const std::string& path)>;
  void SetHook(Hook hook) { hook_ = std::move(hook); }

 private:
  struct RunningWorker {
    std::shared_ptr<FakeWorld::Process> process;
    std::unique_ptr<Worker> worker;
  };

  std::shared_ptr<Storage> StorageOf(bool coordinator);

  Settings settings_;
  Scratch files_;
  Hook hook_;
  FakeWorld world_;
  std::shared_ptr<FakeWorld::Process> coordinator_process_;
  std::unique_ptr<Coordinator> coordinator_;
  std::map<std::size_t, RunningWorker> workers_;
  int processes_started_ = 0;
};

}  // namespace weir

#pragma once

#include "tests/sim/row_model.h"
#include "tests/sim/sim_cluster.h"

namespace weir {

/// One seed's job, input, cluster and faults.
class Simulation {
 public:
  /// What a run leaves.
  struct Outcome {
    /// Empty unless the job did not finish, or output that had been published changed.
    std::string failure;
    std::map<std::string, Words> tables;
    std::map<std::pair<std::string, std::string>, std::int64_t> ledger;
    /// The faults, with their times.
    Words story;
    std::uint64_t trace = 0;
  };

  /// Runs the seed's job undisturbed and under faults. Returns how either differs from the other or from the model's
  /// answer, with the job and the faults, or "".
  static std::string Check(std::uint64_t seed, bool disk_in_memory);

  Simulation(std::uint64_t seed, bool disk_in_memory);

  /// Call it once.
  Outcome Run(bool with_faults);

 private:
  void Disturb();
  void DisturbProcess(int index);
  void AskForChange();
  void CutPower();
  void Resubmit();
  void ReadResults();
  void Tell(const std::string& event);

  int Below(int bound) { return static_cast<int>(random_() % bound); }
  Duration UpTo(Duration most) { return Duration(random_() % most.count()); }

  std::mt19937_64 random_;
  const DrawnJob job_ = DrawnJob::Draw(random_);
  const ModelAnswer model_ = ModelAnswer::Of(job_);
  const int workers_ = 1 + Below(3);
  const bool disk_in_memory_;
  std::string yaml_;
  Outcome outcome_;
  std::map<std::string, std::string> published_;
  int steps_to_failure_ = -1;
  int failures_in_store_ = 0;
  int savepoints_ = 0;
  /// The savepoint that the job was last stopped with, and its run.
  std::string stopped_at_;
  std::string stopped_run_;
  SimCluster cluster_;
};

}  // namespace weir

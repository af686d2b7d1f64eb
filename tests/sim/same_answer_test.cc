#include <gtest/gtest.h>

#include <cstdlib>

#include "tests/sim/row_model.h"
#include "tests/sim/sim_cluster.h"

namespace weir {
namespace {

using namespace std::chrono_literals;

constexpr int kShards = 4;
constexpr int kSeeds = 200;

void Disturb(SimCluster& cluster, int workers) {
  FakeWorld& world = cluster.world();
  const std::size_t victim = world.Below(workers);
  switch (world.Below(6)) {
    case 0:
      // The new coordinator chooses the parallelism anew.
      cluster.SetCores(1 + world.Below(3));
      cluster.StartWorker(victim);
      return cluster.RestartCoordinator();
    case 1:
      return cluster.worker(victim).BreakSomeLink();
    case 2:
      cluster.worker(victim).Pause();
      world.RunFor(Duration(world.Below(6 * kSecond)));
      return cluster.worker(victim).Resume();
    default:
      return cluster.StartWorker(victim);
  }
}

void CheckSeed(std::uint64_t seed) {
  std::mt19937_64 random(seed);
  const DrawnJob job = DrawnJob::Draw(random);
  const int workers = 1 + random() % 3;
  // With next to no memory, every step spills.
  SimCluster cluster({seed, workers, static_cast<std::uint32_t>(1 + random() % 2), random() % 4 == 0 ? 1 : 1 << 20});
  for (std::size_t split = 0; split < job.splits.size(); ++split) {
    std::string text;
    for (const DrawnJob::Row& row : job.splits[split]) text += DrawnJob::ToJson(row) + "\n";
    cluster.files().Write(fmt::format("in-{}.jsonl", split), text);
  }
  const std::string yaml = fmt::format("checkpoint: {{interval: {}ms}}\nbatch_rows: {}\n{}", 5 + random() % 60,
                                       1 << random() % 8, job.Yaml(random() % 5 == 0 ? 1'000'000 : 1500));
  SCOPED_TRACE(fmt::format("seed {}{}\n{}", seed, job.batch ? ", with --batch" : "", yaml));
  ASSERT_EQ(cluster.Submit(yaml, proto::Submission::RESUME, job.batch), "");
  for (int faults = random() % 5;
       faults > 0 && !cluster.world().RunUntil([&] { return cluster.Ended(); }, Duration(random() % 120'000));
       --faults) {
    Disturb(cluster, workers);
  }
  ASSERT_EQ(cluster.Finish(), proto::FINISHED) << cluster.job().Status().job.record.error();

  const ModelAnswer answer = ModelAnswer::Of(job);
  for (const auto& [sink, rows] : answer.tables) ASSERT_EQ(cluster.Table(sink), rows) << sink;
  for (const auto& [counter, count] : answer.ledger)
    ASSERT_EQ(cluster.Count(counter.first, counter.second), count) << counter.first << " " << counter.second;
  ASSERT_EQ(cluster.Count("w", "out"), std::ssize(cluster.Lines("results")));
  ASSERT_EQ(cluster.Count("results", "written"), cluster.Count("w", "out"));
}

int FromEnvironment(const char* name, int fallback) {
  const char* given = std::getenv(name);
  return given != nullptr ? std::stoi(given) : fallback;
}

class SameAnswerTest : public testing::TestWithParam<int> {};

// WEIR_SEEDS and WEIR_FIRST_SEED choose other seeds.
TEST_P(SameAnswerTest, AnyJobGivesTheModelsAnswerAtAnyParallelismAndBatchSizeAndUnderFaults) {
  const int first = FromEnvironment("WEIR_FIRST_SEED", 0);
  for (int seed = first + GetParam(); seed < first + FromEnvironment("WEIR_SEEDS", kSeeds) && !HasFailure();
       seed += kShards)
    CheckSeed(seed);
}

INSTANTIATE_TEST_SUITE_P(Shard, SameAnswerTest, testing::Range(0, kShards));

}  // namespace
}  // namespace weir

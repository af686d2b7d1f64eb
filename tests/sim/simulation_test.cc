#include "tests/sim/simulation.h"

#include <gtest/gtest.h>

#include <cstdlib>

namespace weir {
namespace {

constexpr int kShards = 2;

int FromEnvironment(const char* name, int fallback) {
  const char* given = std::getenv(name);
  return given != nullptr ? std::stoi(given) : fallback;
}

class SimulatorTest : public testing::TestWithParam<int> {
 protected:
  // WEIR_SEEDS and WEIR_FIRST_SEED choose other seeds.
  static void CheckSeeds(int count, bool disk_in_memory) {
    const int first = FromEnvironment("WEIR_FIRST_SEED", 0);
    for (int seed = first + GetParam(); seed < first + FromEnvironment("WEIR_SEEDS", count); seed += kShards) {
      const std::string failure = Simulation::Check(seed, disk_in_memory);
      ASSERT_TRUE(failure.empty()) << failure;
    }
  }
};

TEST_P(SimulatorTest, FaultsChangeNoAnswer) { CheckSeeds(800, true); }
TEST_P(SimulatorTest, NorDoTheyWithRocksDb) { CheckSeeds(150, false); }

INSTANTIATE_TEST_SUITE_P(Shard, SimulatorTest, testing::Range(0, kShards));

TEST(ReplayTest, SeedReplaysExactly) {
  std::set<std::uint64_t> traces;
  for (int seed = 0; seed < 50; ++seed) {
    const Simulation::Outcome first = Simulation(seed, true).Run(true);
    const Simulation::Outcome second = Simulation(seed, true).Run(true);
    EXPECT_EQ(first.story, second.story) << seed;
    EXPECT_EQ(first.trace, second.trace) << seed;
    traces.insert(first.trace);
  }
  EXPECT_EQ(traces.size(), 50);
}

TEST(MemoryStorageTest, PowerCutKeepsOnlyWhatWasSynced) {
  MemoryStorage disk;
  disk.WriteAtomically("/a/whole", "old");
  const auto half = disk.Create("/a/half");
  half->Append("synced");
  half->Sync();
  disk.SyncFolder("/a");
  half->Append(" and not");
  disk.Create("/b/unnamed")->Sync();
  disk.Rename("/a/whole", "/b/moved");
  disk.CutPower([](std::uint64_t) { return 0; });
  EXPECT_EQ(disk.List("/a"), (Words{"half", "whole"}));
  EXPECT_EQ(disk.Read("/a/half"), "synced");
  EXPECT_FALSE(disk.Exists("/b"));
}

}  // namespace
}  // namespace weir

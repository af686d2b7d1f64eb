#include "tests/coordinator/counting_job.h"

namespace weir {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::IsEmpty;

using FleetTest = CountingJobTest;

TEST_F(FleetTest, AJobMovesOffALeavingWorkerWithoutARestartAndSpreadsAgain) {
  ASSERT_EQ(cluster().Submit(ReplaceAll(kJob, "rate: 1000", "rate: 20")), "");
  cluster().AwaitCheckpoints(1);
  cluster().Drain(0, 1s);
  cluster().world().RunFor(5s);
  EXPECT_THAT(cluster().job().Status().workers, ElementsAre("w1"));
  cluster().world().RunFor(7s);
  EXPECT_THAT(cluster().job().Status().workers, ElementsAre("w0", "w1"));
  EXPECT_TRUE(FinishesExactly());
  EXPECT_EQ(Restarts(), 0);
}

TEST_F(FleetTest, ACheckpointThatArrivesAfterItsAttemptWasGivenUpDoesNotCount) {
  RunAndStop();
  const JobFolder job(LocalStorage(), cluster().files() / "jobs", "job");
  ASSERT_EQ(cluster().Submit(kJob), "");
  const StoredJob stored = job.Read();
  proto::Checkpoint late = *stored.checkpoint;
  late.set_id(late.id() + 1);
  late.set_finished(true);
  cluster().world().RunUntil([&] { return job.Read().record.epoch() > EpochOf(late.id()); }, 1s);
  job.CheckpointsOf(stored.record).Write(late);
  EXPECT_EQ(job.Read().checkpoint_id(), stored.checkpoint_id());
  cluster().Start(SimCluster::kCoordinator);
  EXPECT_TRUE(FinishesExactly());
}

TEST_F(FleetTest, ASealedRecordHoldsItsOwnAttemptToTheCheckpointThatItNames) {
  RunAndStop();
  const JobFolder job(LocalStorage(), cluster().files() / "jobs", "job", 1);
  StoredJob stored = job.Read();
  proto::Checkpoint late = *stored.checkpoint;
  late.set_id(late.id() + 1);
  job.CheckpointsOf(stored.record).Write(late);
  EXPECT_EQ(job.Read().checkpoint_id(), late.id());
  stored.record.set_sealed(true);
  job.Save(stored.record);
  EXPECT_EQ(job.Read().checkpoint_id(), stored.checkpoint_id());
}

TEST_F(FleetTest, ARescalingMayFailAfterItsCallerHasBeenAnswered) {
  ASSERT_EQ(cluster().Submit(kJob), "");
  cluster().AwaitCheckpoints(1);
  for (const int worker : {0, 1}) cluster().Kill(worker);
  cluster().world().RunFor(5s);
  cluster().world().SetDiskDelay(70s);
  EXPECT_THAT(cluster().Change({.parallelism = 3}), testing::HasSubstr("is not running after a minute"));
  cluster().world().SetDiskDelay({});
  bool failed = false;
  cluster().SetHook([&](bool, std::string_view, const std::string&) {
    if (!std::exchange(failed, true)) throw Error(Fault::kTransient, "the disk failed");
    return true;
  });
  ASSERT_TRUE(cluster().world().RunUntil([&] { return failed; }, 1min));
  cluster().Start(0);
  EXPECT_TRUE(FinishesExactly());
}

TEST(RecordFileTest, ADeposedLeadersDelayedWriteReplacesNothing) {
  const Scratch files;
  const std::shared_ptr<Storage> disk = LocalStorage();
  const auto write = [&](std::uint64_t term, const std::string& run) {
    proto::JobRecord record;
    record.set_run(run);
    RecordFile(*disk, files.path(), term).Write(record);
  };
  const auto read = [&] { return RecordFile(*disk, files.path(), 0).Read().run(); };
  write(0, "alone");
  EXPECT_THAT(disk->List(files.path()), ElementsAre("job"));
  write(7, "deposed");
  const std::string delayed = files / disk->List(files.path()).at(0);
  const std::string bytes = disk->Read(delayed);

  write(8, "leader");
  disk->WriteAtomically(delayed, bytes);
  EXPECT_EQ(read(), "leader");
  RecordFile(*disk, files.path(), 8).Remove();
  disk->WriteAtomically(delayed, bytes);
  EXPECT_EQ(read(), "");
  write(1, "after the election's data was lost");
  EXPECT_EQ(read(), "after the election's data was lost");
  EXPECT_EQ(disk->List(files.path()).size(), 1);
}

TEST(CutLinksTest, OnlyALastingCutLeavesOutAWorkerAndOnlyTheOneAtFault) {
  CutLinks cuts;
  const Instant start;
  for (const char* other : {"a", "c"}) {
    EXPECT_FALSE(cuts.Report("b", other, start));
    EXPECT_FALSE(cuts.Report(other, "b", start + 1s));
  }
  EXPECT_THAT(cuts.ToLeaveOut(start + 1s), IsEmpty());
  for (const char* other : {"a", "c"}) EXPECT_TRUE(cuts.Report(other, "b", start + 10s));
  EXPECT_THAT(cuts.ToLeaveOut(start + 10s), ElementsAre("b"));
  EXPECT_THAT(cuts.ToLeaveOut(start + 6min), IsEmpty());
}

// A queue that is served by tasks of 100 records a second each, but by no more than `ceiling` in all.
std::vector<std::uint32_t> StepsUnder(const std::function<double(int second)>& arrivals, int seconds,
                                      double ceiling = 1e9) {
  proto::ScalingPolicy policy;
  policy.set_least(1);
  policy.set_most(64);
  policy.set_target_load(0.7);
  policy.set_window_micros(kMinute);
  Autoscaler scaler;
  std::vector<std::uint32_t> steps{1};
  double lag = 0;
  for (int second = 0; second < seconds; ++second) {
    const double capacity = std::min(100.0 * steps.back(), ceiling);
    const double read = std::min(capacity, lag + arrivals(second));
    lag += arrivals(second) - read;
    const Autoscaler::Reading reading{read / capacity, read / capacity, read, static_cast<std::int64_t>(lag)};
    if (const std::optional<Autoscaler::Decision> decision = scaler.Observe(policy, steps.back(), reading)) {
      steps.push_back(decision->parallelism);
      scaler.Restart();
    }
  }
  return steps;
}

constexpr int kHourInSeconds = 3600;

TEST(AutoscalerTest, FollowsALoadThatRisesAndFalls) {
  const auto steps = StepsUnder([](int second) { return second / kHourInSeconds == 1 ? 500 : 50; }, 3 * kHourInSeconds);
  const auto peak = std::ranges::max_element(steps);
  EXPECT_THAT(*peak, testing::AllOf(testing::Ge(6), testing::Le(16)));
  EXPECT_TRUE(std::is_sorted(steps.begin(), peak) && std::is_sorted(peak, steps.end(), std::greater()));
  EXPECT_EQ(steps.back(), 1);
}

TEST(AutoscalerTest, SettlesUnderAnySteadyLoad) {
  for (int rate = 10; rate < 3000; rate += 97) {
    const auto steady = [rate](int second) { return rate * (second % 2 == 0 ? 0.9 : 1.1); };
    EXPECT_EQ(StepsUnder(steady, kHourInSeconds), StepsUnder(steady, 2 * kHourInSeconds)) << rate;
  }
}

TEST(AutoscalerTest, StopsFollowingALoadThatSwings) {
  const auto swinging = [](int second) { return second / 300 % 2 == 0 ? 400 : 20; };
  EXPECT_EQ(StepsUnder(swinging, 2 * kHourInSeconds), StepsUnder(swinging, 6 * kHourInSeconds));
}

TEST(AutoscalerTest, WaitsAfterAStepThatBroughtNothing) {
  EXPECT_EQ(StepsUnder([](int) { return 150; }, 12 * 60, 100).size(), 2);
}

}  // namespace
}  // namespace weir

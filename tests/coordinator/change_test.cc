#include "tests/coordinator/counting_job.h"

namespace weir {
namespace {

using namespace std::chrono_literals;
using testing::AllOf;
using testing::HasSubstr;

class ChangeTest : public CountingJobTest {
 protected:
  void Begin(const std::string& job = kJob) {
    ASSERT_EQ(cluster().Submit(job), "");
    cluster().AwaitCheckpoints(1);
  }

  std::string Saved() { return cluster().files() / "saved"; }

  std::string SubmitFrom(const std::string& savepoint, const std::string& job, const Words& drop_state = {},
                         bool allow_duplicates = false) {
    proto::Submission submission;
    *submission.mutable_plan() = cluster().Plan(job);
    submission.set_savepoint(savepoint);
    submission.mutable_drop_state()->Assign(drop_state.begin(), drop_state.end());
    submission.set_allow_duplicates(allow_duplicates);
    return cluster().Submit(submission);
  }

  std::string Upgrade(const std::string& job, const Words& drop_state = {}) {
    return cluster().Change({.plan = cluster().Plan(job), .drop_state = drop_state});
  }

  std::int64_t Counted() {
    std::int64_t rows = 0;
    for (const std::string& line : cluster().Lines("counts")) rows += std::stoll(line.substr(line.rfind(':') + 1));
    return rows;
  }
};

const std::string kFailing = ReplaceAll(
    kJob, "sinks:",
    "  bad: {from: src, filter: '1 / (k - k) = 1'}\nsinks:\n  more: {from: bad, connector: file, path: out/more}");

TEST_F(ChangeTest, SavepointOutlivesItsJobAndCanBeMoved) {
  Begin();
  ASSERT_EQ(cluster().Change({.savepoint = Saved(), .stop = true}), "");
  EXPECT_EQ(cluster().job().state(), proto::STOPPED);
  std::filesystem::rename(Saved(), Saved() + "-moved");
  LocalStorage()->Remove(cluster().files() / "jobs");
  cluster().Start(SimCluster::kCoordinator);
  ASSERT_EQ(SubmitFrom(Saved() + "-moved", "parallelism: 3" + kJob), "");
  LocalStorage()->Remove(Saved() + "-moved");
  EXPECT_TRUE(FinishesExactly());
}

TEST_F(ChangeTest, SavepointBehindTheOutputNeedsLeaveAndThenReusesNoName) {
  Begin();
  ASSERT_EQ(cluster().Change({.savepoint = Saved()}), "");
  ASSERT_TRUE(FinishesExactly());
  const Words first = cluster().Lines("copy");
  EXPECT_THAT(SubmitFrom(Saved(), kJob), AllOf(HasSubstr("later than the savepoint"), HasSubstr("--allow-duplicates")));
  ASSERT_EQ(SubmitFrom(Saved(), kJob, {}, true), "");
  const std::int64_t saved_rows = cluster().Count("src", "read");
  ASSERT_EQ(cluster().Finish(), proto::FINISHED);
  const Words both = cluster().Lines("copy");
  ASSERT_EQ(both.size(), 2 * kRows - saved_rows);
  EXPECT_EQ(Words(both.begin(), both.begin() + kRows), first);
}

TEST_F(ChangeTest, RunThatWroteNothingDoesNotSpoilItsSavepoint) {
  Begin();
  ASSERT_EQ(cluster().Change({.savepoint = Saved(), .stop = true}), "");
  ASSERT_EQ(SubmitFrom(Saved(), kFailing), "");
  ASSERT_EQ(cluster().Finish(), proto::FAILED);
  ASSERT_EQ(SubmitFrom(Saved(), kJob), "");
  EXPECT_TRUE(FinishesExactly());
}

TEST_F(ChangeTest, CanceledJobStartsFromItsOwnLastCheckpoint) {
  Begin();
  cluster().job().Cancel();
  ASSERT_EQ(cluster().Finish(), proto::CANCELED);
  ASSERT_EQ(SubmitFrom(CheckpointPath(), kJob), "");
  EXPECT_TRUE(FinishesExactly());
}

TEST_F(ChangeTest, PlaceThatCannotTakeASavepointIsRefusedBeforeAnythingStops) {
  Begin();
  EXPECT_THAT(cluster().Change({.savepoint = cluster().files() / "out", .stop = true}), HasSubstr("out is not empty"));
  EXPECT_THAT(cluster().Change({.savepoint = cluster().files() / "in.jsonl", .stop = true}),
              HasSubstr("cannot be written"));
  EXPECT_TRUE(FinishesExactly());
  EXPECT_EQ(cluster().job().Status().job.record.epoch(), 1);
}

TEST_F(ChangeTest, StopWithASavepointOutlastsAWorkersDeath) {
  Begin();
  cluster().After(1ms, [&] { cluster().Start(0); });
  cluster().process(0).Pause();
  ASSERT_EQ(cluster().Change({.savepoint = Saved(), .stop = true}), "");
  EXPECT_EQ(Restarts(), 1);
  ASSERT_EQ(SubmitFrom(Saved(), kJob), "");
  EXPECT_TRUE(FinishesExactly());
}

TEST_F(ChangeTest, DrainClosesWindowsWhichThenGoOnOnlyEmpty) {
  Begin();
  cluster().world().RunFor(20ms);
  ASSERT_EQ(cluster().Change({.savepoint = Saved(), .stop = true, .drain = true}), "");
  EXPECT_EQ(cluster().job().state(), proto::STOPPED);
  EXPECT_EQ(Counted(), cluster().Count("src", "read"));
  EXPECT_LT(Counted(), kRows);
  EXPECT_THAT(SubmitFrom(Saved(), kJob), AllOf(HasSubstr("w was closed for good"), HasSubstr("--drop-state w")));
  EXPECT_THAT(cluster().Submit(kJob), HasSubstr("w was closed for good"));
  ASSERT_EQ(SubmitFrom(Saved(), ReplaceAll(kJob, "50s", "7s"), {"w"}), "");
  ASSERT_EQ(cluster().Finish(), proto::FINISHED);
  EXPECT_EQ(Counted(), kRows);
}

TEST_F(ChangeTest, DrainThatTheCoordinatorDiesInIsWholeOrNotDone) {
  std::set<proto::JobState> ends;
  for (Duration delay{}; delay < 1s && !ends.contains(proto::STOPPED); delay += 500us) {
    Reset();
    Begin();
    cluster().After(delay, [&] { cluster().Start(SimCluster::kCoordinator); });
    cluster().Change({.stop = true, .drain = true});
    cluster().world().RunFor(20ms);
    ends.insert(cluster().Finish());
    ASSERT_EQ(Counted(), cluster().Count("src", "read")) << delay.count();
  }
  EXPECT_THAT(ends, testing::ElementsAre(proto::FINISHED, proto::STOPPED));
}

TEST_F(ChangeTest, RescalingIsNoRestartAndOutlastsTheCoordinator) {
  Begin();
  for (const std::uint32_t parallelism : {7, 1, 3}) {
    ASSERT_EQ(cluster().Change({.parallelism = parallelism}), "");
    cluster().world().RunFor(20ms);
  }
  EXPECT_EQ(Restarts(), 0);
  cluster().Start(SimCluster::kCoordinator);
  EXPECT_TRUE(FinishesExactly());
  EXPECT_EQ(cluster().job().Status().job.checkpoint->parallelism(), 3);
}

TEST_F(ChangeTest, UpgradeThatStateDoesNotFitIsRefusedBeforeAnythingStops) {
  Begin();
  for (const auto& [from, to] : std::vector<std::pair<std::string, std::string>>{
           {"key: k", "key: ts"}, {"tumbling", "session"}, {"count(*)", "sum(k)"}})
    EXPECT_THAT(Upgrade(ReplaceAll(kJob, from, to)),
                AllOf(HasSubstr("the state of w is for"), HasSubstr("--drop-state w")))
        << to;
  EXPECT_THAT(Upgrade(kJob, {"ww"}), HasSubstr(R"(no node "ww" has state; did you mean "w"?)"));
  EXPECT_TRUE(FinishesExactly());
  EXPECT_EQ(cluster().job().Status().job.record.epoch(), 1);
}

TEST_F(ChangeTest, ColumnsDelaysAndSinksMayChange) {
  Begin();
  std::string job = ReplaceAll(kJob, "schema: {", "schema: {first: string, ");
  job =
      ReplaceAll(ReplaceAll(job, "column: ts", "column: ts, out_of_orderness: 9s"), "50s", "50s, allowed_lateness: 1m");
  ASSERT_EQ(Upgrade(job + "  more: {from: w, connector: file, path: out/more}"), "");
  EXPECT_TRUE(FinishesExactly());
  EXPECT_LT(0, cluster().Lines("more").size());
}

TEST_F(ChangeTest, UpgradeThatFailsGoesBackWithTheStateThatItWasToDrop) {
  Begin();
  EXPECT_THAT(Upgrade(kFailing, {"w"}), HasSubstr("the old one goes on: bad: "));
  EXPECT_TRUE(FinishesExactly());
  EXPECT_THAT(cluster().Lines("more"), testing::IsEmpty());
}

TEST_F(ChangeTest, UpgradeThatFailsGoesBackWheneverTheCoordinatorDies) {
  for (int steps = 0; steps < 60; ++steps) {
    Reset();
    Begin();
    cluster().CrashAfter(SimCluster::kCoordinator, steps);
    EXPECT_NE(Upgrade(kFailing, {"w"}), "");
    ASSERT_TRUE(FinishesExactly()) << "at step " << steps;
  }
}

TEST_F(ChangeTest, ChangeOfAJobWithoutWorkersIsGivenUp) {
  Begin();
  cluster().Kill(0);
  cluster().Kill(1);
  EXPECT_THAT(cluster().Change({.savepoint = Saved()}),
              HasSubstr("is not running after a minute, and nothing was done"));
  cluster().Start(0);
  EXPECT_TRUE(FinishesExactly());
}

}  // namespace
}  // namespace weir

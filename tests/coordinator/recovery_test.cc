#include "tests/coordinator/counting_job.h"

namespace weir {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;

class RecoveryTest : public CountingJobTest {};

TEST_F(RecoveryTest, CoordinatorMayDieBetweenAnyTwoDurableSteps) {
  int fatal_step = 0;
  for (bool died = true; died; ++fatal_step) {
    Reset();
    ASSERT_EQ(cluster().Submit(kJob), "");
    int steps = 0;
    cluster().SetHook([&](bool coordinator, std::string_view, const std::string&) {
      if (coordinator && steps++ >= fatal_step) throw Error(Fault::kTransient, "dead");
      return true;
    });
    cluster().world().RunUntil([&] { return steps > fatal_step || cluster().Ended(); }, 10min);
    died = steps > fatal_step;
    cluster().SetHook(nullptr);
    cluster().Start(SimCluster::kCoordinator);
    ASSERT_TRUE(FinishesExactly()) << "at step " << fatal_step;
  }
  EXPECT_GT(fatal_step, 40);
}

TEST_F(RecoveryTest, AnyOneStorageStepMayFail) {
  int failing_step = 0;
  for (bool failed = true; failed; ++failing_step) {
    Reset();
    ASSERT_EQ(cluster().Submit(kJob), "");
    int steps = 0;
    cluster().SetHook([&](bool, std::string_view, const std::string&) {
      if (steps++ == failing_step) throw Error(Fault::kTransient, "No space left on device");
      return true;
    });
    ASSERT_TRUE(FinishesExactly()) << "at step " << failing_step;
    failed = steps > failing_step;
    cluster().SetHook(nullptr);
  }
  EXPECT_GT(failing_step, 80);
}

TEST_F(RecoveryTest, TheCheckNoticesACommitThatIsLost) {
  bool skipped = false;
  cluster().SetHook([&](bool, std::string_view step, const std::string& path) {
    return step != "rename" || path.find("counts/part-") == std::string::npos || std::exchange(skipped, true);
  });
  ASSERT_EQ(cluster().Submit(kJob), "");
  EXPECT_FALSE(FinishesExactly());
}

TEST_F(RecoveryTest, OutputIsPublishedOnlyOnceItAndItsCheckpointAreDurable) {
  std::set<std::string> unsynced;
  std::string latest_checkpoint;
  int published = 0;
  cluster().SetHook([&](bool, std::string_view step, const std::string& path) {
    if (step == "append") unsynced.insert(NameOf(path));
    if (step == "sync") unsynced.erase(NameOf(path));
    if (step == "sync folder") unsynced.erase(path);
    if (step != "rename") return true;
    EXPECT_FALSE(unsynced.contains(NameOf(path)) || unsynced.contains("." + NameOf(path) + ".tmp")) << path;
    if (NameOf(path).starts_with("checkpoint-")) latest_checkpoint = path;
    if (NameOf(path).starts_with("part-")) {
      EXPECT_TRUE(!latest_checkpoint.empty() && !unsynced.contains(FolderOf(latest_checkpoint))) << path;
      ++published;
    }
    unsynced.insert(FolderOf(path));
    return true;
  });
  ASSERT_EQ(cluster().Submit(kJob), "");
  EXPECT_TRUE(FinishesExactly());
  EXPECT_GT(published, 3);
  EXPECT_THAT(unsynced, testing::IsEmpty());
}

TEST_F(RecoveryTest, JobGoesOnWithTheWorkersThatRemain) {
  ASSERT_EQ(cluster().Submit(kJob), "");
  cluster().AwaitCheckpoints(1);
  cluster().Kill(0);
  EXPECT_TRUE(FinishesExactly());
  EXPECT_EQ(Restarts(), 1);
  EXPECT_EQ(cluster().job().Status().job.record.parallelism(), 2);
}

TEST_F(RecoveryTest, PausedWorkerIsLeftBehindAndChangesNothingWhenItWakes) {
  ASSERT_EQ(cluster().Submit(kJob), "");
  cluster().AwaitCheckpoints(1);
  cluster().process(0).Pause();
  ASSERT_TRUE(cluster().world().RunUntil([&] { return cluster().job().state() == proto::RESTARTING; }, 4s));
  EXPECT_THAT(cluster().job().Status().last_failure, HasSubstr("lost the worker w0: it has been silent"));
  cluster().AwaitCheckpoints(1);
  cluster().process(0).Resume();
  EXPECT_TRUE(FinishesExactly());
  EXPECT_EQ(Restarts(), 1);
}

TEST_F(RecoveryTest, LastingFaultFailsTheJobWhichThenResumes) {
  ASSERT_EQ(cluster().Submit(kJob), "");
  cluster().AwaitCheckpoints(1);
  cluster().SetHook([](bool, std::string_view step, const std::string& path) {
    if (step == "append") Throw(Fault::kTransient, "cannot write {}: No space left on device", path);
    return true;
  });
  ASSERT_EQ(cluster().Finish(), proto::FAILED);
  EXPECT_THAT(WhyItFailed(), HasSubstr("No space left on device; gave up after 9 attempts"));
  cluster().SetHook(nullptr);
  ASSERT_EQ(cluster().Submit(kJob), "");
  EXPECT_TRUE(cluster().job().Status().resumed);
  EXPECT_TRUE(FinishesExactly());
}

TEST_F(RecoveryTest, CheckpointThatTakesTooLongNamesWhatItWaitsFor) {
  ASSERT_EQ(cluster().Submit(ReplaceAll(kJob, "interval: 100ms", "interval: 100ms, timeout: 1s")), "");
  cluster().AwaitCheckpoints(1);
  cluster().world().SetDiskDelay(2s);
  ASSERT_TRUE(cluster().world().RunUntil([&] { return cluster().job().state() == proto::RESTARTING; }, 10s));
  EXPECT_THAT(cluster().job().Status().last_failure, HasSubstr("timed out waiting for src, w"));
  cluster().world().SetDiskDelay(0s);
  EXPECT_TRUE(FinishesExactly());
}

TEST_F(RecoveryTest, BadRowFailsTheJobWithoutRestarts) {
  cluster().files().Write("in.jsonl", "{\"k\":1,\"ts\":1}\n\n{\"k\":\"many\",\"ts\":2}\n");
  ASSERT_EQ(cluster().Submit(kJob), "");
  ASSERT_EQ(cluster().Finish(), proto::FAILED);
  EXPECT_THAT(WhyItFailed(), testing::StartsWith(R"(in.jsonl:3: column "k": "many" is not a number)"));
  EXPECT_EQ(Restarts(), 0);
}

TEST_F(RecoveryTest, OnlyWhatTheKeptCheckpointsNeedIsKept) {
  ASSERT_EQ(cluster().Submit(ReplaceAll(kJob, "interval: 100ms", "interval: 10ms, keep: 2")), "");
  cluster().AwaitCheckpoints(4);
  cluster().job().Cancel();
  ASSERT_EQ(cluster().Finish(), proto::CANCELED);
  const Words names = List(CheckpointPath());
  ASSERT_THAT(names,
              testing::ElementsAre(testing::StartsWith("checkpoint-"), testing::StartsWith("checkpoint-"), "shared"));
  const CheckpointFolder folder(LocalStorage(), CheckpointPath());
  std::set<std::string> needed;
  for (int i = 1; i >= 0; --i) {
    const auto checkpoint = folder.Latest();
    for (const proto::StoreSnapshot& store : checkpoint->stores()) {
      for (const proto::StoredFile& file : store.files()) needed.insert(file.stored_name());
    }
    LocalStorage()->Remove(folder.path() + "/" + names[i]);
  }
  EXPECT_THAT(List(CheckpointPath() + "/shared"),
              testing::AllOf(testing::Not(testing::IsEmpty()), testing::ElementsAreArray(needed)));
}

TEST_F(RecoveryTest, StoppedJobResumesAtAnotherParallelism) {
  RunAndStop();
  EXPECT_EQ(std::ssize(cluster().Lines("copy")), cluster().Count("src", "read"));
  ASSERT_EQ(cluster().Submit("parallelism: 5" + kJob), "");
  EXPECT_TRUE(FinishesExactly());
}

TEST_F(RecoveryTest, EditThatStateDoesNotFitIsRefusedAndLosesNothing) {
  RunAndStop();
  EXPECT_THAT(cluster().Submit(ReplaceAll(kJob, "50s", "60s")),
              HasSubstr(R"(the state of w is for "tumbling windows of 50s by (k int) of count(*), giving)"));
  EXPECT_THAT(cluster().Submit(ReplaceAll(ReplaceAll(kJob, "  w:", "  v:"), "from: w", "from: v")),
              HasSubstr("w has state, and the job has no node of that name"));
  ASSERT_EQ(cluster().Submit(kJob), "");
  EXPECT_TRUE(FinishesExactly());
}

TEST_F(RecoveryTest, LostCheckpointIsNamedAndNoOlderOneTakesItsPlace) {
  for (const bool ended : {true, false}) {
    Reset();
    ASSERT_EQ(cluster().Submit(ReplaceAll(kJob, "interval: 100ms", "interval: 60ms, keep: 3")), "");
    cluster().AwaitCheckpoints(2);
    if (ended) cluster().job().Stop();
    // Until a sink has published a file for the latest, losing it would do no harm.
    ended ? void(cluster().Finish()) : cluster().AwaitCheckpoints(1);
    const std::string latest = CheckpointFolder(LocalStorage(), CheckpointPath()).Checkpoints().back();
    LocalStorage()->Remove(latest);
    cluster().Start(SimCluster::kCoordinator);
    cluster().Finish();
    EXPECT_THAT(ended ? cluster().Submit(kJob) : WhyItFailed(),
                testing::AllOf(HasSubstr(NameOf(latest)), HasSubstr("is missing")));
  }
}

TEST_F(RecoveryTest, JobThatWasCanceledAfterItsLastCheckpointFinishesWhenItResumes) {
  ASSERT_EQ(cluster().Submit(kJob), "");
  ASSERT_TRUE(FinishesExactly());
  const JobFolder folder(LocalStorage(), cluster().files() / "jobs", "job");
  proto::JobRecord record = folder.Read().record;
  record.set_state(proto::CANCELED);
  folder.Save(record);
  ASSERT_EQ(cluster().Submit(kJob), "");
  EXPECT_TRUE(FinishesExactly());
  EXPECT_EQ(folder.Read().record.state(), proto::FINISHED);
}

TEST_F(RecoveryTest, NewCoordinatorWaitsForTheWorkersAndKeepsTheParallelism) {
  ASSERT_EQ(cluster().Submit(kJob), "");
  cluster().AwaitCheckpoints(1);
  cluster().Kill(1);
  cluster().Start(SimCluster::kCoordinator);
  cluster().After(500ms, [&] { cluster().Start(1); });
  cluster().AwaitCheckpoints(1);
  EXPECT_THAT(cluster().job().Status().workers, testing::ElementsAre("w0", "w1"));
  EXPECT_TRUE(FinishesExactly());
}

TEST_F(RecoveryTest, JobWhoseOutputIsGoneDoesNotResume) {
  RunAndStop();
  LocalStorage()->Remove(cluster().files() / "out/copy");
  EXPECT_THAT(cluster().Submit(kJob), HasSubstr("out/copy is gone; add --fresh"));
  ASSERT_EQ(cluster().Submit(kJob, proto::Submission::FRESH), "");
  EXPECT_TRUE(FinishesExactly());
}

TEST_F(RecoveryTest, DamagedCheckpointIsNamedAndNeverRestored) {
  RunAndStop();
  for (const std::string& name : List(CheckpointPath() + "/shared")) {
    if (name.ends_with(".sst")) LocalStorage()->Create(CheckpointPath() + "/shared/" + name)->Append("other bytes");
  }
  ASSERT_EQ(cluster().Submit(kJob), "");
  ASSERT_EQ(cluster().Finish(), proto::FAILED);
  EXPECT_THAT(WhyItFailed(), HasSubstr(".sst is damaged"));
  LocalStorage()->Create(CheckpointPath() + "/" + List(CheckpointPath())[0])->Append("WEIR");
  EXPECT_THAT(cluster().Submit(kJob), testing::ContainsRegex("checkpoint-[0-9-]+ is damaged"));
}

}  // namespace
}  // namespace weir

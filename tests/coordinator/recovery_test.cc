#include <gmock/gmock.h>

#include <algorithm>
#include <set>

#include "runtime/base/text.h"
#include "tests/sim/sim_cluster.h"

namespace weir {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;

constexpr int kRows = 300;
constexpr int kKeys = 5;

// It reads for 0.3 s.
const std::string kJob = R"yaml(
checkpoint: {interval: 100ms}
sources:
  src: {connector: file, path: in.jsonl, rate: 1000, schema: {k: int, ts: {type: timestamp, format: epoch_seconds}}, time: {column: ts}}
operators:
  w: {from: src, window: {key: k, tumbling: 50s, aggregate: {n: "count(*)"}}}
sinks:
  counts: {from: w, connector: file, path: out/counts}
  copy: {from: src, connector: file, path: out/copy, roll: {every: 150ms}}
)yaml";

class RecoveryTest : public testing::Test {
 protected:
  RecoveryTest() { Reset(); }

  SimCluster& cluster() { return *cluster_; }

  void Reset() {
    cluster_ = std::make_unique<SimCluster>(SimCluster::Settings{});
    std::string input;
    for (int i = 0; i < kRows; ++i) input += fmt::format("{{\"k\":{},\"ts\":{}}}\n", i % kKeys, i);
    cluster().files().Write("in.jsonl", input);
  }

  testing::AssertionResult FinishesExactly() {
    if (cluster().Finish() != proto::FINISHED) return testing::AssertionFailure() << "it did not finish: " << Error();
    const Words copy = cluster().Lines("copy");
    const Words counts = cluster().Lines("counts");
    const bool right = std::ranges::all_of(counts, [](const std::string& row) { return row.ends_with(R"("n":10})"); });
    const auto all_once = [](const Words& rows, std::size_t count) {
      return rows.size() == count && std::set(rows.begin(), rows.end()).size() == count;
    };
    if (right && all_once(copy, kRows) && all_once(counts, kRows / 10) && cluster().Count("w", "windowed") == kRows)
      return testing::AssertionSuccess();
    return testing::AssertionFailure() << copy.size() << " rows and " << counts.size() << " counts, which are "
                                       << (right ? "right" : "wrong");
  }

  std::string Error() { return cluster().job().Status().job.record.error(); }
  std::uint64_t Restarts() { return cluster().job().Status().job.record.restarts(); }
  Words List(const std::string& folder) { return LocalStorage()->List(cluster().files() / folder); }

  void RunAndStop() {
    ASSERT_EQ(cluster().Submit(kJob), "");
    cluster().AwaitCheckpoints(1);
    cluster().job().Stop();
    ASSERT_EQ(cluster().Finish(), proto::STOPPED);
  }

 private:
  std::unique_ptr<SimCluster> cluster_;
};

TEST_F(RecoveryTest, CoordinatorMayDieBetweenAnyTwoDurableSteps) {
  int fatal_step = 0;
  for (bool died = true; died; ++fatal_step) {
    Reset();
    ASSERT_EQ(cluster().Submit(kJob), "");
    int steps = 0;
    cluster().SetHook([&](bool coordinator, std::string_view, const std::string&) {
      if (coordinator && steps++ >= fatal_step) throw weir::Error(Fault::kTransient, "dead");
      return true;
    });
    cluster().world().RunUntil([&] { return steps > fatal_step || cluster().Ended(); }, 10min);
    died = steps > fatal_step;
    cluster().SetHook(nullptr);
    cluster().RestartCoordinator();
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
      if (steps++ == failing_step) throw weir::Error(Fault::kTransient, "No space left on device");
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
  cluster().KillWorker(0);
  EXPECT_TRUE(FinishesExactly());
  EXPECT_EQ(Restarts(), 1);
  EXPECT_EQ(cluster().job().Status().parallelism, 2);
}

TEST_F(RecoveryTest, PausedWorkerIsLeftBehindAndChangesNothingWhenItWakes) {
  ASSERT_EQ(cluster().Submit(kJob), "");
  cluster().AwaitCheckpoints(1);
  cluster().worker(0).Pause();
  ASSERT_TRUE(cluster().world().RunUntil([&] { return cluster().job().state() == proto::RESTARTING; }, 4s));
  EXPECT_THAT(cluster().job().Status().last_failure, HasSubstr("lost the worker w0: it has been silent"));
  cluster().AwaitCheckpoints(1);
  cluster().worker(0).Resume();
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
  EXPECT_THAT(Error(), HasSubstr("No space left on device; gave up after 9 attempts"));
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
  EXPECT_THAT(Error(), testing::StartsWith(R"(in.jsonl:3: column "k": "many" is not a number)"));
  EXPECT_EQ(Restarts(), 0);
}

TEST_F(RecoveryTest, OnlyWhatTheKeptCheckpointsNeedIsKept) {
  ASSERT_EQ(cluster().Submit(ReplaceAll(kJob, "interval: 100ms", "interval: 10ms, keep: 2")), "");
  cluster().AwaitCheckpoints(4);
  cluster().job().Cancel();
  ASSERT_EQ(cluster().Finish(), proto::CANCELED);
  const Words names = List("jobs/job/checkpoints");
  ASSERT_THAT(names,
              testing::ElementsAre(testing::StartsWith("checkpoint-"), testing::StartsWith("checkpoint-"), "shared"));
  const CheckpointFolder folder(LocalStorage(), cluster().files() / "jobs/job/checkpoints");
  std::set<std::string> needed;
  for (int i = 1; i >= 0; --i) {
    const auto checkpoint = folder.Latest();
    for (const proto::StoreSnapshot& store : checkpoint->stores()) {
      for (const proto::StoredFile& file : store.files()) needed.insert(file.stored_name());
    }
    LocalStorage()->Remove(folder.path() + "/" + names[i]);
  }
  EXPECT_THAT(List("jobs/job/checkpoints/shared"),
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
              HasSubstr("the state of w is for another key, window or aggregate"));
  EXPECT_THAT(cluster().Submit(ReplaceAll(ReplaceAll(kJob, "  w:", "  v:"), "from: w", "from: v")),
              HasSubstr("w has state, and is no longer in it"));
  ASSERT_EQ(cluster().Submit(kJob), "");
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
  for (const std::string& name : List("jobs/job/checkpoints/shared")) {
    if (name.ends_with(".sst")) cluster().files().Write("jobs/job/checkpoints/shared/" + name, "other bytes");
  }
  ASSERT_EQ(cluster().Submit(kJob), "");
  ASSERT_EQ(cluster().Finish(), proto::FAILED);
  EXPECT_THAT(Error(), HasSubstr(".sst is damaged"));
  cluster().files().Write("jobs/job/checkpoints/" + List("jobs/job/checkpoints")[0], "WEIR");
  EXPECT_THAT(cluster().Submit(kJob), testing::ContainsRegex("checkpoint-[0-9-]+ is damaged"));
}

}  // namespace
}  // namespace weir

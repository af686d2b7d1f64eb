#include <gmock/gmock.h>

#include <fstream>
#include <numeric>

#include "runtime/base/text.h"
#include "tests/sim/sim_cluster.h"

namespace weir {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

// Jobs over files that grow, and jobs that go by the clock.
class LiveTimeTest : public testing::Test {
 protected:
  SimCluster& cluster() { return cluster_; }

  void Append(const std::string& file, const std::vector<int>& seconds) {
    std::ofstream out(cluster_.files() / file, std::ios::app);
    for (const int second : seconds) out << R"({"k":1,"ts":)" << second << "}\n";
  }

  static std::string Job(const std::string& time, const std::string& window, const std::string& sink = "") {
    return fmt::format(R"yaml(
checkpoint: {{interval: 100ms}}
sources:
  src: {{connector: file, path: '*.jsonl', watch: true, schema: {{k: int, ts: {{type: timestamp, format: epoch_seconds}}}}, time: {}}}
operators:
  w: {{from: src, window: {{key: k, {}, aggregate: {{n: "count(*)"}}}}}}
sinks:
  counts: {{from: w, connector: file, path: out/counts, format: csv, header: false{}}}
)yaml",
                       time, window, sink);
  }

  // With the minutes and seconds alone of each time.
  Words CountsAfter(Duration wait) {
    cluster_.world().RunFor(wait);
    Words rows = cluster_.Lines("counts");
    for (std::string& row : rows)
      row = ReplaceAll(ReplaceAll(ReplaceAll(row, "1970-01-01T00:", ""), "2026-01-01T00:", ""), ".000Z", "");
    return rows;
  }

 private:
  SimCluster cluster_{{}};
};

TEST_F(LiveTimeTest, SilentSplitHoldsTheWatermark) {
  Append("a.jsonl", {1, 25});
  Append("b.jsonl", {2});
  ASSERT_EQ(cluster().Submit(Job("{column: ts}", "tumbling: 10s")), "");
  EXPECT_THAT(CountsAfter(10s), IsEmpty());
  Append("b.jsonl", {10});
  EXPECT_THAT(CountsAfter(1s), ElementsAre("1,00:00,00:10,2"));
}

TEST_F(LiveTimeTest, IdleSplitLetsGoAndIsThenJudgedByTheOperatorsWatermark) {
  Append("a.jsonl", {1, 25});
  Append("b.jsonl", {2});
  ASSERT_EQ(cluster().Submit(Job("{column: ts, idle_after: 5s}", "tumbling: 10s")), "");
  EXPECT_THAT(CountsAfter(4s), IsEmpty());
  EXPECT_THAT(CountsAfter(2s), ElementsAre("1,00:00,00:10,2"));
  Append("b.jsonl", {3});
  EXPECT_THAT(CountsAfter(20s), ElementsAre("1,00:00,00:10,2"));
  EXPECT_EQ(cluster().Count("w", "late"), 1);
}

TEST_F(LiveTimeTest, WatermarkOfExactlyZeroIsStored) {
  Append("a.jsonl", {-5, 0});
  ASSERT_EQ(cluster().Submit(R"yaml(
checkpoint: {interval: 100ms}
sources:
  src: {connector: file, path: a.jsonl, watch: true, schema: {k: int, ts: {type: timestamp, format: epoch_seconds}}, time: {column: ts}}
operators:
  once: {from: src, deduplicate: {key: ts}}
sinks:
  late: {from: once.late, connector: blackhole}
)yaml"),
            "");
  cluster().AwaitCheckpoints(3);
  const auto checkpoint = cluster().job().Status().job.checkpoint;
  const auto& nodes = checkpoint->nodes();
  EXPECT_EQ(std::count_if(nodes.begin(), nodes.end(), [](const auto& state) { return state.node() == "once"; }), 2);
}

TEST_F(LiveTimeTest, TimeSpentBlockedIsNotIdleness) {
  std::vector<int> seconds(60'000);
  std::iota(seconds.begin(), seconds.end(), 0);
  Append("a.jsonl", seconds);
  Append("b.jsonl", {50'000, 70'000});
  ASSERT_EQ(cluster().Submit(Job("{column: ts, idle_after: 10ms}", "sliding: {size: 2s, every: 1s}") +
                             "  copy: {from: src, connector: file, path: out/copy}\n"),
            "");
  cluster().world().SetDiskDelay(1s);
  cluster().world().RunFor(120s);
  EXPECT_EQ(cluster().Count("w", "windowed"), 60'002);
  EXPECT_EQ(cluster().Count("w", "partly_late"), 0);
}

TEST_F(LiveTimeTest, AfterARestoreEverySplitStillHoldsTheWatermark) {
  Append("a.jsonl", {1});
  Append("b.jsonl", {2});
  ASSERT_EQ(cluster().Submit(Job("{column: ts}", "tumbling: 10s")), "");
  cluster().AwaitCheckpoints(2);
  cluster().Start(0);
  Append("a.jsonl", {50});
  EXPECT_THAT(CountsAfter(5s), IsEmpty());
  Append("b.jsonl", {3, 10});
  EXPECT_THAT(CountsAfter(1s), ElementsAre("1,00:00,00:10,3"));
}

TEST_F(LiveTimeTest, WindowThatFiredBeforeARestoreIsRestatedAfterIt) {
  Append("a.jsonl", {1, 12});
  ASSERT_EQ(cluster().Submit(Job("{column: ts}", "tumbling: 10s, allowed_lateness: 5s")), "");
  EXPECT_THAT(CountsAfter(1s), ElementsAre("+I,1,00:00,00:10,1"));
  cluster().Start(0);
  Append("a.jsonl", {2, 15, 3});
  EXPECT_THAT(CountsAfter(5s), ElementsAre("+I,1,00:00,00:10,1", "-U,1,00:00,00:10,1", "+U,1,00:00,00:10,2"));
  EXPECT_EQ(cluster().Count("w", "late"), 1);
}

TEST_F(LiveTimeTest, MoreLatenessInAnEditedJobDoesNotReopenAFreedWindow) {
  Append("a.jsonl", {1, 20});
  ASSERT_EQ(cluster().Submit(Job("{column: ts}", "tumbling: 10s, allowed_lateness: 1s")), "");
  cluster().AwaitCheckpoints(2);
  cluster().job().Stop();
  ASSERT_EQ(cluster().Finish(), proto::STOPPED);
  Append("a.jsonl", {2});
  ASSERT_EQ(cluster().Submit(Job("{column: ts}", "tumbling: 10s, allowed_lateness: 1h")), "");
  EXPECT_THAT(CountsAfter(1s), ElementsAre("+I,1,00:00,00:10,1"));
  EXPECT_EQ(cluster().Count("w", "late"), 1);
}

TEST_F(LiveTimeTest, SessionClosesOnlyWhenTheWatermarkPassesItsEnd) {
  cluster().files().Write("a.jsonl", "{\"k\":1,\"ts\":1}\n{\"k\":2,\"ts\":11}\n");
  ASSERT_EQ(cluster().Submit(Job("{column: ts}", "session: 10s")), "");
  EXPECT_THAT(CountsAfter(1s), IsEmpty());
  std::ofstream(cluster().files() / "a.jsonl", std::ios::app) << "{\"k\":2,\"ts\":11.000001}\n";
  EXPECT_THAT(CountsAfter(1s), ElementsAre("1,00:01,00:11,1"));
}

TEST_F(LiveTimeTest, EarlyResultsComeOnlyForWindowsThatChangedAndAKeyedSinkGetsNoRetractions) {
  Append("a.jsonl", {1});
  ASSERT_EQ(cluster().Submit("parallelism: 1" +
                             Job("{column: ts}", "tumbling: 10s, emit_every: 1s", ", key: [k, window_end]")),
            "");
  EXPECT_THAT(CountsAfter(5s), ElementsAre("+I,1,00:00,00:10,1"));
  Append("a.jsonl", {2, 3});
  EXPECT_THAT(CountsAfter(5s), ElementsAre("+I,1,00:00,00:10,1", "+U,1,00:00,00:10,3"));
  Append("a.jsonl", {10});
  EXPECT_THAT(CountsAfter(5s), ElementsAre("+I,1,00:00,00:10,1", "+U,1,00:00,00:10,3", "+I,1,00:10,00:20,1"));
}

TEST_F(LiveTimeTest, KeyedSinkDeletesARowThatAFilterNoLongerPasses) {
  Append("a.jsonl", {1});
  const std::string job =
      ReplaceAll(Job("{column: ts}", "global: true, emit_every: 1s", ", key: k"), "sinks:\n  counts: {from: w",
                 "  odd: {from: w, filter: n % 2 = 1}\nsinks:\n  counts: {from: odd");
  ASSERT_EQ(cluster().Submit(job), "");
  for (int i = 0; i < 2; ++i) {
    cluster().world().RunFor(3s);
    Append("a.jsonl", {1});
  }
  EXPECT_THAT(CountsAfter(3s), ElementsAre("+I,1,1", "-D,1,1", "+I,1,3"));
}

TEST_F(LiveTimeTest, WindowsByTheClockCloseWithNoMoreInputAndCallNothingLate) {
  Append("a.jsonl", {500, 1});
  ASSERT_EQ(cluster().Submit(Job("{column: ts}", "tumbling: 10s, time: processing")), "");
  EXPECT_THAT(CountsAfter(9s), IsEmpty());
  EXPECT_THAT(CountsAfter(2s), ElementsAre("1,00:00,00:10,2"));
}

TEST_F(LiveTimeTest, IngestionTimeIsTheClockAtReading) {
  Append("a.jsonl", {500, 1});
  ASSERT_EQ(cluster().Submit(Job("ingestion", "tumbling: 10s")), "");
  EXPECT_THAT(CountsAfter(11s), ElementsAre("1,00:00,00:10,2"));
  Append("a.jsonl", {7});
  EXPECT_THAT(CountsAfter(10s), ElementsAre("1,00:00,00:10,2", "1,00:10,00:20,1"));
}

TEST_F(LiveTimeTest, RateHoldsOverAllSplits) {
  Append("a.jsonl", std::vector(100, 1));
  Append("b.jsonl", std::vector(900, 1));
  ASSERT_EQ(cluster().Submit(ReplaceAll(Job("{column: ts}", "tumbling: 10s"), "watch: true", "rate: 100")), "");
  const Instant start = cluster().world().now();
  ASSERT_EQ(cluster().Finish(), proto::FINISHED);
  EXPECT_NEAR(std::chrono::duration<double>(cluster().world().now() - start).count(), 10, 0.5);
}

TEST_F(LiveTimeTest, ManyFilesDoNotHoldEveryWindowOpen) {
  for (int file = 0; file < 200; ++file) Append(fmt::format("{}.jsonl", file), std::vector(50, 10 * file));
  ASSERT_EQ(cluster().Submit(ReplaceAll(Job("{column: ts}", "tumbling: 10s"), "watch: true", "rate: 1000")), "");
  EXPECT_GT(CountsAfter(5s).size(), 60);
  ASSERT_EQ(cluster().Finish(), proto::FINISHED);
  EXPECT_THAT(CountsAfter(0s), testing::AllOf(testing::SizeIs(200), testing::Each(testing::EndsWith(",50"))));
}

TEST_F(LiveTimeTest, FileThatIsReplacedHalfwayIsNotReadOnBlindly) {
  Append("a.jsonl", std::vector(5000, 1));
  ASSERT_EQ(cluster().Submit(ReplaceAll(Job("{column: ts}", "tumbling: 10s"), "watch: true", "rate: 5000")), "");
  cluster().AwaitCheckpoints(4);
  cluster().job().Stop();
  ASSERT_EQ(cluster().Finish(), proto::STOPPED);
  cluster().files().Write("a.jsonl", "");
  Append("a.jsonl", std::vector(5000, 2));
  ASSERT_EQ(cluster().Submit(ReplaceAll(Job("{column: ts}", "tumbling: 10s"), "watch: true", "rate: 5000")), "");
  ASSERT_EQ(cluster().Finish(), proto::FAILED);
  EXPECT_THAT(cluster().job().Status().job.record.error(), HasSubstr("a.jsonl was overwritten"));
}

}  // namespace
}  // namespace weir

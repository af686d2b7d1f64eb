#pragma once

#include <gmock/gmock.h>

#include <algorithm>
#include <set>

#include "runtime/base/text.h"
#include "tests/sim/sim_cluster.h"

namespace weir {

constexpr int kRows = 300;
constexpr int kKeys = 5;

// It reads for 0.3 s.
inline const std::string kJob = R"yaml(
checkpoint: {interval: 100ms}
sources:
  src: {connector: file, path: in.jsonl, rate: 1000, schema: {k: int, ts: {type: timestamp, format: epoch_seconds}}, time: {column: ts}}
operators:
  w: {from: src, window: {key: k, tumbling: 50s, aggregate: {n: "count(*)"}}}
sinks:
  counts: {from: w, connector: file, path: out/counts}
  copy: {from: src, connector: file, path: out/copy, roll: {every: 150ms}}
)yaml";

class CountingJobTest : public testing::Test {
 protected:
  CountingJobTest() { Reset(); }

  SimCluster& cluster() { return *cluster_; }

  void Reset() {
    cluster_ = std::make_unique<SimCluster>(SimCluster::Settings{});
    std::string input;
    for (int i = 0; i < kRows; ++i) input += fmt::format("{{\"k\":{},\"ts\":{}}}\n", i % kKeys, i);
    cluster().files().Write("in.jsonl", input);
  }

  testing::AssertionResult FinishesExactly() {
    if (cluster().Finish() != proto::FINISHED)
      return testing::AssertionFailure() << "it did not finish: " << WhyItFailed();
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

  std::string WhyItFailed() { return cluster().job().Status().job.record.error(); }
  std::uint64_t Restarts() { return cluster().job().Status().job.record.restarts(); }
  static Words List(const std::string& folder) { return LocalStorage()->List(folder); }

  std::string CheckpointPath() { return cluster().job().Status().checkpoint_path; }

  void RunAndStop() {
    ASSERT_EQ(cluster().Submit(kJob), "");
    cluster().AwaitCheckpoints(1);
    cluster().job().Stop();
    ASSERT_EQ(cluster().Finish(), proto::STOPPED);
  }

 private:
  std::unique_ptr<SimCluster> cluster_;
};

}  // namespace weir

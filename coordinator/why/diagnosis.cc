#include "coordinator/why/diagnosis.h"

#include <algorithm>

#include "coordinator/monitor/user_graph.h"
#include "coordinator/why/checks.h"
#include "coordinator/why/phrases.h"
#include "runtime/base/text.h"
#include "runtime/time/timestamp.h"

namespace weir {
namespace {

constexpr Micros kSettlingTime = kSilence + kSecond;
constexpr Micros kRecentRestart = 5 * kMinute;
constexpr std::int64_t kRestartsThatRecur = 5;

std::string SeeLogs(const JobFacts& facts) { return fmt::format(R"(See "weir logs {}".)", facts.status.plan().name()); }

void CheckWhyItDoesNotRun(const JobFacts& facts, Diagnosis& diagnosis) {
  const JobStatus& status = facts.status;
  const std::deque<JobHistory::Restart>& restarts = facts.history.restarts();
  if (!facts.cluster_has_workers) {
    diagnosis.causes.push_back({"no_workers", "", "The cluster has no worker to run it on.",
                                R"(Start one with "weir worker" or "weir cluster add-worker".)"});
  } else if (status.outage_since) {
    diagnosis.causes.push_back({"outage", "",
                                fmt::format("It has been waiting for a service for {}: {}.",
                                            Roughly(facts.wall_clock - *status.outage_since), status.last_failure),
                                "It goes on by itself once the service answers, and loses nothing."});
  } else if (!restarts.empty() && !restarts.back().recovery) {
    diagnosis.causes.push_back({"restarting", "",
                                fmt::format("It is restarting from its last checkpoint: {}.", restarts.back().reason),
                                SeeLogs(facts)});
  }
}

void CheckRestarts(const JobFacts& facts, Diagnosis& diagnosis) {
  const std::deque<JobHistory::Restart>& restarts = facts.history.restarts();
  if (restarts.empty() || !restarts.back().recovery) return;
  const JobHistory::Restart& last = restarts.back();
  const std::int64_t recent = std::ranges::count_if(
      restarts, [&](const JobHistory::Restart& each) { return each.time > facts.wall_clock - kRecentRestart; });
  if (recent >= kRestartsThatRecur && !HasEnded(facts.status.job.record.state())) {
    return diagnosis.causes.push_back({"keeps_restarting", "",
                                       fmt::format("It has restarted {} times in {}, the last time for this: {}.",
                                                   recent, Roughly(kRecentRestart), last.reason),
                                       SeeLogs(facts)});
  }
  diagnosis.notes.push_back({"restarted", "",
                             fmt::format("It last restarted {} ago, and ran again after {}: {}.",
                                         Roughly(facts.wall_clock - last.time), Roughly(*last.recovery), last.reason)});
}

std::string DescribeHealth(const JobFacts& facts, bool settled) {
  const std::string& name = facts.status.plan().name();
  switch (facts.status.job.record.state()) {
    case proto::FINISHED:
      return name + " has finished: all of its input has ended, and all results are written.";
    case proto::STOPPED:
    case proto::CANCELED:
      return fmt::format(R"({} was {}, so nothing more comes out. "weir submit" or "weir run" resumes it.)", name,
                         AsciiLower(proto::JobState_Name(facts.status.job.record.state())));
    default:
      break;
  }
  if (facts.activity == nullptr) return name + (facts.pending ? " is storing its last checkpoint." : " is starting.");
  if (!settled) return name + " has just started, and shows no trouble so far.";
  double read = 0;
  double written = 0;
  const UserGraph graph(facts.status.plan());
  for (const UserGraph::Node& node : graph.nodes()) {
    read += facts.activity->CountRate(graph.at(node.own).name(), "read");
    written += facts.activity->CountRate(graph.at(node.own).name(), "written");
  }
  return fmt::format("{} is healthy. It reads {}, and writes {}.", name, RowsASecond(read), RowsASecond(written));
}

}  // namespace

Diagnosis Diagnose(const JobFacts& facts) {
  Diagnosis diagnosis;
  const proto::JobRecord& record = facts.status.job.record;
  if (record.state() == proto::FAILED) {
    diagnosis.causes.push_back({"failed", "", fmt::format("It has failed: {}.", record.error()),
                                "Once that is mended, running it again resumes from its last checkpoint."});
  } else if (facts.activity != nullptr) {
    diagnosis.settled = facts.activity->Watched() >= kSettlingTime;
    for (const auto check : {CheckRows, CheckLoad, CheckWatermarks, CheckCheckpoints, CheckState})
      check(facts, diagnosis);
  } else if (facts.pending) {
    CheckCheckpoints(facts, diagnosis);
  } else if (!HasEnded(record.state())) {
    CheckWhyItDoesNotRun(facts, diagnosis);
    diagnosis.settled = facts.status.outage_since || (!facts.cluster_has_workers && record.state() == proto::PENDING);
  }
  CheckRestarts(facts, diagnosis);
  diagnosis.summary = diagnosis.causes.empty()
                          ? DescribeHealth(facts, diagnosis.settled)
                          : fmt::format("{} {}", diagnosis.causes[0].text, diagnosis.causes[0].advice);
  return diagnosis;
}

}  // namespace weir

#include <thread>

#include "cli/cluster_folder.h"
#include "cli/output.h"
#include "cli/summary.h"
#include "coordinator/status_json.h"
#include "runtime/base/text.h"

namespace weir {
namespace {

namespace json = boost::json;

// Long enough for a coordinator that died to be started again.
constexpr double kSecondsWithoutCoordinator = 30;

// With no cluster to ask, the state directory still tells how its jobs stand.
json::array StoredJobs(const Options& options) {
  json::array jobs;
  const Micros now = std::chrono::duration_cast<Duration>(std::chrono::system_clock::now().time_since_epoch()).count();
  for (StoredJob& job : JobStore::ReadAll(LocalStorage(), ClusterFolder(options.state_dir).JobsDir())) {
    if (!HasEnded(job.record.state())) job.record.set_state(proto::STOPPED);
    jobs.emplace_back(ToJson({.job = std::move(job)}, now));
  }
  return jobs;
}

bool HasCluster(const Options& options) {
  return !options.coordinator.empty() || ClusterFolder::FindRunning(options.state_dir, options.subject);
}

json::object StatusOf(const Options& options) {
  for (const json::value& job : HasCluster(options) ? json::array() : StoredJobs(options)) {
    if (TextOf(job.as_object(), "name") == options.subject) return job.as_object();
  }
  return ConnectToCluster(options, options.subject).Status(options.subject);
}

json::object AwaitEnd(const Options& options) {
  ProgressLine progress(true);
  for (double answered = 0;; std::this_thread::sleep_for(progress.Pause())) {
    try {
      json::object status = StatusOf(options);
      progress.Show(status);
      if (HasEnded(status)) return status;
      answered = progress.Seconds();
    } catch (const Unreachable&) {
      if ((answered == 0 && !options.coordinator.empty()) || progress.Seconds() > answered + kSecondsWithoutCoordinator)
        throw;
    }
  }
}

}  // namespace

int SubmitCommand(const Options& options) {
  const PlannedJob job = options.job.Plan(options.job.Read(), "");
  PrintWarnings(job.Warnings());
  if (options.coordinator.empty() && !ClusterFolder(options.state_dir).Running()) {
    Throw(Fault::kPermanent, R"(no cluster is running in {}; start one with "weir cluster start", or use "weir run")",
          options.state_dir);
  }
  proto::Submission submission;
  *submission.mutable_plan() = job.plan;
  submission.set_start(options.fresh ? proto::Submission::FRESH : proto::Submission::RESUME);
  const json::object status = ConnectToCluster(options).Submit(submission);
  const std::string how = status.at("done_already").as_bool()
                              ? "has finished already, with this plan and input; add --fresh to run it again"
                          : status.at("resumed").as_bool()
                              ? fmt::format("resumes from checkpoint {}", NumberOf(status, "checkpoints"))
                              : "is submitted";
  options.json ? PrintJson(status) : Print(fmt::format("{} {}\n", job.plan.name(), how));
  return kExitDone;
}

int JobsCommand(const Options& options) {
  const bool has_cluster = !options.coordinator.empty() || ClusterFolder(options.state_dir).Running();
  json::array jobs = has_cluster ? ConnectToCluster(options).Jobs().at("jobs").as_array() : StoredJobs(options);
  std::vector<Words> rows{{"name", "state", "checkpoints", "restarts"}};
  for (json::value& each : jobs) {
    json::object& job = each.as_object();
    const std::string name = TextOf(job, "name");
    if (!has_cluster && ClusterFolder::OfRun(options.state_dir, name).Running()) job["state"] = "RUNNING";
    rows.push_back(
        {name, TextOf(job, "state"), WithCommas(NumberOf(job, "checkpoints")), WithCommas(NumberOf(job, "restarts"))});
  }
  options.json ? PrintJson(json::object{{"jobs", jobs}})
               : Print(jobs.empty() ? "There are no jobs.\n" : FormatTable(rows, 2));
  return kExitDone;
}

int StatusCommand(const Options& options) {
  Summarize(StatusOf(options), options);
  return kExitDone;
}

int WaitCommand(const Options& options) { return Summarize(AwaitEnd(options), options); }

int CancelCommand(const Options& options) {
  ConnectToCluster(options, options.subject).Cancel(options.subject);
  Summarize(AwaitEnd(options), options);
  return kExitDone;
}

}  // namespace weir

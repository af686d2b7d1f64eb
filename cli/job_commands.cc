#include <thread>

#include "cli/cluster_folder.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "cli/submission.h"
#include "cli/summary.h"
#include "coordinator/job_store.h"
#include "coordinator/monitor/report_json.h"
#include "coordinator/status_json.h"
#include "runtime/base/text.h"

namespace weir {
namespace {

namespace json = boost::json;

// Long enough for a coordinator that died to be started again.
constexpr double kSecondsWithoutCoordinator = 30;
constexpr std::chrono::seconds kWaitForSettling(6);
constexpr std::chrono::milliseconds kWhyPause(200);

// With no cluster to ask, the state directory still tells how its jobs stand.
std::vector<JobStatus> StoredStatuses(const Options& options) {
  const std::string jobs_dir = ClusterFolder(options.state_dir).JobsDir();
  std::vector<JobStatus> jobs;
  for (StoredJob& job : JobFolder::ReadAll(AnyStorage(), jobs_dir)) {
    if (!HasEnded(job.record.state())) job.record.set_state(proto::STOPPED);
    const JobFolder folder(AnyStorage(), jobs_dir, job.record.plan().name());
    jobs.push_back({job, job.checkpoint ? folder.CheckpointsOf(job.record).path() : ""});
  }
  return jobs;
}

json::array StoredJobs(const Options& options) {
  json::array jobs;
  for (const JobStatus& job : StoredStatuses(options)) jobs.emplace_back(ToJson(job, SystemTime()));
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

// A job that has just started is given the few seconds that it takes for a trouble to show.
json::object DiagnosisOf(const Options& options) {
  for (const JobStatus& job : HasCluster(options) ? std::vector<JobStatus>() : StoredStatuses(options)) {
    if (job.plan().name() == options.subject) return WhyJson({job, JobHistory()});
  }
  const ClusterClient client = ConnectToCluster(options, options.subject);
  for (const auto deadline = std::chrono::steady_clock::now() + kWaitForSettling;;
       std::this_thread::sleep_for(kWhyPause)) {
    json::object why = client.Why(options.subject);
    if (why.at("settled").as_bool() || std::chrono::steady_clock::now() > deadline) return why;
  }
}

std::string DescribeFindings(const std::string& heading, std::span<const json::value> findings) {
  std::string text = findings.empty() ? "" : "\n" + heading + "\n";
  for (const json::value& each : findings) {
    const json::object& finding = each.as_object();
    text += fmt::format("- {}\n", Trim(TextOf(finding, "text") + " " + TextOf(finding, "advice")));
  }
  return text;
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

// The coordinator forgets a change that it had not stored when it died.
json::object Change(const Options& options, const std::function<json::object(const ClusterClient&)>& request) {
  const ClusterClient client = ConnectToCluster(options, options.subject);
  client.Status(options.subject);
  try {
    return request(client);
  } catch (const Unreachable& error) {
    Throw(Fault::kTransient, R"({}; nothing is lost, but see "weir logs {}" for whether the change was made)",
          error.what(), options.subject);
  }
}

// A cluster that confines its jobs cannot trust a plan that was made elsewhere.
bool SendsText(const Options& options) {
  if (options.as_text) return true;
  if (options.coordinator.empty() && !ClusterFolder(options.state_dir).Running()) return false;
  const json::object coordinator = ConnectToCluster(options).Cluster().at("coordinator").as_object();
  return coordinator.contains("confined") && coordinator.at("confined").as_bool();
}

// The coordinator calls the file "job".
json::object WithTextOf(const JobFile& file, const Options& options,
                        const std::function<json::object(const json::object&)>& send) {
  try {
    return send(JobTextOf(file, options));
  } catch (const Error& error) {
    const std::string_view message = error.what();
    if (!message.starts_with("job:")) throw;
    Throw(error.fault(), "{}{}", file.path, message.substr(message.find(':')));
  }
}

int ReportSubmitted(const json::object& status, const Options& options) {
  const std::string how = status.at("done_already").as_bool()
                              ? "has finished already, with this plan and input; add --fresh to run it again"
                          : !options.savepoint.empty() ? "starts from the savepoint " + options.savepoint
                          : status.at("resumed").as_bool()
                              ? fmt::format("resumes from checkpoint {}", NumberOf(status, "checkpoints"))
                              : "is submitted";
  options.json ? PrintJson(status) : Print(fmt::format("{} {}\n", TextOf(status, "name"), how));
  return kExitDone;
}

int Report(json::object status, const Options& options, const std::string& text) {
  if (!options.savepoint.empty()) status["savepoint"] = AbsolutePath(options.savepoint);
  options.json ? PrintJson(status) : Print(text + "\n");
  return kExitDone;
}

}  // namespace

int SubmitCommand(const Options& options) {
  if (SendsText(options)) {
    const auto submit = [&](const json::object& text) { return ConnectToCluster(options).Submit(text); };
    return ReportSubmitted(WithTextOf(options.job, options, submit), options);
  }
  const PlannedJob job = options.job.Plan(options.job.Read(), "");
  if (job.only_explains) return Explain(job, options.json);
  PrintWarnings(job.Warnings());
  if (options.coordinator.empty() && !ClusterFolder(options.state_dir).Running()) {
    Throw(Fault::kPermanent, R"(no cluster is running in {}; start one with "weir cluster start", or use "weir run")",
          options.state_dir);
  }
  return ReportSubmitted(ConnectToCluster(options).Submit(SubmissionOf(job.plan, options)), options);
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

int WhyCommand(const Options& options) {
  const json::object why = DiagnosisOf(options);
  const std::span<const json::value> causes = why.at("causes").as_array();
  options.json
      ? PrintJson(why)
      : Print(TextOf(why, "summary") + "\n" + DescribeFindings("Also:", causes.subspan(causes.empty() ? 0 : 1)) +
              DescribeFindings("Worth knowing:", why.at("notes").as_array()));
  return kExitDone;
}

int WaitCommand(const Options& options) { return Summarize(AwaitEnd(options), options); }

int CancelCommand(const Options& options) {
  ConnectToCluster(options, options.subject).Cancel(options.subject);
  Summarize(AwaitEnd(options), options);
  return kExitDone;
}

int StopCommand(const Options& options) {
  json::object status = Change(options, [&](const ClusterClient& client) {
    return client.Stop(options.subject, AbsolutePath(options.savepoint), options.drain);
  });
  if (!HasEnded(status)) status = AwaitEnd(options);
  if (options.savepoint.empty()) return Summarize(status, options);
  if (!options.json) Summarize(status, options);
  return Report(status, options, "\nThe savepoint is in " + options.savepoint);
}

int SavepointCommand(const Options& options) {
  const std::string path = AbsolutePath(options.savepoint);
  const std::string done = fmt::format("The savepoint of {} is in {}", options.subject, options.savepoint);
  if (HasCluster(options))
    return Report(Change(options, [&](const ClusterClient& client) { return client.Savepoint(options.subject, path); }),
                  options, done);
  json::object status = StatusOf(options);
  JobStore({AnyStorage(), ClusterFolder(options.state_dir).JobsDir(), options.subject}, false).WriteSavepoint(path);
  return Report(std::move(status), options, done);
}

int UpgradeCommand(const Options& options) {
  JobFile file = options.job;
  file.name = options.subject;
  const auto upgrade = [&](const auto& job) {
    return Change(options, [&](const ClusterClient& client) { return client.Upgrade(options.subject, job); });
  };
  const std::string done = fmt::format("{} now runs {}", options.subject, file.path);
  if (SendsText(options)) return Report(WithTextOf(file, options, upgrade), options, done);
  const PlannedJob job = file.Plan(file.Read(), "");
  if (job.only_explains) return Explain(job, options.json);
  PrintWarnings(job.Warnings());
  return Report(upgrade(SubmissionOf(job.plan, options)), options, done);
}

int RescaleCommand(const Options& options) {
  return Report(
      Change(options,
             [&](const ClusterClient& client) { return client.Rescale(options.subject, options.job.parallelism); }),
      options, fmt::format("{} now runs at parallelism {}", options.subject, options.job.parallelism));
}

}  // namespace weir

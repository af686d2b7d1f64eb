#include <algorithm>

#include "cli/commands.h"
#include "cli/local_run.h"
#include "cli/output.h"
#include "cli/profile/source_profile.h"
#include "cli/profile/trial_job.h"
#include "cli/scratch_folder.h"
#include "cli/submission.h"
#include "operators/profile/delay_buckets.h"
#include "operators/source/source.pb.h"
#include "runtime/base/hash.h"
#include "runtime/task/plan_view.h"
#include "runtime/time/duration.h"

namespace weir {
namespace {

namespace json = boost::json;

constexpr double kDefaultSeconds = 60;
// The part of the time that goes to finding which delays are worth a trial.
constexpr double kFirstLook = 0.2;

std::vector<SourceProfile> SourcesWithEventTime(const Setting& job) {
  std::vector<SourceProfile> profiles;
  for (const Setting& source : job.Get("sources").children) {
    const Setting* time = source.Find("time");
    if (time != nullptr && time->IsMap())
      profiles.push_back({.name = source.key, .current = TrialJob::DelayOf(job, source.key)});
  }
  if (profiles.empty())
    job.Get("sources").FailAtKey("no source has event time, so no row can be late; add \"time: {column: ...}\" to one");
  return profiles;
}

// What is late does not depend on the pace, so input that ends is read at full speed.
proto::Submission Unpaced(const PlannedJob& job) {
  proto::Submission submission = FreshSubmission(job.plan);
  for (proto::Node& node : *submission.mutable_plan()->mutable_nodes()) {
    if (!node.inputs().empty() ||
        !std::ranges::find(job.graph.nodes, node.name(), &JobGraph::Node::name)->draft.outputs[0].stream.bounded)
      continue;
    auto source = Unpack<proto::Source>(node.settings());
    source.clear_rate();
    node.set_settings(source.SerializeAsString());
  }
  return submission;
}

void ReadLedger(const json::object& ledger, const TrialJob& trials, const JobGraph& graph,
                const std::vector<Micros>& delays, SourceProfile& profile) {
  profile.delays.clear();
  for (const auto& counter : ledger.at(trials.HistogramOf(profile.name)).as_object()) {
    profile.delays[std::stoll(std::string(counter.key().substr(kDelayCounter.size())))] =
        counter.value().to_number<std::int64_t>();
  }
  for (std::size_t i = 0; i < delays.size(); ++i) {
    SourceProfile::Trial& trial = profile.trials.emplace_back(SourceProfile::Trial{delays[i]});
    for (const JobGraph::Node& node : graph.nodes) {
      const json::value* counts = ledger.if_contains(trials.CopyOf(node.name, profile.name, i));
      if (counts != nullptr && counts->as_object().contains("late"))
        trial.late[node.name] = NumberOf(counts->as_object(), "late");
    }
  }
}

std::optional<double> SecondsToMeasure(const Options& options, const JobGraph& graph) {
  if (!options.duration.empty()) {
    const Micros span = ParseDuration(options.duration);
    if (span <= 0) throw Error(Fault::kInvalid, "--for must be more than 0");
    return static_cast<double>(span) / kSecond;
  }
  const bool bounded =
      std::ranges::all_of(graph.nodes, [](const JobGraph::Node& node) { return node.draft.outputs[0].stream.bounded; });
  return bounded ? std::nullopt : std::optional(kDefaultSeconds);
}

}  // namespace

int ProfileCommand(const Options& options) {
  if (options.job.IsSql())
    throw Error(Fault::kInvalid, R"(weir profile takes a YAML job; "weir init FILE" writes one for a table's file)");
  if (options.job.options.batch)
    throw Error(Fault::kInvalid, "with --batch no row is late, so there is nothing to measure");
  const Setting settings = options.job.Read();
  const ClusterFolder folder = ClusterFolder::OfRun(options.state_dir, "profile-" + RandomHex(4));
  const ScratchFolder scratch(folder.path());
  const std::string spool = LocalRun::SpoolPath(folder);
  const PlannedJob job = options.job.Plan(settings, spool);
  for (const Setting& node :
       settings.Find("operators") != nullptr ? settings.Get("operators").children : std::vector<Setting>())
    node.Forbid("sql", "weir profile cannot try other delays on a sql operator; profile a copy of the job without it");
  std::vector<SourceProfile> profiles = SourcesWithEventTime(settings);
  const std::optional<double> seconds = SecondsToMeasure(options, job.graph);
  {
    JobFile measuring = options.job;
    measuring.options.measuring = true;
    ProgressLine progress(true);
    LocalRun run(options, folder, folder.JobsDir());
    run.FeedStandardInput(job);
    for (const bool first_look : {true, false}) {
      std::map<std::string, std::vector<Micros>> delays;
      for (const SourceProfile& profile : profiles)
        delays[profile.name] = first_look ? std::vector<Micros>() : profile.Candidates();
      const TrialJob trials(settings, job.graph, delays);
      const std::optional<double> share =
          seconds ? std::optional(*seconds * (first_look ? kFirstLook : 1 - kFirstLook)) : std::nullopt;
      const json::object status = run.Drive(Unpaced(measuring.Plan(trials.settings(), spool)), progress, share);
      if (status.contains("error")) throw Error(Fault::kPermanent, TextOf(status, "error"));
      if (run.interrupted() && first_look) return kExitInterrupted;
      for (SourceProfile& profile : profiles)
        ReadLedger(status.at("ledger").as_object(), trials, job.graph, delays[profile.name], profile);
    }
  }
  json::object sources;
  for (const SourceProfile& profile : profiles) {
    sources[profile.name] = profile.ToJson();
    if (!options.json) Print((&profile == profiles.data() ? "" : "\n") + profile.Describe());
  }
  if (options.json) PrintJson(json::object{{"name", job.plan.name()}, {"sources", std::move(sources)}});
  return kExitDone;
}

}  // namespace weir

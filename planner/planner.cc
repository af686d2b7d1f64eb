#include "planner/planner.h"

#include <algorithm>
#include <filesystem>

#include "planner/stages.h"
#include "runtime/task/job_name.h"
#include "runtime/task/plan_view.h"

namespace weir {
namespace {

void ReadCheckpointPolicy(const Setting* given, const JobOptions& options, proto::CheckpointPolicy& policy) {
  policy.set_interval_micros(kSecond);
  policy.set_timeout_micros(10 * kMinute);
  policy.set_keep(1);
  if (given == nullptr) return;
  given->AllowOnly({"interval", "timeout", "keep", "dir"});
  policy.set_interval_micros(given->DurationOr("interval", policy.interval_micros(), kMillisecond));
  policy.set_timeout_micros(given->DurationOr("timeout", policy.timeout_micros(), kMillisecond));
  if (const Setting* keep = given->Find("keep")) policy.set_keep(keep->AsInteger(1, 1000));
  if (const Setting* dir = given->Find("dir")) policy.set_dir(options.Resolve(*dir));
}

void ReadRestartPolicy(const Setting* given, proto::RestartPolicy& policy) {
  policy.set_attempts(8);
  policy.set_max_delay_micros(5 * kSecond);
  if (given == nullptr) return;
  given->AllowOnly({"attempts", "max_delay", "outage"});
  if (const Setting* attempts = given->Find("attempts")) policy.set_attempts(attempts->AsInteger(0, 1'000'000));
  policy.set_max_delay_micros(given->DurationOr("max_delay", policy.max_delay_micros()));
  policy.set_outage_micros(given->DurationOr("outage", 0, kMillisecond));
}

void ReadScalingPolicy(const Setting& given, proto::ScalingPolicy& policy) {
  constexpr double kDefaultTarget = 0.7;
  given.AllowOnly({"min", "max", "target_busy", "window"});
  const Setting* least = given.Find("min");
  const Setting* target = given.Find("target_busy");
  policy.set_least(least != nullptr ? least->AsInteger(1, kMaxParallelism) : 1);
  policy.set_most(given.Get("max").AsInteger(policy.least(), kMaxParallelism));
  policy.set_target_load(target != nullptr ? target->AsNumber(0.1, 0.9) : kDefaultTarget);
  policy.set_window_micros(given.DurationOr("window", kMinute, 2 * kSecond));
  if (policy.window_micros() > kDay) given.Get("window").Fail("a window is at most 1d");
}

void RequireJob(const Setting& job) {
  if (!job.IsMap()) job.Fail(R"(expected a job, with "sources" and "sinks")");
  job.AllowOnly({"name", "parallelism", "autoscale", "checkpoint", "restart", "batch_rows", "functions", "sources",
                 "operators", "sinks"});
}

}  // namespace

Words PlannedJob::Warnings() const {
  Words warnings;
  for (const JobGraph::Node& node : graph.nodes) warnings = std::move(warnings) + node.draft.warnings;
  return warnings;
}

std::string JobNameOf(const Setting& job, const std::string& file) {
  RequireJob(job);
  if (const Setting* name = job.Find("name")) {
    name->Read(CheckJobName);
    return name->text;
  }
  return ToJobName(FileStem(file));
}

std::string FileStem(const std::string& file) { return std::filesystem::path(file).stem(); }

std::string ToJobName(const std::string& text) {
  std::string name = text.substr(0, kMaxJobNameBytes);
  std::ranges::replace_if(name, [](char c) { return !IsJobNameCharacter(c); }, '-');
  name.erase(0, name.find_first_not_of(".-"));
  return name.empty() ? "job" : name;
}

PlannedJob PlanJob(const Setting& job, const std::string& name, const JobOptions& options) {
  RequireJob(job);
  PlannedJob planned{BuildGraph(job, options)};
  LayOutJob(job, name, options, planned);
  return planned;
}

void LayOutJob(const Setting& job, const std::string& name, const JobOptions& options, PlannedJob& planned) {
  proto::Plan& plan = planned.plan;
  plan.set_name(name);
  plan.set_batch(options.batch);
  if (const Setting* scaling = job.Find("autoscale")) ReadScalingPolicy(*scaling, *plan.mutable_scaling());
  if (const Setting* parallelism = job.Find("parallelism")) {
    plan.set_parallelism(parallelism->AsInteger(1, kMaxParallelism));
    const proto::ScalingPolicy& bounds = plan.scaling();
    if (plan.has_scaling() && (plan.parallelism() < bounds.least() || plan.parallelism() > bounds.most()))
      parallelism->Fail(
          fmt::format("it must be within the bounds of autoscale, {} to {}", bounds.least(), bounds.most()));
  }
  if (const Setting* rows = job.Find("batch_rows")) plan.set_batch_rows(rows->AsInteger(1, kBatchRows));
  ReadCheckpointPolicy(job.Find("checkpoint"), options, *plan.mutable_checkpoint());
  ReadRestartPolicy(job.Find("restart"), *plan.mutable_restart());
  LayOutStages(planned.graph, plan);
}

}  // namespace weir

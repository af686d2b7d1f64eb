#include "coordinator/monitor/prometheus.h"

#include <set>

#include "coordinator/monitor/user_graph.h"
#include "coordinator/why/diagnosis.h"
#include "runtime/base/text.h"

namespace weir {
namespace {

double Seconds(Micros span) { return static_cast<double>(span) / kSecond; }

}  // namespace

class PrometheusText::Labels {
 public:
  explicit Labels(PrometheusText& text) : text_(text) {}

  Labels With(std::string_view name, std::string_view value) const {
    Labels more = *this;
    more.labels_ += fmt::format("{}{}=\"{}\"", labels_.empty() ? "" : ",", name,
                                ReplaceAll(ReplaceAll(ReplaceAll(value, "\\", "\\\\"), "\"", "\\\""), "\n", "\\n"));
    return more;
  }

  /// A name that ends in _total is a counter's, and any other a gauge's.
  template <typename Number>
  void Add(const std::string& name, Number value, std::string_view help) const {
    std::string& lines = text_.families_[name];
    if (lines.empty())
      lines = fmt::format("# HELP weir_{0} {1}\n# TYPE weir_{0} {2}\n", name, help,
                          name.ends_with("_total") ? "counter" : "gauge");
    lines += fmt::format("weir_{}{} {}\n", name, labels_.empty() ? "" : "{" + labels_ + "}", value);
  }

 private:
  PrometheusText& text_;
  std::string labels_;
};

void PrometheusText::AddRole(const std::string& version, bool leads) {
  const Labels none(*this);
  none.With("version", version).Add("build_info", 1, "The coordinator's version.");
  none.Add("leader", leads ? 1 : 0, "1 if this coordinator leads, and 0 if it stands by.");
}

void PrometheusText::AddCluster(const std::string& version, std::int64_t resident_bytes,
                                const std::vector<proto::WorkerInfo>& workers) {
  const Labels none(*this);
  AddRole(version, true);
  none.Add("workers", workers.size(), "The workers that have joined.");
  // A worker that has been replaced may stay joined for a moment, under the same id.
  std::map<std::string, std::int64_t> memory{{"coordinator", resident_bytes}};
  for (const proto::WorkerInfo& worker : workers) memory[worker.id()] += worker.resident_bytes();
  for (const auto& [process, bytes] : memory)
    none.With("process", process).Add("process_resident_memory_bytes", bytes, "The memory of a process.");
}

void PrometheusText::AddJob(const JobFacts& facts) {
  const proto::JobRecord& record = facts.status.job.record;
  // Prometheus keeps the label "job" for itself.
  const Labels job = Labels(*this).With("job_name", record.plan().name());
  for (int state = proto::JobState_MIN; state <= proto::JobState_MAX; ++state) {
    job.With("state", proto::JobState_Name(state))
        .Add("job_state", state == record.state() ? 1 : 0, "1 for the state that a job is in.");
  }
  job.Add("job_restarts_total", record.restarts(), "Restarts from a checkpoint, after a failure.");
  job.Add("job_parallelism", record.parallelism(), "Tasks for each stage.");
  std::set<std::pair<std::string, std::string>> troubles;
  for (const Diagnosis::Finding& finding : Diagnose(facts).causes) troubles.emplace(finding.cause, finding.node);
  for (const auto& [cause, node] : troubles)
    job.With("cause", cause).With("node", node).Add("job_trouble", 1, "A cause that weir why names.");
  AddLedger(job, facts);
  AddCheckpoints(job, facts);
  if (facts.activity == nullptr) return;
  AddNodes(job, *facts.activity);
  for (std::uint32_t stage = 0; stage < facts.activity->plan().stages(); ++stage) {
    const Labels head = job.With("node", facts.activity->plan().HeadOf(stage).name());
    for (const TaskWatch& task : facts.activity->TasksOfStage(stage))
      AddTask(head.With("task", std::to_string(task.index())), task, facts.wall_clock);
  }
}

void PrometheusText::AddLedger(const Labels& job, const JobFacts& facts) {
  const proto::Ledger ledger = facts.history.WithPeaks(facts.status.LatestLedger());
  for (const proto::Node& node : facts.status.plan().nodes()) {
    if (node.name() != node.ledger_name()) continue;
    for (const std::string& counter : std::set(node.counters().begin(), node.counters().end())) {
      job.With("node", node.name())
          .Add(fmt::format("rows_{}_total", counter), CountIn(ledger, node.name(), counter),
               fmt::format("The count \"{}\" in a node's ledger.", counter));
    }
  }
}

void PrometheusText::AddCheckpoints(const Labels& job, const JobFacts& facts) {
  const proto::Checkpoint& stored = facts.status.checkpoint();
  job.Add("checkpoints_completed_total", stored.completed(), "Checkpoints that have completed.");
  job.Add("checkpoints_failed_total", facts.history.failed_checkpoints(), "Checkpoints that a failure cut short.");
  job.Add("checkpoint_interval_seconds", Seconds(facts.status.plan().checkpoint().interval_micros()),
          "How often a checkpoint is due.");
  job.Add("checkpoint_in_progress_seconds", Seconds(facts.pending ? facts.pending->age : 0),
          "The age of the checkpoint that is under way, or 0.");
  if (stored.time_micros() > 0)
    job.Add("checkpoint_last_completed_timestamp_seconds", Seconds(stored.time_micros()),
            "When the last one completed.");
  const JobHistory::Checkpoint* last = facts.history.LastCompleted();
  if (last == nullptr) return;
  job.Add("checkpoint_last_duration_seconds", Seconds(last->took), "From the last one's barrier to its commit.");
  job.Add("checkpoint_last_size_bytes", last->bytes, "The files of state in the last one.");
  for (const auto& [phase, time] : last->phases->Named())
    job.With("phase", phase).Add("checkpoint_last_phase_seconds", Seconds(time), "A phase of the last one.");
}

void PrometheusText::AddNodes(const Labels& job, const JobActivity& activity) {
  const UserGraph graph(activity.plan().plan());
  for (const UserGraph::Node& node : graph.nodes()) {
    const Labels labels = job.With("node", graph.at(node.own).name());
    Micros busy = 0;
    for (std::uint32_t part = node.first; part <= node.last; ++part) {
      for (const TaskWatch& task : activity.TasksOf(part)) busy += task.node(activity.PlaceOf(part)).busy_micros();
    }
    labels.Add("node_busy_seconds_total", Seconds(busy), "Time in a node's own code, on its tasks' threads.");
    for (const UserGraph::Port port : graph.OutputsOf(node)) {
      std::int64_t rows = 0;
      std::int64_t bytes = 0;
      for (const TaskWatch& task : activity.TasksOf(port.node)) {
        const proto::NodeActivity::Flow& flow = TaskWatch::FlowIn(task.node(activity.PlaceOf(port.node)), port.output);
        rows += flow.rows();
        bytes += flow.bytes();
      }
      const Labels output = labels.With("output", port.output == 0 ? "main" : graph.at(port).name());
      output.Add("output_rows_total", rows, "Rows on an output of a node.");
      output.Add("output_bytes_total", bytes, "Their size, as columns in memory.");
    }
  }
  for (const auto& [source, records] : activity.Lag())
    job.With("node", source).Add("source_lag_records", records, "Records that wait to be read.");
}

void PrometheusText::AddTask(const Labels& labels, const TaskWatch& task, Micros now) {
  const proto::TaskActivity& activity = task.activity();
  if (activity.elapsed_micros() == 0) return;
  std::map<std::string_view, Micros> by_state;
  for (int index = 0; index < activity.micros_size(); ++index)
    by_state[NameOf(static_cast<Activity>(index))] += activity.micros(index);
  for (const auto& [state, time] : by_state)
    labels.With("state", state).Add("task_seconds_total", Seconds(time), "A task's time, by what it was spent on.");
  if (IsValidTimestamp(activity.input_watermark())) {
    labels.Add("input_watermark_timestamp_seconds", Seconds(activity.input_watermark()), "A task's input watermark.");
    labels.Add("watermark_lag_seconds", Seconds(now - activity.input_watermark()), "The clock less that watermark.");
  }
  if (task.StateBytes() == 0) return;
  constexpr std::string_view kState = "A task's keyed state, in memory and in its last checkpoint.";
  labels.With("place", "memory").Add("state_bytes", activity.state_memory_bytes(), kState);
  labels.With("place", "checkpoint").Add("state_bytes", activity.state_stored_bytes(), kState);
}

std::string PrometheusText::Finish() const {
  std::string text;
  for (const auto& family : families_) text += family.second;
  return text;
}

}  // namespace weir

#include "cli/chaos/chaos_job.h"

#include <algorithm>

#include "cli/output.h"
#include "operators/sink/sink.pb.h"
#include "operators/source/source.pb.h"
#include "runtime/base/text.h"
#include "runtime/config/setting_edits.h"
#include "runtime/time/timestamp.h"

namespace weir {
namespace {

constexpr std::int64_t kGeneratedRows = 100'000;
// Often enough that faults land in every step of one.
constexpr Micros kCheckpointInterval = 25 * kMillisecond;

bool HoldsDoubles(const Type& type) {
  return type == TypeKind::kDouble || std::ranges::any_of(type.children(), HoldsDoubles, &Field::type);
}

void SetRates(proto::Plan& plan, const std::function<double(const std::string&)>& rate_of) {
  for (proto::Node& node : *plan.mutable_nodes()) {
    if (!node.inputs().empty()) continue;
    auto source = Unpack<proto::Source>(node.settings());
    source.set_rate(rate_of(node.name()));
    node.set_settings(source.SerializeAsString());
  }
}

}  // namespace

ChaosJob::ChaosJob(JobFile file, Setting settings, std::string stdin_spool)
    : file_(std::move(file)),
      settings_(std::move(settings)),
      stdin_spool_(std::move(stdin_spool)),
      now_(FloorTo(std::time(nullptr) * kSecond, kMinute)) {
  PrintWarnings(file_.Plan(settings_, stdin_spool_).Warnings());
  Study(Plan(FolderOf(stdin_spool_), remarks_));
  remarks_.erase(std::unique(remarks_.begin(), remarks_.end()), remarks_.end());
}

void ChaosJob::BoundSource(Setting& source, Micros now, Words& remarks) {
  if (source.TextOr("watch", "false") != "false") {
    Put(source, "watch", TextSetting("false"));
    remarks.push_back(source.key +
                      " is read as far as it goes now, and not watched; if it grows meanwhile, the runs differ");
  }
  const std::string connector = source.TextOr("connector", "");
  if ((connector == "kafka" || connector == "kinesis") && source.Find("stop") == nullptr) {
    Put(source, "stop", TextSetting(FormatTimestamp(now)));
    remarks.push_back(fmt::format("{} is read up to {}", source.key, FormatTimestamp(now)));
  }
  if (connector != "datagen" && connector != "nexmark") return;
  if (connector == "datagen" && source.Find("start") == nullptr)
    Put(source, "start", TextSetting(FormatTimestamp(now)));
  const std::string count = connector == "datagen" ? "rows" : "events";
  if (source.Find(count) != nullptr) return;
  Put(source, count, TextSetting(std::to_string(kGeneratedRows)));
  remarks.push_back(fmt::format("{} ends after {} {}", source.key, WithCommas(kGeneratedRows), count));
}

void ChaosJob::RedirectSink(Setting& sink, const std::string& folder, Words& remarks) {
  const Words exactly_once{"file", "blackhole", "kafka", "postgres"};
  if (std::ranges::count(exactly_once, sink.TextOr("connector", "")) == 0 ||
      sink.TextOr("delivery", "") == "at_least_once")
    remarks.push_back(sink.key +
                      " is tested as a file sink; the real one is at-least-once, so a crash can repeat its rows");
  KeepOnly(sink, {"from", "mode", "key", "roll"});
  Put(sink, "connector", TextSetting("file"));
  Put(sink, "path", TextSetting(folder));
}

void ChaosJob::Study(const PlannedJob& job) {
  for (const JobGraph::Node& node : job.graph.nodes) {
    const auto stream_of = [&](JobGraph::Port port) {
      return job.graph.nodes[port.node].draft.outputs[port.output].stream;
    };
    if (node.role == NodeKind::Role::kSource && !node.draft.outputs[0].stream.bounded)
      Throw(Fault::kInvalid, "the source {} has no end, so two runs cannot be compared; try the job on a file",
            node.name);
    if (node.draft.outputs[0].stream.revises) revising_.insert(node.name);
    for (const JobGraph::Port port : node.inputs) {
      if (stream_of(port).revises || after_revising_.contains(job.graph.nodes[port.node].name))
        after_revising_.insert(node.name);
    }
    for (const std::string& variation : node.draft.variations) {
      if (variation != kRestatementsVary && variation != kLastBitsVary)
        variations_.push_back(fmt::format("{}: {}", node.name, variation));
    }
    if (node.role != NodeKind::Role::kSink) continue;
    Sink& sink = sinks_.emplace_back(Sink{node.name, NameOf(node.draft.path)});
    const auto settings = Unpack<proto::Sink>(node.draft.settings);
    const Schema schema = stream_of(node.inputs[0]).schema;
    sink.changelog = settings.mode() == proto::Sink::UPDATE;
    sink.key = FieldNames(FieldsAt(schema, AsRows(settings.key())));
    for (const Field& field : schema) {
      if (HoldsDoubles(field.type)) sink.doubles.push_back(field);
    }
  }
}

PlannedJob ChaosJob::Plan(const std::string& folder) const {
  Words ignored;
  return Plan(folder, ignored);
}

PlannedJob ChaosJob::Plan(const std::string& folder, Words& remarks) const {
  JobFile changed = file_;
  int sinks = 0;
  changed.options.rehearsing = true;
  changed.options.edit_source = [&](Setting& source) { BoundSource(source, now_, remarks); };
  changed.options.edit_sink = [&](Setting& sink) {
    RedirectSink(sink, fmt::format("{}/sink-{}", folder, ++sinks), remarks);
  };
  PlannedJob job = changed.Plan(settings_, stdin_spool_);
  proto::CheckpointPolicy& checkpoints = *job.plan.mutable_checkpoint();
  checkpoints.clear_dir();
  checkpoints.set_interval_micros(std::min(checkpoints.interval_micros(), kCheckpointInterval));
  SetRates(job.plan, [](const std::string&) { return 0; });
  return job;
}

proto::Plan ChaosJob::PacedPlan(const std::string& folder, const boost::json::object& ledger, double seconds) const {
  proto::Plan plan = Plan(folder).plan;
  SetRates(plan, [&](const std::string& source) {
    return static_cast<double>(NumberOf(ledger.at(source).as_object(), "read")) / seconds;
  });
  return plan;
}

bool ChaosJob::IsSteady(const std::string& node, std::string_view counter) const {
  return !after_revising_.contains(node) &&
         !(revising_.contains(node) && (counter == "out" || counter == "failed_results"));
}

}  // namespace weir

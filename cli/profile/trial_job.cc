#include "cli/profile/trial_job.h"

#include <algorithm>

#include "runtime/config/setting_edits.h"
#include "runtime/time/duration.h"

namespace weir {
namespace {

using Role = NodeKind::Role;

}  // namespace

TrialJob::TrialJob(const Setting& job, const JobGraph& graph, const std::map<std::string, std::vector<Micros>>& delays)
    : graph_(graph), settings_{.shape = Setting::Shape::kMap} {
  for (const JobGraph::Node& node : graph.nodes) numbers_.emplace(node.name, numbers_.size());
  if (const Setting* functions = job.Find("functions")) Put(settings_, "functions", *functions);
  Put(settings_, "sources", job.Get("sources"));
  for (Setting& source : Entry(settings_, "sources").children) Put(source, "on_malformed", TextSetting("skip"));

  Names as_set;
  for (const auto& [source, trials] : delays) {
    AddOperator(HistogramOf(source), source, "histogram", "true");
    const std::optional<Micros> own = DelayOf(job, source);
    if (!own) continue;
    Put(Entry(Entry(Entry(settings_, "sources"), source), "time"), "out_of_orderness", TextSetting("0"));
    AddOperator(as_set[source] = fmt::format("#{} as set", numbers_.at(source)), source, "delay", FormatDuration(*own));
  }
  for (const JobGraph::Node& node : graph.nodes) {
    if (node.role != Role::kSource) AddCopy(job, node, node.name, as_set);
  }
  for (const auto& [source, trials] : delays) {
    for (std::size_t trial = 0; trial < trials.size(); ++trial) {
      Names copies{{source, CopyOf(source, source, trial)}};
      AddOperator(copies[source], source, "delay", FormatDuration(trials[trial]));
      for (const JobGraph::Node& node : graph.nodes) {
        if (std::ranges::none_of(node.inputs,
                                 [&](JobGraph::Port port) { return copies.contains(graph.nodes[port.node].name); }))
          continue;
        Names renamed = copies;
        renamed.insert(as_set.begin(), as_set.end());
        AddCopy(job, node, copies[node.name] = CopyOf(node.name, source, trial), renamed);
      }
    }
  }
}

std::string TrialJob::HistogramOf(const std::string& source) const {
  return fmt::format("#{} histogram", numbers_.at(source));
}

std::string TrialJob::CopyOf(const std::string& node, const std::string& source, std::size_t trial) const {
  return fmt::format("#{} in trial {} of #{}", numbers_.at(node), trial, numbers_.at(source));
}

std::optional<Micros> TrialJob::DelayOf(const Setting& job, const std::string& source) {
  const Setting& time = job.Get("sources").Get(source).Get("time");
  return time.Find("punctuation") != nullptr ? std::nullopt : std::optional(time.DurationOr("out_of_orderness", 0));
}

// A sink becomes one that only counts. It stays so that the job reads the same columns, and sets the same rows aside.
void TrialJob::AddCopy(const Setting& job, const JobGraph::Node& node, const std::string& name, const Names& renamed) {
  Setting copy =
      node.role == Role::kSink ? Setting{.shape = Setting::Shape::kMap} : job.Get("operators").Get(node.name);
  if (node.role == Role::kSink) Put(copy, "connector", TextSetting("blackhole"));
  Setting from{.shape = Setting::Shape::kList};
  for (const JobGraph::Port port : node.inputs) {
    const JobGraph::Node& input = graph_.nodes[port.node];
    const bool stays = !renamed.contains(input.name) || (input.role == Role::kSource && port.output > 0);
    from.children.push_back(
        TextSetting((stays ? input.name : renamed.at(input.name)) + graph_.NameOf(port).substr(input.name.size())));
  }
  // A function's other inputs are the last.
  for (const std::string key : {"broadcast", "connect"}) {
    if (copy.Find("process") == nullptr || copy.Get("process").Find(key) == nullptr) continue;
    Setting& process = Entry(copy, "process");
    Put(key == "connect" ? Entry(process, key) : process, key == "connect" ? "from" : key, from.children.back());
    from.children.pop_back();
  }
  Put(copy, "from", std::move(from));
  Put(Entry(settings_, node.role == Role::kSink ? "sinks" : "operators"), name, std::move(copy));
}

void TrialJob::AddOperator(const std::string& name, const std::string& from, const std::string& kind,
                           const std::string& value) {
  Setting& node = Entry(Entry(settings_, "operators"), name);
  Put(node, "from", TextSetting(from));
  Put(node, kind, TextSetting(value));
}

}  // namespace weir

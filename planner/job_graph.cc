#include "planner/job_graph.h"

#include <algorithm>
#include <map>

#include "operators/registry.h"
#include "operators/remote/service_settings.h"
#include "operators/user/user_settings.h"
#include "planner/sql/sql_planner.h"
#include "runtime/base/text.h"

namespace weir {
namespace {

using Role = NodeKind::Role;

constexpr std::size_t kMaxNameBytes = 100;

std::map<std::string, const NodeKind*> KindsByWord(Role role) {
  std::map<std::string, const NodeKind*> kinds;
  for (const NodeKind& kind : NodeKinds()) {
    if (kind.role == role) kinds[kind.word] = &kind;
  }
  return kinds;
}

template <typename Value>
Words KeysOf(const std::map<std::string, Value>& map) {
  Words keys;
  for (const auto& entry : map) keys.push_back(entry.first);
  return keys;
}

const NodeKind& FindKind(const Setting& node, Role role, const JobOptions& options) {
  auto kinds = KindsByWord(role);
  const Words words = KeysOf(kinds) + (role == Role::kOperator ? Words{"sql"} : Words());
  if (role != Role::kOperator) {
    if (node.Find("connector") == nullptr)
      node.FailAtKey(fmt::format("the key \"connector\" is missing; it is one of {}", Join(words)));
    return *kinds.at(node.Get("connector").AsChoice(words));
  }
  if (options.measuring) kinds.merge(KindsByWord(Role::kMeasure));
  node.AllowOnly(KeysOf(kinds) + Words{"sql", "from"});
  const NodeKind* found = nullptr;
  for (const Setting& entry : node.children) {
    if (entry.key == "from") continue;
    if (found != nullptr)
      entry.FailAtKey(fmt::format(
          "an operator does one thing, and this one has {} already; add another that reads from it", found->word));
    found = kinds.at(entry.key);
  }
  if (found == nullptr) node.FailAtKey(fmt::format("an operator needs one of {}", Join(words)));
  return *found;
}

bool IsWithin(const std::string& path, const std::string& folder) {
  return path == folder || path.starts_with(folder + "/");
}

class GraphBuilder {
 public:
  explicit GraphBuilder(const JobOptions& options) : options_(options) {}

  void Declare(const Setting& node, Role role) {
    const auto odd = [](char c) { return c == '.' || c == '/' || (c >= 0 && c < ' '); };
    if (node.key.size() > kMaxNameBytes || std::ranges::any_of(node.key, odd)) {
      node.FailAtKey(fmt::format("a node's name has at most {} bytes, and no dot or slash", kMaxNameBytes));
    }
    if (!declared_.emplace(node.key, Declared{&node, role}).second)
      node.FailAtKey("another node has this name; sources, operators and sinks all need their own");
    if (declared_.size() > kMaxNodes && !options_.measuring)
      node.FailAtKey(fmt::format("a job has at most {} nodes", WithCommas(kMaxNodes)));
    order_.push_back(node.key);
  }

  JobGraph Build() {
    for (const std::string& name : order_) Plan(declared_.at(name));
    for (const JobGraph::Node& sink : graph_.nodes) {
      const std::string cause = sink.role == Role::kSink ? FolderConflict(graph_, sink) : "";
      if (!cause.empty()) declared_.at(sink.name).node->Get("path").Fail(cause);
    }
    return std::move(graph_);
  }

 private:
  struct Declared {
    const Setting* node;
    Role role;
    bool planning = false;
    std::optional<std::size_t> index;
  };

  std::size_t Plan(Declared& declared) {
    if (declared.index) return *declared.index;
    declared.planning = true;
    const Setting& setting = *declared.node;
    if (declared.role == Role::kOperator && setting.Find("sql") != nullptr) return PlanSql(declared);
    const NodeKind& kind = FindKind(setting, declared.role, options_);
    JobGraph::Node node{.name = setting.key, .role = declared.role};
    const Stream input = declared.role == Role::kSource ? Stream() : Connect(setting, node.inputs);
    const auto connect = [&](const Setting& name) {
      const JobGraph::Port port = node.inputs.emplace_back(FindPort(name));
      return graph_.nodes[port.node].draft.outputs[port.output].stream;
    };
    node.draft = declared.role == Role::kOperator ? kind.plan({setting, input, options_, connect})
                                                  : PlanConnector(setting, declared.role, input, options_);
    if (declared.role == Role::kOperator) node.draft.kind = kind.name;
    graph_.nodes.push_back(std::move(node));
    declared.planning = false;
    return *(declared.index = graph_.nodes.size() - 1);
  }

  // Its query names its inputs, so `from` may be left out.
  std::size_t PlanSql(Declared& declared) {
    const Setting& setting = *declared.node;
    setting.AllowOnly({"sql", "from"});
    for (const Setting& name : setting.Find("from") != nullptr ? setting.Get("from").Items() : std::vector<Setting>())
      FindPort(name);
    declared.index =
        PlanSqlOperator(setting, graph_, options_, [&](const std::string& name) -> std::optional<JobGraph::Port> {
          if (!declared_.contains(name.substr(0, name.find('.')))) return std::nullopt;
          Setting reference = setting.Get("sql");
          reference.text = name;
          return FindPort(reference);
        });
    declared.planning = false;
    return *declared.index;
  }

  // That of the one part of a query that can call a row late.
  std::optional<JobGraph::Port> LateOutputOfSql(const Setting& reference, const std::string& name) const {
    std::optional<JobGraph::Port> found;
    for (std::size_t node = 0; node < graph_.nodes.size(); ++node) {
      const NodeDraft& draft = graph_.nodes[node].draft;
      if (!graph_.nodes[node].name.starts_with(name + ":") || !draft.calls_late) continue;
      if (found)
        reference.Fail(
            fmt::format("several parts of {} can call a row late; give each a sql operator of its own", name));
      found = {node, static_cast<std::size_t>(std::ranges::find(draft.outputs, "late", &OutputDraft::name) -
                                              draft.outputs.begin())};
    }
    return found;
  }

  Stream Connect(const Setting& node, std::vector<JobGraph::Port>& ports) {
    for (const Setting& entry : node.children) {
      if (node.Find("from") == nullptr && Suggest(entry.key, {"from"}).ends_with('?'))
        entry.FailAtKey("unknown key; did you mean \"from\"?");
    }
    const Setting& from = node.Get("from");
    Stream all;
    for (const Setting& name : from.Items()) {
      const JobGraph::Port port = FindPort(name);
      const Stream& stream = graph_.nodes[port.node].draft.outputs[port.output].stream;
      if (std::ranges::find(ports, port) != ports.end()) name.Fail(fmt::format("{} is there twice", name.text));
      if (!ports.empty() && stream.schema != all.schema) {
        name.Fail(
            fmt::format("a union needs one schema, but {} has ({}) and {} has ({}); make them alike with a select",
                        graph_.NameOf(ports[0]), ToString(all.schema), name.text, ToString(stream.schema)));
      }
      ports.empty() ? void(all = stream) : AddToUnion(all, stream);
      ports.push_back(port);
    }
    if (ports.empty()) from.Fail("expected at least one node");
    return all;
  }

  JobGraph::Port FindPort(const Setting& reference) {
    const std::size_t dot = reference.AsText().find('.');
    const std::string name = reference.text.substr(0, dot);
    const std::string output = dot == std::string::npos ? "" : reference.text.substr(dot + 1);
    const auto found = declared_.find(name);
    if (found == declared_.end()) reference.Fail(fmt::format("unknown node {}{}", Quote(name), Suggest(name, order_)));
    if (found->second.planning) reference.Fail(fmt::format("this makes a loop through {}; rows flow one way", name));
    if (found->second.role == Role::kSink && output.empty())
      reference.Fail(fmt::format("{} is a sink, and has no output; read from its input", name));
    const std::size_t node = Plan(found->second);
    if (const auto late = output == "late" ? LateOutputOfSql(reference, name) : std::nullopt) return *late;
    Words outputs;
    for (const OutputDraft& each : graph_.nodes[node].draft.outputs) {
      if (each.name == output) return {node, outputs.size()};
      outputs.push_back(each.name);
    }
    outputs.erase(outputs.begin());
    reference.Fail(fmt::format("{} has no output {}{}", name, Quote(output), Suggest(output, outputs)));
  }

  const JobOptions& options_;
  std::map<std::string, Declared> declared_;
  Words order_;
  JobGraph graph_;
};

}  // namespace

void AddToUnion(Stream& all, const Stream& more) {
  all.timed = all.timed && more.timed;
  if (all.time_columns != more.time_columns) all.time_columns.clear();
  all.bounded = all.bounded && more.bounded;
  all.revises = all.revises || more.revises;
  all.own_key.insert(all.own_key.end(), more.own_key.begin(), more.own_key.end());
  all.lag = std::max(all.lag, more.lag);
  all.lateness_settled = all.lateness_settled && more.lateness_settled;
  all.one_order = false;
  all.holds_late_rows = all.holds_late_rows || more.holds_late_rows;
  if (more.strictest_gate &&
      (!all.strictest_gate || more.strictest_gate->allowed_lateness < all.strictest_gate->allowed_lateness)) {
    all.strictest_gate = more.strictest_gate;
  }
}

NodeDraft PlanConnector(Setting node, Role role, const Stream& input, const JobOptions& options) {
  if (const auto& edit = role == Role::kSource ? options.edit_source : options.edit_sink) edit(node);
  const NodeKind& kind = FindKind(node, role, options);
  NodeDraft draft = kind.plan({node, input, options});
  draft.kind = kind.name;
  WarnOfPlainPasswords(node, draft);
  return draft;
}

std::string FolderConflict(const JobGraph& graph, const JobGraph::Node& sink) {
  for (const JobGraph::Node& other : graph.nodes) {
    if (&other == &sink || other.draft.path.empty() || sink.draft.path.empty() ||
        !IsWithin(sink.draft.path, other.draft.path))
      continue;
    return fmt::format("this is within the folder that {} {}; give each sink a folder of its own", other.name,
                       other.role == Role::kSink ? "writes" : "reads");
  }
  return "";
}

JobGraph BuildGraph(const Setting& job, const JobOptions& options) {
  if (const Setting* functions = job.Find("functions")) NameFunctions(*functions, options);
  GraphBuilder builder(options);
  for (const Setting& node : job.Get("sources").Entries()) builder.Declare(node, Role::kSource);
  if (const Setting* operators = job.Find("operators");
      operators != nullptr && operators->shape != Setting::Shape::kNothing) {
    if (!operators->IsMap()) operators->Entries();  // This throws, and says what was found.
    for (const Setting& node : operators->children) builder.Declare(node, Role::kOperator);
  }
  for (const Setting& node : job.Get("sinks").Entries()) builder.Declare(node, Role::kSink);
  return builder.Build();
}

}  // namespace weir

#include "coordinator/monitor/graph_json.h"

#include <boost/json/array.hpp>
#include <boost/json/value.hpp>

#include "coordinator/monitor/user_graph.h"
#include "coordinator/status_json.h"
#include "runtime/time/timestamp.h"

namespace weir {
namespace {

namespace json = boost::json;

json::object LoadJson(const TaskWatch& task) {
  json::object load;
  for (int index = 0; index < kActivities; ++index) {
    json::value& share = load[NameOf(static_cast<Activity>(index))];
    share = (share.is_null() ? 0 : share.get_double()) + task.Share(static_cast<Activity>(index));
  }
  if (task.activity().elapsed_micros() == 0) load["idle"] = 1;
  return load;
}

json::object SplitJson(const proto::SplitActivity& shown, const TaskWatch& task) {
  json::object split{{"name", shown.split().name()},
                     {"task", task.index()},
                     {"rows", shown.rows()},
                     {"silent_seconds", static_cast<double>(shown.silent_micros()) / kSecond},
                     {"idle", shown.idle()}};
  if (shown.split().has_watermark() && IsValidTimestamp(shown.split().watermark()))
    split["watermark"] = FormatTimestamp(shown.split().watermark());
  if (shown.has_lag()) split["lag"] = shown.lag();
  return split;
}

class GraphWriter {
 public:
  GraphWriter(const proto::Plan& plan, const JobActivity* activity, json::object ledger)
      : graph_(plan), activity_(activity), ledger_(std::move(ledger)) {}

  json::object Write() const {
    json::array nodes;
    json::array edges;
    for (const UserGraph::Node& node : graph_.nodes()) {
      nodes.emplace_back(NodeJson(node));
      for (int input = 0; input < graph_.at(node.first).inputs_size(); ++input)
        edges.emplace_back(EdgeJson(node, input));
    }
    return {{"nodes", std::move(nodes)}, {"edges", std::move(edges)}};
  }

 private:
  json::object NodeJson(const UserGraph::Node& node) const {
    const proto::Node& own = graph_.at(node.own);
    json::array outputs;
    for (const UserGraph::Port port : graph_.OutputsOf(node)) outputs.emplace_back(OutputJson(port));
    json::object shown{{"name", own.name()},
                       {"kind", own.kind()},
                       {"role", own.inputs().empty()  ? "source"
                                : graph_.IsSink(node) ? "sink"
                                                      : "operator"},
                       {"stage", own.stage() + 1},
                       {"does", own.summary()},
                       {"outputs", std::move(outputs)}};
    if (const json::value* counts = ledger_.if_contains(own.name())) shown["counts"] = *counts;
    if (activity_ != nullptr) AddFigures(node, shown);
    return shown;
  }

  void AddFigures(const UserGraph::Node& node, json::object& shown) const {
    const proto::Node& own = graph_.at(node.own);
    shown["rate"] = activity_->CountRate(own.name(), own.inputs().empty() ? "read" : "in");
    shown["load"] = LoadJson(activity_->MostLoaded(own.stage()));
    if (const auto watermark = activity_->InputWatermark(own.stage())) shown["watermark"] = FormatTimestamp(*watermark);
    if (const auto state = state_bytes_.find(own.name()); state != state_bytes_.end())
      shown["state_bytes"] = state->second;
    if (const auto lag = lag_.find(own.name()); lag != lag_.end()) shown["lag"] = lag->second;
    json::array tasks;
    json::array splits;
    for (const TaskWatch& task : activity_->TasksOf(node.own)) {
      tasks.emplace_back(TaskJson(node, task));
      for (const proto::SplitActivity& split : task.node(activity_->PlaceOf(node.own)).splits())
        splits.emplace_back(SplitJson(split, task));
    }
    shown["tasks"] = std::move(tasks);
    if (own.inputs().empty()) shown["splits"] = std::move(splits);
  }

  json::object TaskJson(const UserGraph::Node& node, const TaskWatch& task) const {
    const std::size_t place = activity_->PlaceOf(node.own);
    json::object shown{{"index", task.index()},
                       {"worker", task.worker()},
                       {"rows", task.node(place).rows()},
                       {"rate", task.RowRate(place)},
                       {"load", LoadJson(task)}};
    if (task.activity().elapsed_micros() > 0 && IsValidTimestamp(task.activity().input_watermark()))
      shown["watermark"] = FormatTimestamp(task.activity().input_watermark());
    const proto::Node& own = graph_.at(node.own);
    if (activity_->plan().HeadOf(own.stage()).ledger_name() != own.name()) return shown;
    if (task.StateBytes() > 0) shown["state_bytes"] = task.StateBytes();
    if (const proto::KeySample keys = task.Keys(0); keys.commonest_count() > 1) {
      shown["hot_key"] = {{"key", keys.commonest()},
                          {"share", static_cast<double>(keys.commonest_count()) / static_cast<double>(keys.size())}};
    }
    return shown;
  }

  json::object OutputJson(UserGraph::Port port) const {
    const proto::Output& output = graph_.at(port);
    json::array columns;
    json::array unread;
    for (int i = 0; i < output.fields_size(); ++i) {
      columns.emplace_back(json::object{{"name", output.fields(i).name()}, {"type", output.fields(i).type()}});
      if (i < output.used_size() && !output.used(i)) unread.emplace_back(output.fields(i).name());
    }
    json::object shown{{"name", graph_.NameOf(port)},
                       {"columns", std::move(columns)},
                       {"unread_columns", std::move(unread)},
                       {"connected", output.connected()}};
    if (activity_ == nullptr) return shown;
    shown["rate"] = FlowRate(port, &proto::NodeActivity::Flow::rows);
    shown["bytes_rate"] = FlowRate(port, &proto::NodeActivity::Flow::bytes);
    return shown;
  }

  json::object EdgeJson(const UserGraph::Node& node, int index) const {
    const proto::Input& input = graph_.at(node.first).inputs(index);
    const UserGraph::Port port{input.node(), input.output()};
    const auto& own_inputs = graph_.at(node.own).inputs();
    json::object edge{{"from", graph_.at(port.node).ledger_name()},
                      {"output", graph_.NameOf(port)},
                      {"to", graph_.at(node.own).name()},
                      {"shuffle", input.routing() != proto::FORWARD || own_inputs[0].routing() != proto::FORWARD}};
    if (activity_ == nullptr) return edge;
    edge["rate"] = FlowRate(port, &proto::NodeActivity::Flow::rows);
    double most = 0;
    for (const TaskWatch& sender : activity_->TasksOf(port.node)) {
      // Where a combiner is chained to the sender, it is that which waits.
      double behind = sender.ShareBehind(node.first, index);
      for (int own = 0; node.own != node.first && own < own_inputs.size(); ++own)
        behind += sender.ShareBehind(node.own, own);
      most = std::max(most, behind);
    }
    edge["backpressured"] = most;
    return edge;
  }

  double FlowRate(UserGraph::Port port, std::int64_t (proto::NodeActivity::Flow::*count)() const) const {
    const auto in_report = [&, place = activity_->PlaceOf(port.node)](const proto::Metrics& report) -> std::int64_t {
      return (TaskWatch::FlowIn(TaskWatch::NodeIn(report, place), port.output).*count)();
    };
    double rate = 0;
    for (const TaskWatch& task : activity_->TasksOf(port.node)) rate += task.Rate(in_report);
    return rate;
  }

  using ByNode = std::map<std::string, std::int64_t>;

  UserGraph graph_;
  const JobActivity* activity_;
  json::object ledger_;
  ByNode state_bytes_ = activity_ != nullptr ? activity_->StateBytes() : ByNode();
  ByNode lag_ = activity_ != nullptr ? activity_->Lag() : ByNode();
};

}  // namespace

json::object GraphJson(const proto::Plan& plan) { return GraphWriter(plan, nullptr, {}).Write(); }

json::object GraphJson(const JobFacts& facts) {
  const proto::Plan& plan = facts.status.plan();
  return GraphWriter(plan, facts.activity, LedgerJson(plan, facts.status.LatestLedger())).Write();
}

}  // namespace weir

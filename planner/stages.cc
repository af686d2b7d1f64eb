#include "planner/stages.h"

#include <algorithm>

#include "runtime/base/text.h"
#include "runtime/task/plan_view.h"

namespace weir {
namespace {

class Layout {
 public:
  explicit Layout(proto::Plan& plan) : plan_(plan) {}

  std::size_t Add(const std::string& name, const NodeDraft& draft, std::vector<JobGraph::Port> inputs) {
    if (draft.helper) {
      const std::size_t helper = AddNode(name + "/" + draft.helper->kind, name, *draft.helper, inputs);
      inputs.clear();
      for (std::size_t output = 0; output < draft.helper->outputs.size(); ++output) inputs.push_back({helper, output});
    }
    const std::size_t node = AddNode(name, name, draft, inputs);
    if (draft.follower) AddNode(name + "/" + draft.follower->kind, name, *draft.follower, {{node, 0}});
    return node;
  }

  // From the sinks back to the sources.
  void MarkUsedColumns() {
    for (int index = plan_.nodes_size() - 1; index >= 0; --index) {
      proto::Node& node = *plan_.mutable_nodes(index);
      for (int side = 0; side < node.inputs_size(); ++side) {
        proto::Input& input = *node.mutable_inputs(side);
        proto::Output& upstream = OutputOf(input);
        upstream.set_connected(true);
        input.mutable_used()->Resize(upstream.fields_size(), input.routing() == proto::BY_ENCODED_KEY);
        if (input.routing() != proto::BY_ENCODED_KEY) MarkInput(node, *drafts_[index], side, input);
        for (int column = 0; column < input.used_size(); ++column)
          upstream.set_used(column, upstream.used(column) || input.used(column));
        if (drafts_[index]->stores_rows && (side == 0 || !drafts_[index]->sides.empty()))
          *node.mutable_state_signature() += DescribeUsed(input, upstream);
      }
    }
  }

 private:
  proto::Output& OutputOf(const proto::Input& input) {
    return *plan_.mutable_nodes(static_cast<int>(input.node()))->mutable_outputs(static_cast<int>(input.output()));
  }
  std::uint32_t StageOf(const proto::Input& input) const { return plan_.nodes(static_cast<int>(input.node())).stage(); }

  std::size_t AddNode(const std::string& name, const std::string& ledger_name, const NodeDraft& draft,
                      const std::vector<JobGraph::Port>& inputs) {
    proto::Node& node = *plan_.add_nodes();
    node.set_name(name);
    node.set_ledger_name(ledger_name);
    node.set_kind(draft.kind);
    node.set_settings(draft.settings);
    node.set_summary(RepairUtf8(draft.summary));
    node.set_grows(draft.grows && !draft.outputs[0].stream.bounded);
    node.set_state_signature(draft.state_signature);
    node.mutable_also_fits()->Assign(draft.also_fits.begin(), draft.also_fits.end());
    node.mutable_counters()->Assign(draft.counters.begin(), draft.counters.end());
    for (const OutputDraft& given : draft.outputs) {
      proto::Output& output = *node.add_outputs();
      output.set_name(given.name);
      ToFields(given.stream.schema, *output.mutable_fields());
      output.mutable_used()->Resize(output.fields_size(), false);
    }
    const bool shuffles = draft.placement == NodeDraft::Placement::kByKey;
    for (const JobGraph::Port& port : inputs) {
      proto::Input& input = *node.add_inputs();
      input.set_node(port.node);
      input.set_output(port.output);
      input.set_routing(drafts_[port.node]->outputs[port.output].keyed_by_first_column ? proto::BY_ENCODED_KEY
                        : shuffles                                                     ? proto::BY_KEY
                                                                                       : proto::FORWARD);
      const Selection& key = draft.sides.empty() ? draft.key : draft.sides[node.inputs_size() - 1].key;
      if (input.routing() == proto::BY_KEY) input.mutable_key()->Assign(key.begin(), key.end());
      if (draft.sides.empty()) continue;
      if (draft.sides[node.inputs_size() - 1].broadcast) input.set_routing(proto::BROADCAST);
      input.set_holds_no_watermark(draft.sides[node.inputs_size() - 1].holds_no_watermark);
    }
    node.set_stage(inputs.size() == 1 && draft.placement == NodeDraft::Placement::kChained
                       ? StageOf(node.inputs(0))
                       : NewStage(node, shuffles, (draft.sides.empty() ? draft.key : draft.sides[0].key).empty()));
    drafts_.push_back(&draft);
    return drafts_.size() - 1;
  }

  // A union of single tasks is single too, as any other task of it would have no input.
  std::uint32_t NewStage(const proto::Node& head, bool shuffles, bool unkeyed) {
    const auto is_single = [&](const proto::Input& input) {
      return plan_.stages(static_cast<int>(StageOf(input))).single();
    };
    const bool single =
        shuffles ? unkeyed
                 : !head.inputs().empty() && std::all_of(head.inputs().begin(), head.inputs().end(), is_single);
    plan_.add_stages()->set_single(single);
    return plan_.stages_size() - 1;
  }

  static std::string DescribeUsed(const proto::Input& input, const proto::Output& upstream) {
    Words columns;
    for (int column = 0; column < input.used_size(); ++column) {
      if (input.used(column)) columns.push_back(upstream.fields(column).name() + " " + upstream.fields(column).type());
    }
    return ", holding (" + Join(columns) + ")";
  }

  static void MarkInput(const proto::Node& node, const NodeDraft& draft, int side, proto::Input& input) {
    const auto mark = [&](const Selection& columns) {
      for (const std::uint32_t column : columns) input.set_used(static_cast<int>(column), true);
    };
    mark(draft.sides.empty() ? draft.reads : draft.sides[side].reads);
    for (int column = 0; column < std::ssize(draft.reads_by_output); ++column) {
      if (node.outputs(0).used(column)) mark(draft.reads_by_output[column]);
    }
    for (int column = 0; !draft.sides.empty() && draft.sides[side].first_output && column < input.used_size();
         ++column) {
      if (node.outputs(0).used(static_cast<int>(*draft.sides[side].first_output) + column))
        input.set_used(column, true);
    }
    for (int index = 0; index < node.outputs_size(); ++index) {
      const proto::Output& output = node.outputs(index);
      const bool shows_whole_rows = output.name() == "errors" && output.connected();
      for (int column = 0; column < input.used_size(); ++column) {
        if (shows_whole_rows || (draft.outputs[index].passes_input && output.used(column)))
          input.set_used(column, true);
      }
    }
  }

  proto::Plan& plan_;
  std::vector<const NodeDraft*> drafts_;
};

}  // namespace

void LayOutStages(const JobGraph& graph, proto::Plan& plan) {
  Layout layout(plan);
  std::vector<std::size_t> placed;
  for (const JobGraph::Node& node : graph.nodes) {
    std::vector<JobGraph::Port> inputs = node.inputs;
    for (JobGraph::Port& port : inputs) {
      const bool is_followed = port.output == 0 && graph.nodes[port.node].draft.follower;
      port.node = placed[port.node] + (is_followed ? 1 : 0);
    }
    placed.push_back(layout.Add(node.name, node.draft, std::move(inputs)));
  }
  layout.MarkUsedColumns();
}

}  // namespace weir

#include "planner/explanation.h"

#include <algorithm>

#include "operators/registry.h"
#include "runtime/base/text.h"

namespace weir {
namespace {

std::string DescribeStage(const proto::Plan& plan, const proto::Node& head) {
  const bool single = plan.stages(static_cast<int>(head.stage())).single();
  std::string text = single                    ? "one task"
                     : plan.parallelism() == 0 ? "a task for each core"
                                               : Plural(plan.parallelism(), "task");
  if (head.inputs().empty()) return text + ", which the splits are shared among";
  const proto::Input& input = head.inputs(0);
  const proto::Output& rows = plan.nodes(static_cast<int>(input.node())).outputs(static_cast<int>(input.output()));
  Words key;
  for (const std::uint32_t column : input.key()) key.push_back(rows.fields(static_cast<int>(column)).name());
  text += input.routing() == proto::FORWARD ? (head.inputs_size() > 1              ? ", after a union"
                                               : head.kind() == ProcessKind().name ? ", which waits for its function"
                                                                                   : ", which can wait for a service")
          : key.empty()                     ? ", which gets all rows"
                                            : ", after a shuffle by " + Join(key);
  const bool combined = head.inputs(head.inputs_size() - 1).routing() == proto::BY_ENCODED_KEY;
  return text + (combined ? "; rows are aggregated before they are sent" : "");
}

}  // namespace

Explanation Explain(const PlannedJob& job) {
  Explanation explanation;
  const auto& laid_out = job.plan.nodes();
  for (const proto::Node& node : laid_out) {
    if (node.stage() == explanation.stages.size()) explanation.stages.push_back(DescribeStage(job.plan, node));
  }
  for (const JobGraph::Node& node : job.graph.nodes) {
    const proto::Node& placed = *std::find_if(laid_out.begin(), laid_out.end(),
                                              [&](const proto::Node& each) { return each.name() == node.name; });
    const Stream& output = node.draft.outputs[0].stream;
    Explanation::Node described{.name = node.name,
                                .kind = node.draft.kind,
                                .stage = placed.stage(),
                                .summary = node.draft.summary,
                                .columns = output.schema,
                                .revises = output.revises,
                                .grows = node.draft.grows || (node.draft.follower && node.draft.follower->grows),
                                .variations = node.draft.variations};
    for (const JobGraph::Port& port : node.inputs) described.from.push_back(job.graph.NameOf(port));
    for (std::size_t i = 0; i < output.schema.size(); ++i) {
      if (!placed.outputs(0).used(static_cast<int>(i))) described.unread_columns.push_back(output.schema[i].name);
    }
    explanation.nodes.push_back(std::move(described));
  }
  return explanation;
}

}  // namespace weir

#include "runtime/task/plan_view.h"

#include "runtime/expr/type_parser.h"

namespace weir {

Schema ToSchema(const Fields& fields) {
  Schema schema;
  for (const proto::Field& field : fields) schema.push_back({field.name(), ParseType(field.type())});
  return schema;
}

void ToFields(const Schema& schema, Fields& fields) {
  for (const Field& field : schema) {
    proto::Field* added = fields.Add();
    added->set_name(field.name);
    added->set_type(field.type.ToString());
  }
}

void AddLedger(proto::Ledger& ledger, const proto::Ledger& more) {
  for (const auto& [node, counters] : more.nodes()) {
    auto& values = *(*ledger.mutable_nodes())[node].mutable_values();
    for (const auto& [name, count] : counters.values()) values[name] += count;
  }
}

std::int64_t CountIn(const proto::Ledger& ledger, const std::string& node, const std::string& counter) {
  const auto counters = ledger.nodes().find(node);
  if (counters == ledger.nodes().end()) return 0;
  const auto found = counters->second.values().find(counter);
  return found == counters->second.values().end() ? 0 : found->second;
}

std::int64_t SizeOf(const proto::StoreSnapshot& store) {
  std::uint64_t bytes = 0;
  for (const proto::StoredFile& file : store.files()) bytes += file.size();
  return static_cast<std::int64_t>(bytes);
}

PlanView::PlanView(proto::Plan plan, std::uint32_t parallelism)
    : plan_(std::move(plan)), parallelism_(parallelism), stage_nodes_(plan_.stages_size()) {
  const auto require = [](bool holds) {
    if (!holds) throw Error(Fault::kInvalid, "the job's plan is damaged");
  };
  require(parallelism >= 1 && parallelism <= kMaxParallelism && !stage_nodes_.empty());
  for (const proto::Node& each : plan_.nodes()) {
    require(each.stage() < stages() && each.inputs_size() + each.outputs_size() > 0);
    for (const proto::Input& source : each.inputs()) {
      require(source.node() < schemas_.size() && source.output() < schemas_[source.node()].size());
      for (const std::uint32_t column : source.key()) require(column < schemas_[source.node()][source.output()].size());
    }
    stage_nodes_[each.stage()].push_back(schemas_.size());
    std::vector<Schema>& outputs = schemas_.emplace_back();
    for (const proto::Output& output : each.outputs()) {
      require(output.used_size() == output.fields_size());
      outputs.push_back(ToSchema(output.fields()));
    }
  }
  for (const Selection& nodes : stage_nodes_) require(!nodes.empty());
}

std::vector<ChannelId> PlanView::ChannelsInto(std::uint32_t stage, std::uint32_t task) const {
  std::vector<ChannelId> channels;
  const std::uint32_t head = NodesOf(stage)[0];
  for (std::uint32_t index = 0; index < static_cast<std::uint32_t>(node(head).inputs_size()); ++index) {
    const proto::Input& source = input(head, index);
    for (std::uint32_t from = 0; from < TasksOf(node(source.node()).stage()); ++from) {
      if (source.routing() != proto::FORWARD || from % TasksOf(stage) == task)
        channels.push_back({head, index, from, task});
    }
  }
  return channels;
}

std::vector<ChannelId> PlanView::ChannelsFrom(std::uint32_t task, std::uint32_t node_index,
                                              std::uint32_t input_index) const {
  const std::uint32_t receivers = TasksOf(node(node_index).stage());
  if (input(node_index, input_index).routing() == proto::FORWARD)
    return {{node_index, input_index, task, task % receivers}};
  std::vector<ChannelId> channels;
  channels.reserve(receivers);
  for (std::uint32_t to = 0; to < receivers; ++to) channels.push_back({node_index, input_index, task, to});
  return channels;
}

}  // namespace weir

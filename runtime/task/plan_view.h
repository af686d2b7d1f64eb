#pragma once

#include <vector>

#include "runtime/data/value_codec.h"
#include "runtime/proto/checkpoint.pb.h"
#include "runtime/proto/plan.pb.h"

namespace weir {

/// The most tasks that a stage may have.
constexpr std::uint32_t kMaxParallelism = kKeyGroups;

using Fields = google::protobuf::RepeatedPtrField<proto::Field>;

Schema ToSchema(const Fields& fields);
void ToFields(const Schema& schema, Fields& fields);

inline Rows AsRows(const google::protobuf::RepeatedField<std::uint32_t>& indices) {
  return {indices.data(), static_cast<std::size_t>(indices.size())};
}

/// A node's or an operator's own message. Throws if the bytes are not one.
template <typename Message>
Message Unpack(const std::string& bytes) {
  Message message;
  if (!message.ParseFromString(bytes)) Throw(Fault::kPermanent, "a {} is damaged", message.GetTypeName());
  return message;
}

/// Adds the counts of `more` to `ledger`.
void AddLedger(proto::Ledger& ledger, const proto::Ledger& more);

/// 0 if the ledger has no such count.
std::int64_t CountIn(const proto::Ledger& ledger, const std::string& node, const std::string& counter);

/// The bytes of its files.
std::int64_t SizeOf(const proto::StoreSnapshot& store);

/// One ordered stream from a task to a task: of the input `input` of the node `node`.
struct ChannelId {
  std::uint32_t node;
  std::uint32_t input;
  std::uint32_t from;
  std::uint32_t to;

  auto operator<=>(const ChannelId&) const = default;
};

/// A plan at one parallelism: which tasks there are, and which channels join them. Thread-safe.
class PlanView {
 public:
  PlanView(proto::Plan plan, std::uint32_t parallelism);

  const proto::Plan& plan() const { return plan_; }
  const proto::Node& node(std::uint32_t index) const { return plan_.nodes(static_cast<int>(index)); }
  const proto::Input& input(std::uint32_t node_index, std::uint32_t input_index) const {
    return node(node_index).inputs(static_cast<int>(input_index));
  }

  const Schema& OutputSchema(std::uint32_t node_index, std::uint32_t output) const {
    return schemas_[node_index][output];
  }
  const Schema& SchemaOf(const proto::Input& input) const { return OutputSchema(input.node(), input.output()); }

  std::uint32_t stages() const { return static_cast<std::uint32_t>(stage_nodes_.size()); }
  /// The head first.
  const Selection& NodesOf(std::uint32_t stage) const { return stage_nodes_[stage]; }
  const proto::Node& HeadOf(std::uint32_t stage) const { return node(stage_nodes_[stage][0]); }
  std::uint32_t TasksOf(std::uint32_t stage) const {
    return plan_.stages(static_cast<int>(stage)).single() ? 1 : parallelism_;
  }
  KeyGroupRange GroupsOf(std::uint32_t stage, std::uint32_t task) const {
    return KeyGroupRange::OwnedBy(task, TasksOf(stage));
  }

  std::uint32_t SendingStage(const ChannelId& channel) const {
    return node(input(channel.node, channel.input).node()).stage();
  }
  std::uint32_t ReceivingStage(const ChannelId& channel) const { return node(channel.node).stage(); }

  /// The channels into one task of a stage.
  std::vector<ChannelId> ChannelsInto(std::uint32_t stage, std::uint32_t task) const;

  /// The channels on which one task feeds an input of the head of another stage, by the receiver's number.
  std::vector<ChannelId> ChannelsFrom(std::uint32_t task, std::uint32_t node_index, std::uint32_t input_index) const;

 private:
  proto::Plan plan_;
  std::uint32_t parallelism_;
  std::vector<std::vector<Schema>> schemas_;
  std::vector<Selection> stage_nodes_;
};

}  // namespace weir

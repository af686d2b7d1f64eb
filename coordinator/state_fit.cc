#include "coordinator/state_fit.h"

#include <algorithm>
#include <set>

#include "runtime/base/text.h"

namespace weir {
namespace {

bool Has(const Words& names, const std::string& name) { return std::ranges::find(names, name) != names.end(); }

// The nodes of a SQL statement are named "table:kind", and the table's name stands for them all.
bool IsNamedBy(const std::string& node, const std::string& name) {
  return node == name || node.starts_with(name + ":");
}

bool IsDropped(const Words& drop_state, const proto::Node& node) {
  return std::ranges::any_of(drop_state, [&](const std::string& name) { return IsNamedBy(node.ledger_name(), name); });
}

template <typename Parts, typename Predicate>
void EraseIf(Parts& parts, Predicate unwanted) {
  parts.erase(std::remove_if(parts.begin(), parts.end(), unwanted), parts.end());
}

bool ReadsAnew(const proto::Checkpoint& stored, const proto::Plan& plan, const Words& drop_state) {
  return std::any_of(plan.nodes().begin(), plan.nodes().end(), [&](const proto::Node& node) {
    return node.inputs().empty() && (IsDropped(drop_state, node) || !HasStateFor(stored, node));
  });
}

// What an operator stores beside its keys is its watermark, which the end of the input has taken to the end of time.
bool GoesByTime(const proto::Checkpoint& stored, const proto::Node& node) {
  return std::any_of(stored.nodes().begin(), stored.nodes().end(),
                     [&](const proto::NodeState& state) { return state.node() == node.name() && state.has_state(); });
}

std::string WhyNot(const proto::Node& old, const proto::Node* node) {
  if (node == nullptr || node->state_signature().empty())
    return fmt::format("{} has state, and the job has no node of that name to keep it", old.ledger_name());
  if (node->state_signature() == old.state_signature() ||
      Has({node->also_fits().begin(), node->also_fits().end()}, old.state_signature()))
    return "";
  return fmt::format(R"(the state of {} is for "{}", and the job now has "{}")", old.ledger_name(),
                     old.state_signature(), node->state_signature());
}

}  // namespace

const proto::Node* FindNode(const proto::Plan& plan, const std::string& name) {
  const auto found = std::find_if(plan.nodes().begin(), plan.nodes().end(),
                                  [&](const proto::Node& node) { return node.name() == name; });
  return found == plan.nodes().end() ? nullptr : &*found;
}

void CheckStateFits(const proto::Checkpoint& stored, const proto::Plan& plan, const Words& drop_state) {
  if (stored.plan().batch() != plan.batch())
    Throw(Fault::kInvalid, "the job was started {} --batch, and its state fits only that",
          plan.batch() ? "without" : "with");
  const bool closed = stored.drained() || (stored.finished() && ReadsAnew(stored, plan, drop_state));
  Words stateful;
  Words reasons;
  std::string flags;
  for (const proto::Node& old : stored.plan().nodes()) {
    if (old.state_signature().empty()) continue;
    stateful.push_back(old.ledger_name());
    if (IsDropped(drop_state, old)) continue;
    std::string reason = WhyNot(old, FindNode(plan, old.name()));
    if (reason.empty() && closed && GoesByTime(stored, old))
      reason = fmt::format("{} was closed for good when the job {}", old.name(),
                           stored.drained() ? "was drained" : "finished");
    if (reason.empty()) continue;
    reasons.push_back(std::move(reason));
    flags += " --drop-state " + old.ledger_name();
  }
  for (const std::string& name : drop_state) {
    if (std::ranges::none_of(stateful, [&](const std::string& node) { return IsNamedBy(node, name); }))
      Throw(Fault::kInvalid, "--drop-state: no node {} has state{}", Quote(name), Suggest(name, stateful));
  }
  if (!reasons.empty()) Throw(Fault::kInvalid, "{}; to go on without that state, add{}", Join(reasons, "; "), flags);
}

proto::Checkpoint TakeOver(proto::Checkpoint stored, const proto::Plan& plan, const Words& drop_state) {
  stored.set_finished(stored.finished() && !ReadsAnew(stored, plan, drop_state));
  stored.clear_drained();
  std::set<std::string> dropped;
  for (proto::Node& old : *stored.mutable_plan()->mutable_nodes()) {
    const proto::Node* node = FindNode(plan, old.name());
    if (node == nullptr || node->kind() != old.kind()) stored.mutable_ledger()->mutable_nodes()->erase(old.name());
    if (!IsDropped(drop_state, old)) continue;
    old.clear_state_signature();
    dropped.insert(old.name());
  }
  const auto is_dropped = [&](const auto& part) { return dropped.contains(part.node()); };
  EraseIf(*stored.mutable_nodes(), is_dropped);
  EraseIf(*stored.mutable_stores(), is_dropped);
  return stored;
}

bool HasStateFor(const proto::Checkpoint& taken_over, const proto::Node& node) {
  const proto::Node* old = FindNode(taken_over.plan(), node.name());
  return old != nullptr && !old->state_signature().empty();
}

bool Covers(const proto::Checkpoint& checkpoint, const proto::CheckpointName& other) {
  const auto covers = [&](const auto& known) { return known.run() == other.run() && known.id() >= other.id(); };
  return covers(checkpoint) || std::any_of(checkpoint.ancestors().begin(), checkpoint.ancestors().end(), covers);
}

}  // namespace weir

#include "coordinator/sink_set.h"

#include <algorithm>

#include "operators/registry.h"

namespace weir {
namespace {

Committer::Transactions TransactionsOf(const std::string& node, const proto::Checkpoint& checkpoint) {
  Committer::Transactions transactions;
  for (const proto::NodeState& state : checkpoint.nodes()) {
    if (state.node() == node)
      transactions.insert(transactions.end(), state.transactions().begin(), state.transactions().end());
  }
  return transactions;
}

}  // namespace

SinkSet::SinkSet(const proto::Plan& plan, const SinkRun& run) {
  for (const proto::Node& node : plan.nodes()) {
    if (const auto make = KindOf(node).make_committer) committers_[node.name()] = make(node, run);
  }
}

void SinkSet::CheckFree() const {
  for (const auto& sink : committers_) sink.second->CheckFree();
}

void SinkSet::Claim() const {
  for (const auto& sink : committers_) sink.second->Claim();
}

void SinkSet::Discard() const {
  for (const auto& sink : committers_) sink.second->Discard();
}

bool SinkSet::AllClaimed() const {
  return std::ranges::all_of(committers_, [](const auto& sink) { return sink.second->IsClaimed(); });
}

void SinkSet::CheckKept(const SinkSet& earlier) const {
  for (const auto& sink : committers_) {
    const std::string target = sink.second->Target();
    const bool written_before =
        std::ranges::any_of(earlier.committers_, [&](const auto& old) { return old.second->Target() == target; });
    if (!written_before || sink.second->IsClaimed()) continue;
    Throw(Fault::kInvalid, "the job would resume, but what it wrote to {} is gone; add --fresh to start again", target);
  }
}

void SinkSet::Commit(const proto::Checkpoint& checkpoint) const {
  for (const auto& [node, committer] : committers_) committer->Commit(TransactionsOf(node, checkpoint));
}

void SinkSet::Recover(const proto::Checkpoint& checkpoint) const {
  for (const auto& [node, committer] : committers_) committer->Recover(TransactionsOf(node, checkpoint));
}

}  // namespace weir

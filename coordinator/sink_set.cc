#include "coordinator/sink_set.h"

#include <algorithm>

#include "coordinator/checkpoint_folder.h"
#include "coordinator/state_fit.h"
#include "operators/registry.h"
#include "runtime/base/write_permit.h"

namespace weir {
namespace {

Staged StagedBy(const std::string& node, const proto::Checkpoint& checkpoint, const std::string& shared_dir) {
  Staged staged{.shared_dir = shared_dir};
  staged.checkpoint.set_run(checkpoint.run());
  staged.checkpoint.set_id(checkpoint.id());
  for (const proto::NodeState& state : checkpoint.nodes()) {
    if (state.node() == node) std::ranges::copy(state.transactions(), std::back_inserter(staged.transactions));
  }
  return staged;
}

}  // namespace

SinkSet::SinkSet(const proto::Plan& plan, const SinkRun& run) : run_(run.run) {
  for (const proto::Node& node : plan.nodes()) {
    const auto make = KindOf(node).make_committer;
    if (auto committer = make != nullptr ? make(node, run) : nullptr) committers_[node.name()] = std::move(committer);
  }
}

std::set<std::string> SinkSet::Targets() const {
  std::set<std::string> targets;
  for (const auto& sink : committers_) targets.insert(sink.second->Target());
  return targets;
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
  const std::set<std::string> written_before = earlier.Targets();
  for (const auto& sink : committers_) {
    const std::string target = sink.second->Target();
    if (!written_before.contains(target) || sink.second->IsClaimed()) continue;
    Throw(Fault::kInvalid, "the job would resume, but what it wrote to {} is gone; add --fresh to start again", target);
  }
}

void SinkSet::CheckNothingAfter(const proto::Checkpoint& savepoint) const {
  for (const auto& [node, committer] : committers_) {
    const std::optional<proto::CheckpointName> last = committer->LastPublished();
    if ((last && Covers(savepoint, *last)) || !committer->HasOutput()) continue;
    Throw(Fault::kInvalid,
          "the sink {} holds output in {} that is later than the savepoint, or is another run's, so rows could be "
          "repeated; "
          "choose another path or add --allow-duplicates, or leave out --from-savepoint to resume the latest run",
          node, committer->Target());
  }
}

void SinkSet::CheckNotAheadOf(std::uint64_t latest) const {
  for (const auto& sink : committers_) {
    const std::optional<proto::CheckpointName> last = sink.second->LastPublished();
    if (!last || last->run() != run_ || last->id() <= latest) continue;
    Throw(Fault::kPermanent, "{} holds the output of {}, which is missing; {}", sink.second->Target(),
          CheckpointFileName(last->id()), kAfterALostCheckpoint);
  }
}

std::uint64_t SinkSet::LastEpoch() const {
  std::uint64_t epoch = 0;
  for (const auto& sink : committers_) {
    if (const auto last = sink.second->LastPublished()) epoch = std::max(epoch, EpochOf(last->id()));
  }
  return epoch;
}

void SinkSet::KeepThoseOf(const SinkSet& other) {
  std::erase_if(committers_,
                [kept = other.Targets()](const auto& sink) { return !kept.contains(sink.second->Target()); });
}

void SinkSet::Commit(const proto::Checkpoint& checkpoint, const std::string& shared_dir) const {
  for (const auto& [node, committer] : committers_) {
    CheckWritePermit();
    committer->Commit(StagedBy(node, checkpoint, shared_dir));
  }
}

void SinkSet::Recover(const proto::Checkpoint& checkpoint, const std::string& shared_dir) const {
  for (const auto& [node, committer] : committers_) {
    CheckWritePermit();
    committer->Recover(StagedBy(node, checkpoint, shared_dir));
  }
}

std::vector<proto::Rejections> SinkSet::RejectionsOf(const proto::Checkpoint& checkpoint,
                                                     const std::string& shared_dir) const {
  std::vector<proto::Rejections> all;
  for (const auto& [node, committer] : committers_) {
    proto::Rejections rejections = committer->RejectionsOf(StagedBy(node, checkpoint, shared_dir));
    rejections.set_node(node);
    if (!rejections.rows().empty()) all.push_back(std::move(rejections));
  }
  return all;
}

}  // namespace weir

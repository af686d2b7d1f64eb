#include "coordinator/source_set.h"

#include "coordinator/state_fit.h"
#include "operators/registry.h"
#include "runtime/base/hash.h"
#include "runtime/base/write_permit.h"

namespace weir {

std::vector<proto::Split> SplitsOf(const proto::Checkpoint& checkpoint, const std::string& source) {
  std::vector<proto::Split> splits;
  for (const proto::NodeState& state : checkpoint.nodes()) {
    if (state.node() == source) splits.insert(splits.end(), state.splits().begin(), state.splits().end());
  }
  return splits;
}

SourceSet::SourceSet(const proto::Plan& plan, const proto::Checkpoint* resumed) {
  std::string all;
  bool repeatable = true;
  for (const proto::Node& node : plan.nodes()) {
    if (KindOf(node).make_lister == nullptr) continue;
    std::shared_ptr<SplitLister> lister = listers_[node.name()] = KindOf(node).make_lister(node);
    repeatable = repeatable && lister->Repeatable();
    const bool resumes = resumed != nullptr && HasStateFor(*resumed, node);
    if (resumes) lister->Resume(SplitsOf(*resumed, node.name()));
    if (lister->FindsMore()) continue;
    if (resumes) {
      const proto::Node& old = *FindNode(resumed->plan(), node.name());
      if (old.state_signature() == node.state_signature()) continue;
      // It has stopped watching. A last look in the old way finds what is new, under the ids that the checkpoint has.
      lister = KindOf(old).make_lister(old);
    }
    for (const proto::Split& split : fixed_[node.name()] = lister->List()) all += split.SerializeAsString();
  }
  if (repeatable) fingerprint_ = Hash(all);
}

Listing SourceSet::ListWatched() const {
  Listing listing;
  for (const auto& [source, lister] : listers_) {
    if (lister->FindsMore()) listing[source] = lister->List();
  }
  return listing;
}

Listing SourceSet::ListAll() const {
  Listing listing = ListWatched();
  listing.insert(fixed_.begin(), fixed_.end());
  return listing;
}

void SourceSet::Completed(const proto::Checkpoint& checkpoint) const {
  for (const auto& [source, lister] : listers_) {
    CheckWritePermit();
    if (lister->FollowsCheckpoints()) lister->Completed(SplitsOf(checkpoint, source));
  }
}

}  // namespace weir

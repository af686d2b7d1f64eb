#include "coordinator/source_set.h"

#include "coordinator/state_fit.h"
#include "operators/registry.h"
#include "runtime/base/hash.h"

namespace weir {

SourceSet::SourceSet(const proto::Plan& plan, const proto::Checkpoint* resumed) {
  std::string all;
  bool repeatable = true;
  for (const proto::Node& node : plan.nodes()) {
    if (KindOf(node).make_lister == nullptr) continue;
    std::unique_ptr<SplitLister> lister = KindOf(node).make_lister(node);
    repeatable = repeatable && lister->Repeatable();
    if (lister->FindsMore()) {
      watchers_[node.name()] = std::move(lister);
      continue;
    }
    if (resumed != nullptr && HasStateFor(*resumed, node)) {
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
  for (const auto& [source, lister] : watchers_) listing[source] = lister->List();
  return listing;
}

Listing SourceSet::ListAll() const {
  Listing listing = ListWatched();
  listing.insert(fixed_.begin(), fixed_.end());
  return listing;
}

}  // namespace weir

#include "coordinator/code_folder.h"

#include <algorithm>
#include <set>

namespace weir {

void CodeFolder::Open(const CodeSet& added) {
  held_.insert(held_.end(), added.begin(), added.end());
  for (const auto& code : added) storage_->WriteAtomically(path_ + "/" + code->hash(), code->Bytes());
  for (const std::string& hash : storage_->List(path_)) {
    // One that is damaged has another hash, and so is missing when it is needed.
    if (std::ranges::none_of(held_, [&](const auto& code) { return code->hash() == hash; }))
      held_.push_back(Code::Register(storage_->Read(path_ + "/" + hash)));
  }
}

// The last checkpoint's plan may still have to commit, and an upgrade may be undone.
void CodeFolder::Sweep(const StoredJob& job) {
  if (held_.empty()) return;
  std::set<std::string> needed;
  for (const proto::Plan* plan : {&job.record.plan(), &job.record.before_upgrade().plan(),
                                  job.checkpoint ? &job.checkpoint->plan() : &job.record.plan()})
    needed.insert(plan->code().begin(), plan->code().end());
  for (const std::string& hash : storage_->List(path_)) {
    if (!needed.contains(hash)) storage_->Remove(path_ + "/" + hash);
  }
  std::erase_if(held_, [&](const auto& code) { return !needed.contains(code->hash()); });
}

}  // namespace weir

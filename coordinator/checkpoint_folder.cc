#include "coordinator/checkpoint_folder.h"

#include <set>

#include "runtime/base/error.h"
#include "runtime/storage/sealed_file.h"

namespace weir {
namespace {

constexpr std::string_view kPrefix = "checkpoint-";

}  // namespace

std::string CheckpointFileName(std::uint64_t checkpoint) {
  return fmt::format("{}{:010}-{:010}", kPrefix, EpochOf(checkpoint), checkpoint & UINT32_MAX);
}

std::shared_ptr<const proto::Checkpoint> CheckpointFolder::Latest() const {
  const std::vector<std::string> paths = Checkpoints();
  if (paths.empty()) return nullptr;
  // A write that failed halfway may have left a name that is visible but not yet durable.
  storage_->SyncFolder(path_);
  auto latest = std::make_shared<proto::Checkpoint>();
  try {
    ReadSealed(*storage_, paths.back(), *latest);
  } catch (const Error& error) {
    if (MayPass(error.fault())) throw;
    Throw(error.fault(), "{}; {}", error.what(), kAfterALostCheckpoint);
  }
  return latest;
}

void CheckpointFolder::Write(const proto::Checkpoint& checkpoint) const {
  WriteSealed(*storage_, path_ + "/" + CheckpointFileName(checkpoint.id()), checkpoint);
}

void CheckpointFolder::Sweep(std::size_t keep, bool running) const {
  const std::vector<std::string> paths = Checkpoints();
  std::set<std::string> needed;
  std::set<std::string> prefixes;
  for (std::size_t i = 0; i < paths.size(); ++i) {
    if (i + keep < paths.size()) {
      storage_->Remove(paths[i]);
      continue;
    }
    proto::Checkpoint kept;
    ReadSealed(*storage_, paths[i], kept);
    prefixes.insert(RowsPrefixOf(kept.id()));
    if (running) prefixes.insert(RowsPrefixOf(kept.id() + 1));
    for (const proto::StoreSnapshot& store : kept.stores()) {
      for (const proto::StoredFile& file : store.files()) needed.insert(file.stored_name());
    }
  }
  for (const std::string& name : storage_->List(shared_dir())) {
    if (!needed.contains(name) && !prefixes.contains(name.substr(0, RowsPrefixOf(0).size())))
      storage_->Remove(shared_dir() + "/" + name);
  }
  for (const std::string& name : storage_->List(path_)) {
    if (name.ends_with(".tmp") || IsVoid(name)) storage_->Remove(path_ + "/" + name);
  }
}

bool CheckpointFolder::IsVoid(const std::string& name) const {
  return name > CheckpointFileName(gap_.after) && name < CheckpointFileName(gap_.before);
}

std::vector<std::string> CheckpointFolder::Checkpoints() const {
  std::vector<std::string> paths;
  for (const std::string& name : storage_->List(path_)) {
    if (name.starts_with(kPrefix) && !IsVoid(name)) paths.push_back(path_ + "/" + name);
  }
  return paths;
}

}  // namespace weir

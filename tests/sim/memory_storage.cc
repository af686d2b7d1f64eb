#include "tests/sim/memory_storage.h"

#include <algorithm>

#include "runtime/base/error.h"
#include "runtime/base/hash.h"

namespace weir {

class MemoryStorage::File final : public WritableFile {
 public:
  explicit File(std::shared_ptr<Contents> contents) : contents_(std::move(contents)) {}

  void Append(std::string_view bytes) override { contents_->bytes += bytes; }
  void Sync() override { contents_->synced = contents_->bytes.size(); }

 private:
  std::shared_ptr<Contents> contents_;
};

void MemoryStorage::Change::ApplyTo(Names& names) const {
  names.erase(from);
  if (!to.empty()) names[to] = contents;
}

void MemoryStorage::CutPower(const Dice& dice) {
  const std::uint64_t quarters_kept = dice(4);
  MakeDurable([&](const Change&) { return dice(4) < quarters_kept; });
  unsynced_.clear();
  visible_ = durable_;
  for (const auto& file : visible_) file.second->LoseUnsynced(dice);
}

void MemoryStorage::LoseUnsynced(const std::set<std::string>& paths, const Dice& dice) {
  for (const std::string& path : paths) {
    if (visible_.contains(path)) At(path)->LoseUnsynced(dice);
  }
}

std::unique_ptr<WritableFile> MemoryStorage::Create(const std::string& path) {
  Record({"", path, std::make_shared<Contents>(), FolderOf(path)});
  return std::make_unique<File>(At(path));
}

bool MemoryStorage::Exists(const std::string& path) {
  const auto inside = visible_.lower_bound(path + "/");
  return visible_.contains(path) || (inside != visible_.end() && inside->first.starts_with(path + "/"));
}

FileDigest MemoryStorage::DigestOf(const std::string& path) { return {At(path)->bytes.size(), Hash(At(path)->bytes)}; }

std::vector<std::string> MemoryStorage::List(const std::string& folder) {
  const std::string prefix = folder + "/";
  std::set<std::string> names;
  for (auto file = visible_.lower_bound(prefix); file != visible_.end() && file->first.starts_with(prefix); ++file)
    names.insert(file->first.substr(prefix.size(), file->first.find('/', prefix.size()) - prefix.size()));
  return {names.begin(), names.end()};
}

void MemoryStorage::Rename(const std::string& from, const std::string& to) {
  Record({from, to, At(from), FolderOf(to)});
  if (watcher_) watcher_(to, At(to)->bytes);
}

void MemoryStorage::SyncFolder(const std::string& folder) {
  MakeDurable([&](const Change& change) { return change.folder == folder; });
}

void MemoryStorage::Remove(const std::string& path) {
  std::vector<std::string> doomed;
  for (auto file = visible_.lower_bound(path); file != visible_.end() && file->first.starts_with(path); ++file) {
    if (file->first.size() == path.size() || file->first[path.size()] == '/') doomed.push_back(file->first);
  }
  for (std::string& file : doomed) Record({std::move(file), "", nullptr, FolderOf(path)});
}

void MemoryStorage::CopyStart(const std::string& from, const std::string& to, std::uint64_t size) {
  const std::string start = At(from)->bytes.substr(0, size);
  if (start.size() < size)
    Throw(Fault::kPermanent, "{} is shorter than the {} bytes that were written to it", from, size);
  const std::unique_ptr<WritableFile> copy = Create(to);
  copy->Append(start);
  copy->Sync();
}

const std::shared_ptr<MemoryStorage::Contents>& MemoryStorage::At(const std::string& path) const {
  const auto found = visible_.find(path);
  if (found == visible_.end()) Throw(Fault::kTransient, "cannot open {}: No such file or directory", path);
  return found->second;
}

void MemoryStorage::Record(Change change) {
  change.ApplyTo(visible_);
  unsynced_.push_back(std::move(change));
}

// A change takes with it the earlier ones to the same names.
void MemoryStorage::MakeDurable(const std::function<bool(const Change&)>& chosen) {
  std::set<std::string_view> needed;
  std::vector<bool> taken(unsynced_.size());
  for (std::size_t i = unsynced_.size(); i-- > 0;) {
    const Change& change = unsynced_[i];
    taken[i] = chosen(change) || needed.contains(change.from) || needed.contains(change.to);
    if (taken[i] && !change.from.empty()) needed.insert(change.from);
    if (taken[i] && !change.to.empty()) needed.insert(change.to);
  }
  std::vector<Change> left;
  for (std::size_t i = 0; i < unsynced_.size(); ++i)
    taken[i] ? unsynced_[i].ApplyTo(durable_) : left.push_back(std::move(unsynced_[i]));
  unsynced_ = std::move(left);
}

}  // namespace weir

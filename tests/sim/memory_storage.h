#pragma once

#include <functional>
#include <map>
#include <set>

#include "runtime/storage/storage.h"

namespace weir {

/// A disk in memory that keeps only its promises: what was not synced can be lost. A folder is there while it has
/// files. Not thread-safe.
class MemoryStorage final : public Storage {
 public:
  /// Gives a number below its argument.
  using Dice = std::function<std::uint64_t(std::uint64_t)>;

  /// Any of the names that were made, moved or removed since their folder was synced are as before, and every file
  /// loses some of what it was given since it was synced.
  void CutPower(const Dice& dice);

  /// Only these files lose their unsynced bytes, as when a machine dies that wrote them to a shared disk.
  void LoseUnsynced(const std::set<std::string>& paths, const Dice& dice);

  /// Is told of each file that has been given a new name.
  void OnRename(std::function<void(const std::string& path, const std::string& bytes)> watcher) {
    watcher_ = std::move(watcher);
  }

  std::unique_ptr<WritableFile> Create(const std::string& path) override;
  std::string Read(const std::string& path) override { return At(path)->bytes; }
  bool Exists(const std::string& path) override;
  FileDigest DigestOf(const std::string& path) override;
  std::vector<std::string> List(const std::string& folder) override;
  void Rename(const std::string& from, const std::string& to) override;
  void SyncFolder(const std::string& folder) override;
  void Remove(const std::string& path) override;
  void CopyStart(const std::string& from, const std::string& to, std::uint64_t size) override;
  void Upload(const std::string& local_path, const std::string& path) override {
    CopyStart(local_path, path, At(local_path)->bytes.size());
  }
  void Download(const std::string& path, const std::string& local_path) override { Upload(path, local_path); }
  std::shared_ptr<void> TryLock(const std::string& /*path*/) override { return std::make_shared<int>(); }

 private:
  class File;

  struct Contents {
    std::string bytes;
    std::size_t synced = 0;

    void LoseUnsynced(const Dice& dice) { bytes.resize(synced + dice(bytes.size() - synced + 1)); }
  };
  using Names = std::map<std::string, std::shared_ptr<Contents>>;

  /// A change of names, which is atomic. Either path may be empty.
  struct Change {
    std::string from;
    std::string to;
    std::shared_ptr<Contents> contents;
    /// The folder whose sync makes it durable.
    std::string folder;

    void ApplyTo(Names& names) const;
  };

  const std::shared_ptr<Contents>& At(const std::string& path) const;
  void Record(Change change);
  void MakeDurable(const std::function<bool(const Change&)>& chosen);

  Names visible_;
  Names durable_;
  std::vector<Change> unsynced_;
  std::function<void(const std::string&, const std::string&)> watcher_;
};

}  // namespace weir

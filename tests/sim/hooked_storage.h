#pragma once

#include <functional>

#include "runtime/storage/storage.h"

namespace weir {

/// A disk, with a hook before each step that changes it. The hook may throw, or return false to skip the step.
class HookedStorage final : public Storage {
 public:
  using Hook = std::function<bool(std::string_view step, const std::string& path)>;

  HookedStorage(std::shared_ptr<Storage> disk, Hook hook) : disk_(std::move(disk)), hook_(std::move(hook)) {}

  std::unique_ptr<WritableFile> Create(const std::string& path) override {
    hook_("create", path);
    return std::make_unique<File>(disk_->Create(path), path, hook_);
  }
  void Rename(const std::string& from, const std::string& to) override {
    if (hook_("rename", to)) disk_->Rename(from, to);
  }
  void SyncFolder(const std::string& folder) override {
    if (hook_("sync folder", folder)) disk_->SyncFolder(folder);
  }
  void Remove(const std::string& path) override {
    if (hook_("remove", path)) disk_->Remove(path);
  }
  void CopyStart(const std::string& from, const std::string& to, std::uint64_t size) override {
    if (hook_("copy", to)) disk_->CopyStart(from, to, size);
  }
  void Upload(const std::string& local_path, const std::string& path) override {
    if (hook_("upload", path)) disk_->Upload(local_path, path);
  }

  void Download(const std::string& path, const std::string& local_path) override { disk_->Download(path, local_path); }
  std::string Read(const std::string& path) override { return disk_->Read(path); }
  bool Exists(const std::string& path) override { return disk_->Exists(path); }
  FileDigest DigestOf(const std::string& path) override { return disk_->DigestOf(path); }
  std::vector<std::string> List(const std::string& folder) override { return disk_->List(folder); }

  // A killed process's locks would last as long as the events that it leaves behind.
  std::shared_ptr<void> TryLock(const std::string& path) override {
    return disk_->TryLock(path) ? std::make_shared<int>() : nullptr;
  }

 private:
  class File final : public WritableFile {
   public:
    File(std::unique_ptr<WritableFile> file, std::string path, Hook hook)
        : file_(std::move(file)), path_(std::move(path)), hook_(std::move(hook)) {}

    // In two halves, so that a failure can tear it.
    void Append(std::string_view bytes) override {
      file_->Append(bytes.substr(0, bytes.size() / 2));
      if (hook_("append", path_)) file_->Append(bytes.substr(bytes.size() / 2));
    }
    void Sync() override {
      if (hook_("sync", path_)) file_->Sync();
    }

   private:
    std::unique_ptr<WritableFile> file_;
    std::string path_;
    Hook hook_;
  };

  std::shared_ptr<Storage> disk_;
  Hook hook_;
};

}  // namespace weir

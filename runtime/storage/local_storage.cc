#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "runtime/base/descriptor.h"
#include "runtime/base/error.h"
#include "runtime/base/hash.h"
#include "runtime/base/write_permit.h"
#include "runtime/storage/storage.h"

namespace weir {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kCopyBytes = 256 << 10;
constexpr std::size_t kWriteBackBytes = 2 << 20;

class LocalFile final : public WritableFile {
 public:
  explicit LocalFile(Descriptor file) : file_(std::move(file)) {}
  void Append(std::string_view bytes) override {
    CheckWritePermit();
    file_.Write(bytes);
    unstarted_ += bytes.size();
    if (unstarted_ < kWriteBackBytes) return;
    // The disk starts now, so that Sync has little to wait for. Sync also reports any failure.
    sync_file_range(file_.get(), 0, 0, SYNC_FILE_RANGE_WRITE);
    unstarted_ = 0;
  }
  void Sync() override { file_.Sync(); }

 private:
  Descriptor file_;
  std::size_t unstarted_ = 0;
};

void Check(const std::error_code& error, std::string_view action, const std::string& path) {
  if (error && error != std::errc::no_such_file_or_directory && error != std::errc::not_a_directory)
    Throw(Fault::kTransient, "cannot {} {}: {}", action, path, error.message());
}

class Local final : public Storage {
 public:
  std::unique_ptr<WritableFile> Create(const std::string& path) override {
    MakeFolder(FolderOf(path));
    CheckWritePermit();
    return std::make_unique<LocalFile>(Descriptor::Open(path, O_WRONLY | O_CREAT | O_TRUNC));
  }

  std::string Read(const std::string& path) override {
    std::string bytes;
    ReadPieces(path, [&](std::string_view piece) { bytes += piece; });
    return bytes;
  }

  void ReadPieces(const std::string& path, const std::function<void(std::string_view)>& take) override {
    const Descriptor file = Descriptor::Open(path, O_RDONLY);
    std::string piece(kCopyBytes / 8, '\0');
    while (const std::size_t count = file.Read(piece.data(), piece.size())) take({piece.data(), count});
  }

  bool Exists(const std::string& path) override {
    if (access(path.c_str(), F_OK) == 0) return true;
    if (errno != ENOENT && errno != ENOTDIR) ThrowErrno("look for", path);
    return false;
  }

  FileDigest DigestOf(const std::string& path) override {
    const Descriptor file = Descriptor::Open(path, O_RDONLY);
    std::string piece(kCopyBytes / 4, '\0');
    FileDigest digest;
    digest.checksum = HashPieces([&] {
      const std::size_t count = file.Read(piece.data(), piece.size());
      digest.size += count;
      return std::string_view(piece.data(), count);
    });
    return digest;
  }

  std::vector<std::string> List(const std::string& folder) override {
    std::vector<std::string> names;
    std::error_code error;
    for (fs::directory_iterator entry(folder, error); !error && entry != fs::directory_iterator();
         entry.increment(error)) {
      names.push_back(entry->path().filename());
    }
    Check(error, "list", folder);
    std::ranges::sort(names);
    return names;
  }

  void Rename(const std::string& from, const std::string& to) override {
    MakeFolder(FolderOf(to));
    CheckWritePermit();
    if (rename(from.c_str(), to.c_str()) != 0) ThrowErrno("move", from + " to " + to);
  }

  void SyncFolder(const std::string& folder) override { Descriptor::Open(folder, O_RDONLY | O_DIRECTORY).Sync(); }

  // One by one, so that a leader which is deposed meanwhile removes nothing that its successor has added.
  void Remove(const std::string& path) override {
    std::error_code error;
    if (fs::is_directory(fs::symlink_status(path, error))) {
      for (const std::string& name : List(path)) Remove(fs::path(path) / name);
    }
    CheckWritePermit();
    fs::remove(path, error);
    // A worker that has not yet heard of a restart may add a file meanwhile. The next sweep takes it.
    if (error != std::errc::directory_not_empty) Check(error, "remove", path);
  }

  void CopyStart(const std::string& from, const std::string& to, std::uint64_t size) override {
    const Descriptor source = Descriptor::Open(from, O_RDONLY);
    const std::unique_ptr<WritableFile> target = Create(to);
    std::string piece(kCopyBytes, '\0');
    for (std::uint64_t left = size; left > 0;) {
      const std::size_t count = source.Read(piece.data(), std::min<std::uint64_t>(left, piece.size()));
      if (count == 0) Throw(Fault::kPermanent, "{} is shorter than the {} bytes that were written to it", from, size);
      target->Append({piece.data(), count});
      left -= count;
    }
    target->Sync();
  }

  void Upload(const std::string& local_path, const std::string& path) override {
    Download(local_path, path);
    Descriptor::Open(path, O_RDONLY).Sync();
  }

  void Download(const std::string& path, const std::string& local_path) override {
    MakeFolder(FolderOf(local_path));
    if (link(path.c_str(), local_path.c_str()) == 0) return;
    // Copying a file onto an earlier link to it would empty both.
    if (std::error_code missing; std::filesystem::equivalent(path, local_path, missing)) return;
    struct stat status{};
    if (stat(path.c_str(), &status) != 0) ThrowErrno("read", path);
    CopyStart(path, local_path, status.st_size);
  }

  std::shared_ptr<void> TryLock(const std::string& path) override {
    MakeFolder(FolderOf(path));
    auto file = std::make_shared<Descriptor>(Descriptor::Open(path, O_RDWR | O_CREAT));
    return file->TryLock() ? file : nullptr;
  }

 private:
  // A new folder is itself a name that a power cut can lose.
  void MakeFolder(const std::string& folder) {
    if (Exists(folder)) return;
    MakeFolder(FolderOf(folder));
    if (mkdir(folder.c_str(), 0777) != 0 && errno != EEXIST) ThrowErrno("create the folder", folder);
    SyncFolder(FolderOf(folder));
  }
};

}  // namespace

std::shared_ptr<Storage> LocalStorage() { return std::make_shared<Local>(); }

}  // namespace weir

#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace weir {

namespace proto {
class Aws;
}

class WritableFile {
 public:
  virtual ~WritableFile() = default;
  virtual void Append(std::string_view bytes) = 0;
  /// Makes the contents durable. The name is durable after Storage::SyncFolder. On S3 nothing can be added after it.
  virtual void Sync() = 0;
};

struct FileDigest {
  std::uint64_t size = 0;
  /// The Hash of its bytes.
  std::uint64_t checksum = 0;
};

/// Where checkpoints, job records and sinks' files live. Every call blocks, is thread-safe, makes the folders that it
/// needs, and on failure throws a transient error that names the file.
class Storage {
 public:
  virtual ~Storage() = default;

  /// Replaces any file of that name.
  virtual std::unique_ptr<WritableFile> Create(const std::string& path) = 0;
  virtual std::string Read(const std::string& path) = 0;
  virtual void ReadPieces(const std::string& path, const std::function<void(std::string_view)>& take) {
    take(Read(path));
  }
  virtual bool Exists(const std::string& path) = 0;
  virtual FileDigest DigestOf(const std::string& path) = 0;

  /// The names in a folder, sorted. None if it is not there.
  virtual std::vector<std::string> List(const std::string& folder) = 0;

  /// Replaces `to` atomically. On S3 a crash can leave both.
  virtual void Rename(const std::string& from, const std::string& to) = 0;
  virtual void SyncFolder(const std::string& folder) = 0;

  /// Removes a file, or a folder with all in it. One that is not there is no error.
  virtual void Remove(const std::string& path) = 0;

  /// Writes the first `size` bytes of `from` to `to`, and syncs them. On S3 they must be all.
  virtual void CopyStart(const std::string& from, const std::string& to, std::uint64_t size) = 0;

  /// These move a file that never changes between this machine's disk and the storage. Upload syncs it.
  virtual void Upload(const std::string& local_path, const std::string& path) = 0;
  virtual void Download(const std::string& path, const std::string& local_path) = 0;

  /// Keeps other processes from the same lock while the result lives. Null if one of them holds it.
  virtual std::shared_ptr<void> TryLock(const std::string& path) = 0;

  /// After a crash the file is as it was, or whole and durable.
  virtual void WriteAtomically(const std::string& path, std::string_view bytes);
};

/// The file system. Paths are used as given.
std::shared_ptr<Storage> LocalStorage();

/// For `s3://bucket/key`. Its locks hold nobody off. It also throws outage errors and, if it is refused, permanent
/// ones.
std::shared_ptr<Storage> S3Storage(const proto::Aws& settings);

/// Either, by the path. S3 is as the environment has it.
std::shared_ptr<Storage> AnyStorage();

inline bool IsS3Path(std::string_view path) { return path.starts_with("s3://"); }

/// A URL as a path of S3Storage. Throws an invalid-input error if it is none.
std::string CheckedS3Path(const std::string& url);

/// Copies a whole file, and syncs it.
void CopyBetween(Storage& source, const std::string& from, Storage& target, const std::string& to);

/// All before the last slash.
std::string FolderOf(const std::string& path);
/// All after it.
std::string NameOf(const std::string& path);

}  // namespace weir

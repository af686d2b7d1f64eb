#pragma once

#include "coordinator/checkpoint_folder.h"
#include "runtime/config/setting.h"

namespace weir {

/// A checkpoint that a user has named by a path. A savepoint proper is a folder of checkpoints that holds just one,
/// with files of its own. Calls block.
class Savepoint {
 public:
  /// `path` is a checkpoint's own file, or a folder that stands for its latest: a savepoint, a job's checkpoints, or
  /// a job's folder. Throws an invalid-input error if it is none of them.
  Savepoint(std::shared_ptr<Storage> storage, const std::string& path);

  /// Throws an invalid-input error unless a savepoint may be written to `path`.
  static void CheckRoomAt(Storage& storage, const std::string& path);

  const proto::Checkpoint& checkpoint() const { return checkpoint_; }
  const std::string& file() const { return file_; }
  std::string shared_dir() const { return FolderOf(file_) + "/shared"; }

  /// Reads all its files, and throws a permanent error that names those that are damaged or missing.
  void Verify() const;

  /// Checks its files, and copies them to a folder that is empty or not there. Its own file goes last, so a folder that
  /// has that is whole.
  void CopyTo(const std::string& folder) const;

 private:
  std::shared_ptr<Storage> storage_;
  std::string file_;
  proto::Checkpoint checkpoint_;
};

}  // namespace weir

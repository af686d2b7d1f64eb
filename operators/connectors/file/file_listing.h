#pragma once

#include <optional>
#include <string>
#include <vector>

#include "runtime/aws/aws.pb.h"

namespace weir {

struct FileFacts {
  std::string path;
  /// The same for as long as the file exists, under any name, and not reused as an inode's number is.
  std::string identity;
  std::int64_t size = 0;
  std::int64_t modified_nanos = 0;
  /// Only on S3.
  std::string etag;

  /// Nothing unless it is a regular file.
  static std::optional<FileFacts> Of(const std::string& path);
  static FileFacts OfOpen(int fd, const std::string& path);
};

/// The most files that one source reads.
constexpr std::size_t kMaxFiles = 100'000;

/// The files at `path`, by name: one file, all under a folder, or all that a glob matches. `**` stands for any
/// folders. Folders and globs leave out names that start with `.` or `_`. Where `path` starts with `literal_folder`,
/// that part is no glob.
std::vector<FileFacts> ListFiles(const std::string& path, const std::string& literal_folder);

/// The same on S3.
std::vector<FileFacts> ListS3Files(const std::string& path, const proto::Aws& aws);

inline bool IsHiddenName(const std::string& name) { return name.starts_with('.') || name.starts_with('_'); }

}  // namespace weir

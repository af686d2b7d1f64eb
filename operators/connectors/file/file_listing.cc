#include "operators/connectors/file/file_listing.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <span>

#include "runtime/base/confinement.h"
#include "runtime/base/error.h"
#include "runtime/base/hash.h"
#include "runtime/base/text.h"
#include "runtime/storage/storage.h"

namespace weir {
namespace {

namespace fs = std::filesystem;

// For file systems that keep no time of birth. A handle holds the inode's generation.
std::string HandleOf(int fd, const char* path, int flags) {
  alignas(file_handle) std::array<char, sizeof(file_handle) + MAX_HANDLE_SZ> bytes{};
  auto* handle = reinterpret_cast<file_handle*>(bytes.data());
  handle->handle_bytes = MAX_HANDLE_SZ;
  int mount = 0;
  if (name_to_handle_at(fd, path, handle, &mount, flags | AT_SYMLINK_FOLLOW) != 0) return "";
  return ToHex({bytes.data() + sizeof(file_handle), handle->handle_bytes});
}

std::optional<FileFacts> Examine(int fd, const char* path, int flags, const std::string& name) {
  struct statx status{};
  if (statx(fd, path, flags, STATX_BASIC_STATS | STATX_BTIME, &status) != 0) {
    if (errno != ENOENT && errno != ENOTDIR && errno != ELOOP) ThrowErrno("read", name);
    return std::nullopt;
  }
  if (!S_ISREG(status.stx_mode)) return std::nullopt;
  const std::string birth = (status.stx_mask & STATX_BTIME) != 0
                                ? fmt::format("{}.{}", status.stx_btime.tv_sec, status.stx_btime.tv_nsec)
                                : HandleOf(fd, path, flags);
  return FileFacts{name, fmt::format("{}@{}", status.stx_ino, birth), static_cast<std::int64_t>(status.stx_size),
                   status.stx_mtime.tv_sec * 1'000'000'000 + status.stx_mtime.tv_nsec};
}

class Walk {
 public:
  void Match(const fs::path& at, std::span<const std::string> parts) {
    if (parts.empty()) return AddAll(at);
    const std::string& part = parts[0];
    std::error_code ignored;
    if (part.find_first_of("*?[") == std::string::npos || fs::exists(at / part, ignored))
      return Match(at / part, parts.subspan(1));
    if (part == "**") Match(at, parts.subspan(1));
    for (const std::string& name : NamesIn(at)) {
      if (IsHiddenName(name) && name[0] != part[0]) continue;
      if (part == "**" && !fs::is_symlink(at / name, ignored)) Match(at / name, parts);
      if (part != "**" && fnmatch(part.c_str(), name.c_str(), 0) == 0) Match(at / name, parts.subspan(1));
    }
  }

  std::vector<FileFacts> Sorted() {
    std::ranges::sort(files_, {}, &FileFacts::path);
    files_.erase(std::ranges::unique(files_, {}, &FileFacts::path).begin(), files_.end());
    return std::move(files_);
  }

 private:
  static std::vector<std::string> NamesIn(const fs::path& folder) {
    std::error_code ignored;
    return fs::is_directory(folder, ignored) ? LocalStorage()->List(folder) : std::vector<std::string>();
  }

  // Links to folders are not followed, as they can form a loop.
  void AddAll(const std::string& path, bool follows_link = true) {
    if (std::optional<FileFacts> file = FileFacts::Of(path)) {
      CheckPathIsAllowed(path);
      if (files_.size() == kMaxFiles)
        Throw(Fault::kInvalid, "{}: a source reads at most {} files", path, WithCommas(kMaxFiles));
      return files_.push_back(std::move(*file));
    }
    if (std::error_code ignored; !follows_link && fs::is_symlink(path, ignored)) return;
    const std::string folder = path.ends_with('/') ? path : path + "/";
    for (const std::string& name : NamesIn(path)) {
      if (!IsHiddenName(name)) AddAll(folder + name, false);
    }
  }

  std::vector<FileFacts> files_;
};

}  // namespace

std::optional<FileFacts> FileFacts::Of(const std::string& path) { return Examine(AT_FDCWD, path.c_str(), 0, path); }

FileFacts FileFacts::OfOpen(int fd, const std::string& path) {
  std::optional<FileFacts> facts = Examine(fd, "", AT_EMPTY_PATH, path);
  if (!facts) Throw(Fault::kPermanent, "{} is not a regular file", path);
  return std::move(*facts);
}

std::vector<FileFacts> ListFiles(const std::string& path, const std::string& literal_folder) {
  const std::string root = path.starts_with(literal_folder + "/") ? literal_folder : "";
  std::vector<std::string> parts;
  for (const fs::path& part : fs::path(path.substr(root.size() + 1))) parts.push_back(part);
  Walk walk;
  walk.Match(root + "/", parts);
  return walk.Sorted();
}

}  // namespace weir

#include "runtime/storage/storage.h"

namespace weir {

void Storage::WriteAtomically(const std::string& path, std::string_view bytes) {
  const std::string temporary = FolderOf(path) + "/." + NameOf(path) + ".tmp";
  const std::unique_ptr<WritableFile> file = Create(temporary);
  file->Append(bytes);
  file->Sync();
  Rename(temporary, path);
  SyncFolder(FolderOf(path));
}

std::string FolderOf(const std::string& path) {
  const std::size_t slash = path.rfind('/');
  return slash == std::string::npos ? "." : slash == 0 ? "/" : path.substr(0, slash);
}

std::string NameOf(const std::string& path) { return path.substr(path.rfind('/') + 1); }

}  // namespace weir

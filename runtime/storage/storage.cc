#include "runtime/storage/storage.h"

#include <algorithm>

#include "runtime/base/error.h"
#include "runtime/base/path_text.h"
#include "runtime/base/text.h"

namespace weir {

void Storage::WriteAtomically(const std::string& path, std::string_view bytes) {
  const std::string temporary = FolderOf(path) + "/." + NameOf(path) + ".tmp";
  const std::unique_ptr<WritableFile> file = Create(temporary);
  file->Append(bytes);
  file->Sync();
  Rename(temporary, path);
  SyncFolder(FolderOf(path));
}

std::string CheckedS3Path(const std::string& url) {
  const std::size_t scheme_end = url.find("://");
  if (url.substr(0, scheme_end) != "s3" && url.substr(0, scheme_end) != "s3a")
    Throw(Fault::kInvalid, "{} is neither a local path nor s3://bucket/key", Quote(url));
  const std::string rest = WithoutLastSlashes(url.substr(scheme_end + 3));
  const std::string bucket = rest.substr(0, rest.find('/'));
  const auto is_plain = [](char c) { return IsLetter(c) || IsDigit(c) || c == '-' || c == '.' || c == '_'; };
  if (bucket.empty() || !std::ranges::all_of(bucket, is_plain) || !IsUtf8(rest))
    Throw(Fault::kInvalid, "{} names no bucket; write s3://bucket/key", Quote(url));
  return "s3://" + rest;
}

void CopyBetween(Storage& source, const std::string& from, Storage& target, const std::string& to) {
  const std::unique_ptr<WritableFile> file = target.Create(to);
  source.ReadPieces(from, [&](std::string_view piece) { file->Append(piece); });
  file->Sync();
}

std::string FolderOf(const std::string& path) {
  const std::size_t slash = path.rfind('/');
  return slash == std::string::npos ? "." : slash == 0 ? "/" : path.substr(0, slash);
}

std::string NameOf(const std::string& path) { return path.substr(path.rfind('/') + 1); }

}  // namespace weir

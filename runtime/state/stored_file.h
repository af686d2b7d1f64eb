#pragma once

#include "runtime/base/error.h"
#include "runtime/proto/checkpoint.pb.h"
#include "runtime/storage/storage.h"

namespace weir {

/// The path of a checkpoint's file in its folder of shared files. Throws a permanent error if it is not there.
inline std::string FindStoredFile(Storage& storage, const std::string& shared_dir, const proto::StoredFile& file) {
  // A savepoint may come from anywhere, and its names become paths.
  if ((file.stored_name() + file.local_name()).find('/') != std::string::npos)
    Throw(Fault::kPermanent, "the checkpoint beside {} names a file outside that folder", shared_dir);
  std::string path = shared_dir + "/" + file.stored_name();
  if (!storage.Exists(path)) Throw(Fault::kPermanent, "the checkpoint's file {} is missing", path);
  return path;
}

/// Throws a permanent error that names `path`, unless `found` is what the checkpoint holds.
inline void CheckStoredFile(const std::string& path, const proto::StoredFile& file, FileDigest found) {
  if (found.size != file.size() || found.checksum != file.checksum())
    Throw(Fault::kPermanent, "the checkpoint's file {} is damaged: its checksum does not match", path);
}

}  // namespace weir

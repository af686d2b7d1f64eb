#pragma once

#include <memory>

#include "operators/connectors/file/file.pb.h"
#include "operators/formats/byte_stream.h"

namespace weir {

/// One file of a source, held open. A watched file may grow, be emptied, be renamed and be removed meanwhile. An object
/// on S3 may not.
class SourceFile {
 public:
  /// Null if a watched file is no longer in its folder, under any name.
  static std::unique_ptr<SourceFile> Open(const proto::FileSplit& split, const proto::FileSource& source);

  virtual ~SourceFile() = default;

  /// Its bytes from the start. The stream may outlive this.
  virtual std::unique_ptr<ByteStream> Bytes() = 0;

  virtual std::uint64_t Size() const = 0;
  /// Fewer at its end.
  virtual std::string BytesAt(std::uint64_t offset, std::size_t size) const = 0;

  /// Whether more may yet be written. Ask before reading: if not, a read that finds nothing has found the end.
  virtual bool MayGrow() { return false; }

  /// Records the file's first bytes.
  virtual void Fingerprint(proto::FilePosition& /*position*/) const {}

  /// Whether the file no longer starts with those bytes, or is shorter than what was read of it.
  virtual bool WasOverwritten(const proto::FilePosition& /*position*/) const { return false; }
};

std::unique_ptr<SourceFile> OpenS3Object(const proto::FileSplit& split, const proto::FileSource& source);

}  // namespace weir

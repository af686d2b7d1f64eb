#pragma once

#include <memory>
#include <optional>

#include "operators/connectors/file/file.pb.h"
#include "operators/formats/byte_stream.h"
#include "runtime/base/descriptor.h"

namespace weir {

/// One file of a source, held open. A watched file may grow, be emptied, be renamed and be removed meanwhile.
class SourceFile {
 public:
  /// Nothing if a watched file is no longer in its folder, under any name.
  static std::optional<SourceFile> Open(const proto::FileSplit& split, proto::FileSource::Watch watch);

  /// Its bytes from the start. The stream may outlive this.
  std::unique_ptr<ByteStream> Bytes();

  /// Whether more may yet be written. Ask before reading: if not, a read that finds nothing has found the end.
  bool MayGrow();

  /// Records the file's first bytes.
  void Fingerprint(proto::FilePosition& position) const;

  /// Whether the file no longer starts with those bytes, or is shorter than what was read of it.
  bool WasOverwritten(const proto::FilePosition& position) const;

 private:
  struct Shared {
    Descriptor file;
    std::uint64_t offset = 0;
  };

  SourceFile(Descriptor file, proto::FileSplit split, proto::FileSource::Watch watch)
      : shared_(std::make_shared<Shared>(Shared{std::move(file)})), split_(std::move(split)), watch_(watch) {}

  std::string Head(std::size_t size) const;

  std::shared_ptr<Shared> shared_;
  proto::FileSplit split_;
  proto::FileSource::Watch watch_;
};

}  // namespace weir

#include "operators/connectors/file/source_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <chrono>

#include "operators/connectors/file/file_listing.h"
#include "operators/connectors/file/file_reader.h"
#include "operators/formats/compression.h"
#include "runtime/base/descriptor.h"
#include "runtime/base/hash.h"
#include "runtime/storage/storage.h"

namespace weir {
namespace {

using proto::FileSource;

constexpr std::size_t kHeadBytes = 1024;

// A writer may go on for a moment with a file that was rotated away, and an archive takes a while to write.
constexpr std::chrono::seconds kQuietBeforeEnd(3);

std::size_t ReadAt(const Descriptor& file, char* into, std::size_t size, std::uint64_t offset) {
  while (true) {
    const ssize_t count = pread(file.get(), into, size, static_cast<off_t>(offset));
    if (count >= 0) return count;
    if (errno != EINTR) ThrowErrno("read", file.name());
  }
}

struct stat StatusOf(const Descriptor& file) {
  struct stat status{};
  if (fstat(file.get(), &status) != 0) ThrowErrno("read", file.name());
  return status;
}

std::optional<Descriptor> OpenIfSame(const std::string& path, const std::string& identity) {
  const std::optional<FileFacts> found = FileFacts::Of(path);
  if (!found || found->identity != identity) return std::nullopt;
  Descriptor file = Descriptor::Open(path, O_RDONLY);
  if (FileFacts::OfOpen(file.get(), path).identity != identity)
    Throw(Fault::kTransient, "{} was replaced while it was being opened", path);
  return file;
}

class LocalFile final : public SourceFile {
 public:
  LocalFile(Descriptor file, proto::FileSplit split, FileSource::Watch watch)
      : shared_(std::make_shared<Shared>(Shared{std::move(file)})), split_(std::move(split)), watch_(watch) {}

  std::unique_ptr<ByteStream> Bytes() override {
    class Stream final : public ByteStream {
     public:
      explicit Stream(std::shared_ptr<Shared> shared) : shared_(std::move(shared)) {}

      std::size_t Read(char* into, std::size_t size) override {
        const std::size_t count = ReadAt(shared_->file, into, size, shared_->offset);
        shared_->offset += count;
        return count;
      }

      bool Skip(std::uint64_t count) override {
        shared_->offset += count;
        return shared_->offset <= static_cast<std::uint64_t>(StatusOf(shared_->file).st_size);
      }

     private:
      std::shared_ptr<Shared> shared_;
    };
    shared_->offset = 0;
    return std::make_unique<Stream>(shared_);
  }

  bool MayGrow() override {
    if (watch_ == FileSource::SPOOL) return !FileFacts::Of(SpoolEndPath(split_.path()));
    if (watch_ != FileSource::LINES) return false;
    const std::optional<FileFacts> at_path = FileFacts::Of(split_.path());
    if (at_path && at_path->identity == split_.identity() && CompressionOf(BytesAt(0, 4)) == Compression::kNone)
      return true;
    // The time of the last change counts renames too.
    const auto changed = std::chrono::system_clock::from_time_t(StatusOf(shared_->file).st_ctime);
    return std::chrono::abs(std::chrono::system_clock::now() - changed) < kQuietBeforeEnd;
  }

  void Fingerprint(proto::FilePosition& position) const override {
    if (position.head_size() == kHeadBytes) return;
    const std::string head = BytesAt(0, kHeadBytes);
    position.set_head_size(head.size());
    position.set_head_hash(Hash(head));
  }

  bool WasOverwritten(const proto::FilePosition& position) const override {
    if (shared_->offset > static_cast<std::uint64_t>(StatusOf(shared_->file).st_size)) return true;
    return position.head_size() > 0 && Hash(BytesAt(0, position.head_size())) != position.head_hash();
  }

  std::uint64_t Size() const override { return StatusOf(shared_->file).st_size; }

  std::string BytesAt(std::uint64_t offset, std::size_t size) const override {
    std::string bytes(size, '\0');
    bytes.resize(ReadAt(shared_->file, bytes.data(), size, offset));
    return bytes;
  }

 private:
  struct Shared {
    Descriptor file;
    std::uint64_t offset = 0;
  };

  std::shared_ptr<Shared> shared_;
  proto::FileSplit split_;
  FileSource::Watch watch_;
};

}  // namespace

std::unique_ptr<SourceFile> SourceFile::Open(const proto::FileSplit& split, const FileSource& source) {
  if (IsS3Path(split.path())) return OpenS3Object(split, source);
  if (split.identity().empty()) {
    if (!FileFacts::Of(split.path()))
      Throw(Fault::kPermanent, "{} is gone before all of it was read; put it back, or start again with --fresh",
            split.path());
    return std::make_unique<LocalFile>(Descriptor::Open(split.path(), O_RDONLY), split, source.watch());
  }
  if (std::optional<Descriptor> file = OpenIfSame(split.path(), split.identity()))
    return std::make_unique<LocalFile>(std::move(*file), split, source.watch());
  for (const std::string& name : LocalStorage()->List(FolderOf(split.path()))) {
    if (std::optional<Descriptor> file = OpenIfSame(FolderOf(split.path()) + "/" + name, split.identity()))
      return std::make_unique<LocalFile>(std::move(*file), split, source.watch());
  }
  return nullptr;
}

}  // namespace weir

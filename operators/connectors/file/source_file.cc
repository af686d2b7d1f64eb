#include "operators/connectors/file/source_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <chrono>

#include "operators/connectors/file/file_listing.h"
#include "operators/connectors/file/file_reader.h"
#include "operators/formats/compression.h"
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

}  // namespace

std::optional<SourceFile> SourceFile::Open(const proto::FileSplit& split, FileSource::Watch watch) {
  if (split.identity().empty()) {
    if (!FileFacts::Of(split.path()))
      Throw(Fault::kPermanent, "{} is gone before all of it was read; put it back, or start again with --fresh",
            split.path());
    return SourceFile(Descriptor::Open(split.path(), O_RDONLY), split, watch);
  }
  if (std::optional<Descriptor> file = OpenIfSame(split.path(), split.identity()))
    return SourceFile(std::move(*file), split, watch);
  for (const std::string& name : LocalStorage()->List(FolderOf(split.path()))) {
    if (std::optional<Descriptor> file = OpenIfSame(FolderOf(split.path()) + "/" + name, split.identity()))
      return SourceFile(std::move(*file), split, watch);
  }
  return std::nullopt;
}

std::unique_ptr<ByteStream> SourceFile::Bytes() {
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

bool SourceFile::MayGrow() {
  if (watch_ == FileSource::SPOOL) return !FileFacts::Of(SpoolEndPath(split_.path()));
  if (watch_ != FileSource::LINES) return false;
  const std::optional<FileFacts> at_path = FileFacts::Of(split_.path());
  if (at_path && at_path->identity == split_.identity() && CompressionOf(Head(4)) == Compression::kNone) return true;
  // The time of the last change counts renames too.
  const auto changed = std::chrono::system_clock::from_time_t(StatusOf(shared_->file).st_ctime);
  return std::chrono::abs(std::chrono::system_clock::now() - changed) < kQuietBeforeEnd;
}

void SourceFile::Fingerprint(proto::FilePosition& position) const {
  if (position.head_size() == kHeadBytes) return;
  const std::string head = Head(kHeadBytes);
  position.set_head_size(head.size());
  position.set_head_hash(Hash(head));
}

bool SourceFile::WasOverwritten(const proto::FilePosition& position) const {
  if (shared_->offset > static_cast<std::uint64_t>(StatusOf(shared_->file).st_size)) return true;
  return position.head_size() > 0 && Hash(Head(position.head_size())) != position.head_hash();
}

std::string SourceFile::Head(std::size_t size) const {
  std::string head(size, '\0');
  head.resize(ReadAt(shared_->file, head.data(), size, 0));
  return head;
}

}  // namespace weir

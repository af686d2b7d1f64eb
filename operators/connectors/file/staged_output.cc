#include "operators/connectors/file/staged_output.h"

#include <fcntl.h>
#include <unistd.h>

#include <filesystem>

#include "operators/formats/parquet/parquet.h"
#include "operators/sink/batch_stream.h"
#include "runtime/base/descriptor.h"
#include "runtime/task/plan_view.h"

namespace weir {
namespace {

using Take = std::function<void(std::string_view)>;

constexpr std::size_t kCopyBytes = 256 << 10;

void Assemble(const proto::Sink& sink, const std::function<void(const Take&)>& read, WritableFile& output) {
  const auto settings = Unpack<proto::FileSink>(sink.connector());
  const Take append = [&](std::string_view bytes) { output.Append(bytes); };
  if (settings.format().kind() == proto::Format::PARQUET) {
    const Schema schema = ToSchema(sink.fields());
    const std::string codec = AsciiLower(proto::FileSink::Compression_Name(settings.compression()));
    ParquetWriter parquet(schema, sink.mode() == proto::Sink::UPDATE, codec == "none" ? "uncompressed" : codec, append);
    BatchScanner batches(schema, [&](const Batch& batch) { parquet.Write(batch); });
    read([&](std::string_view piece) { batches.Scan(piece); });
    parquet.Close();
  } else {
    read(append);
  }
  output.Sync();
}

// Any start of it is a whole file.
class GrowingFile final : public StagedOutput {
 public:
  GrowingFile(std::shared_ptr<Storage> storage, std::string path)
      : storage_(std::move(storage)), path_(std::move(path)) {}

  void Append(std::string_view bytes) override {
    if (!file_) file_ = storage_->Create(path_);
    file_->Append(bytes);
    size_ += bytes.size();
  }

  void Keep(proto::StagedFile& file) override {
    Sync();
    file.set_open_size(size_);
  }

  void Finish(proto::StagedFile& /*file*/) override {
    Sync();
    file_.reset();
  }

 private:
  void Sync() {
    if (std::exchange(synced_size_, size_) != size_) file_->Sync();
  }

  std::shared_ptr<Storage> storage_;
  std::string path_;
  std::unique_ptr<WritableFile> file_;
  std::uint64_t size_ = 0;
  std::uint64_t synced_size_ = 0;
};

// An object on S3 cannot grow, and Parquet is no file without its end. So the bytes wait on the local disk, and a
// checkpoint that finds them there stages what is new as a piece.
class SpooledFile final : public StagedOutput {
 public:
  SpooledFile(proto::Sink sink, std::shared_ptr<Storage> storage, std::string path)
      : sink_(std::move(sink)), storage_(std::move(storage)), path_(std::move(path)) {}

  void Append(std::string_view bytes) override {
    if (spool_.get() < 0) {
      std::string name = std::filesystem::temp_directory_path() / "weir-XXXXXX";
      spool_ = Descriptor(mkostemp(name.data(), O_CLOEXEC | O_APPEND), name);
      if (spool_.get() < 0) ThrowErrno("create", name);
      unlink(name.c_str());
    }
    spool_.Write(bytes);
    size_ += bytes.size();
  }

  void Keep(proto::StagedFile& file) override {
    if (kept_size_ < size_) {
      const std::unique_ptr<WritableFile> piece = storage_->Create(PiecePath(path_, pieces_++));
      ReadFrom(std::exchange(kept_size_, size_), [&](std::string_view bytes) { piece->Append(bytes); });
      piece->Sync();
    }
    file.set_open_size(size_);
    file.set_pieces(pieces_);
  }

  void Finish(proto::StagedFile& file) override {
    Assemble(sink_, [&](const Take& take) { ReadFrom(0, take); }, *storage_->Create(path_));
    file.set_pieces(pieces_);
  }

 private:
  void ReadFrom(std::uint64_t offset, const Take& take) const {
    if (lseek(spool_.get(), static_cast<off_t>(offset), SEEK_SET) < 0) ThrowErrno("read", spool_.name());
    std::string piece(kCopyBytes, '\0');
    while (const std::size_t count = spool_.Read(piece.data(), piece.size())) take({piece.data(), count});
  }

  proto::Sink sink_;
  std::shared_ptr<Storage> storage_;
  std::string path_;
  Descriptor spool_;
  std::uint64_t size_ = 0;
  std::uint64_t kept_size_ = 0;
  std::uint32_t pieces_ = 0;
};

}  // namespace

std::unique_ptr<StagedOutput> StagedOutput::For(const proto::Sink& sink, std::shared_ptr<Storage> storage,
                                                std::string path) {
  if (IsS3Path(path) || Unpack<proto::FileSink>(sink.connector()).format().kind() == proto::Format::PARQUET)
    return std::make_unique<SpooledFile>(sink, std::move(storage), std::move(path));
  return std::make_unique<GrowingFile>(std::move(storage), std::move(path));
}

std::string PiecePath(const std::string& staged_path, std::uint32_t piece) {
  return fmt::format("{}.{}", staged_path, piece);
}

void WriteKeptPart(const proto::Sink& sink, Storage& storage, const proto::StagedFile& file, const std::string& from,
                   const std::string& to) {
  if (file.pieces() == 0) return storage.CopyStart(from, to, file.open_size());
  const auto read = [&](const Take& take) {
    std::uint64_t size = 0;
    for (std::uint32_t piece = 0; piece < file.pieces(); ++piece) {
      storage.ReadPieces(PiecePath(from, piece), [&](std::string_view bytes) {
        size += bytes.size();
        take(bytes);
      });
    }
    if (size != file.open_size())
      Throw(Fault::kPermanent, "the pieces of {} do not have the {} bytes that were written to them", from,
            file.open_size());
  };
  Assemble(sink, read, *storage.Create(to));
}

std::shared_ptr<Storage> StorageOf(const proto::FileSink& settings, std::shared_ptr<Storage> usual) {
  return IsS3Path(settings.path()) ? S3Storage(settings.aws()) : std::move(usual);
}

}  // namespace weir

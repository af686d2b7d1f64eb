#include "operators/connectors/file/file_reader.h"

#include <algorithm>

#include "operators/connectors/file/source_file.h"
#include "operators/formats/decoder.h"
#include "operators/formats/parquet/parquet.h"
#include "operators/formats/record_builder.h"
#include "operators/formats/text_stream.h"
#include "runtime/storage/storage.h"
#include "runtime/task/plan_view.h"

namespace weir {
namespace {

// The first block is small, as only its first row may be wanted. The largest stays in a core's own cache.
constexpr std::size_t kFirstBlockBytes = 1 << 10;
constexpr std::size_t kLeastReadBytes = 16 << 10;
constexpr std::size_t kBlockBytes = 512 << 10;

struct Settings {
  proto::Source source;
  proto::FileSource files;
  // For a format without a header, which would make it a file's own.
  std::shared_ptr<Decoder> decoder;
};

class FileReader final : public SplitReader {
 public:
  FileReader(std::shared_ptr<const Settings> settings, proto::Split split)
      : settings_(std::move(settings)),
        split_(std::move(split)),
        position_(Unpack<proto::FilePosition>(split_.position())) {}

  ReadResult Read() override {
    if (!file_) file_ = SourceFile::Open(Unpack<proto::FileSplit>(split_.description()), settings_->files);
    if (!file_) return ReadVanished();
    const bool may_grow = file_->MayGrow();
    if (file_->WasOverwritten(position_)) StartAgain();
    if (settings_->files.format().kind() == proto::Format::PARQUET) return ReadParquet();
    if (!text_ && !OpenAtPosition(may_grow)) return {};
    return CutBlock(may_grow);
  }

  bool IsRemote() const override { return IsS3Path(settings_->files.path()); }

 private:
  ReadResult ReadParquet() {
    if (!parquet_) {
      const auto read = [file = file_.get()](std::uint64_t offset, std::size_t size) {
        return file->BytesAt(offset, size);
      };
      parquet_.emplace(settings_->source, split_.name(), file_->Size(), read, position_.offset());
    }
    std::function<Records()> decode = parquet_->Next();
    if (!decode) return {.ended = true};
    position_.set_offset(parquet_->row());
    file_->Fingerprint(position_);
    return {Block{std::move(decode), position_.SerializeAsString()}};
  }

  // Nobody can tell what a removed file had after the position, but one that was never read is a known loss.
  ReadResult ReadVanished() {
    if (!split_.position().empty() || split_.weight() == 0) return {.ended = true};
    position_.set_offset(1);
    split_.set_position(position_.SerializeAsString());
    const auto decode = [settings = settings_] {
      RecordBuilder records(FieldReader::For(settings->source), "");
      std::string complaint = "the file was removed before it was read";
      records.End("", 0, complaint);
      return records.Finish(0);
    };
    return {Block{decode, split_.position(), 0}};
  }

  void StartAgain() {
    if (settings_->files.watch() != proto::FileSource::LINES) {
      Throw(Fault::kPermanent, "{} was overwritten after part of it was read; put it back, or start again with --fresh",
            split_.name());
    }
    position_.Clear();
    text_.reset();
    starts_again_ = true;
  }

  // Returns whether any came.
  bool ReadMore(std::size_t size) {
    const std::size_t had = unread_.size();
    unread_.Reserve(had + size + kTextPadding);
    char* into = unread_.Extend(size);
    std::size_t count = 0;
    for (std::size_t got = 1; got > 0 && count < size; count += got) got = text_->Read(into + count, size - count);
    unread_.Truncate(had + count);
    read_to_end_ = count < size;
    return count > 0;
  }

  Buffer TakeFromUnread(std::size_t size) {
    Buffer rest;
    rest.Append(unread_.view().substr(size));
    unread_.Truncate(size);
    return std::exchange(unread_, std::move(rest));
  }

  // Returns false if the file does not have its header yet.
  bool OpenAtPosition(bool may_grow) {
    text_ = OpenText(file_->Bytes(), split_.name(), settings_->files.format().encoding(), may_grow);
    unread_ = {};
    const std::optional<std::size_t> header = text_ ? ReadHeader(may_grow) : std::nullopt;
    if (!header) {
      text_.reset();
      return false;
    }
    if (position_.offset() == 0) {
      lines_before_ = std::ranges::count(unread_.view().substr(0, *header), '\n');
      position_.set_offset(*header);
    }
    const std::size_t held = std::min<std::uint64_t>(position_.offset(), unread_.size());
    TakeFromUnread(held);
    if (text_->Skip(position_.offset() - held)) return true;
    StartAgain();
    return false;
  }

  std::optional<std::size_t> ReadHeader(bool may_grow) {
    decoder_ = settings_->decoder ? settings_->decoder : MakeDecoder(settings_->source, settings_->files.format());
    while (unread_.size() <= kMaxRecordBytes) {
      const bool more = ReadMore(std::max(kLeastReadBytes, unread_.size()));
      if (!more && !may_grow) text_->End();
      try {
        const std::optional<std::size_t> header = decoder_->ReadHeader(unread_.view(), !more && !may_grow);
        if (header || !more) return header;
      } catch (const Error& error) {
        // A better header may be further down.
        if (!more || unread_.size() > kMaxRecordBytes) Throw(Fault::kPermanent, "{}:{}", split_.name(), error.what());
      }
    }
    FailTooLong();
  }

  ReadResult CutBlock(bool may_grow) {
    bool more = true;
    read_to_end_ = false;
    if (unread_.size() < block_bytes_) more = ReadMore(block_bytes_ - unread_.size());
    std::size_t size = decoder_->WholeRecords(unread_.view().substr(0, block_bytes_));
    if (size == 0) size = decoder_->WholeRecords(unread_.view());
    // The record is longer than a block, or than what is there.
    while (size == 0 && more) {
      if (unread_.size() > kMaxRecordBytes + 1) FailTooLong();
      more = ReadMore(std::min(std::max(unread_.size(), kLeastReadBytes), kMaxRecordBytes + 2 - unread_.size()));
      size = decoder_->WholeRecords(unread_.view());
    }
    if (size == 0) {
      if (may_grow) return {};
      text_->End();
      size = unread_.size();
      if (size == 0) return {.ended = true};
    }
    const bool ends = read_to_end_ && !may_grow && size == unread_.size();
    if (ends) text_->End();
    block_bytes_ = std::min(block_bytes_ * 32, kBlockBytes);
    auto text = std::make_shared<Buffer>(TakeFromUnread(size));
    std::fill_n(text->Extend(kTextPadding), kTextPadding, ' ');
    text->Truncate(size);
    position_.set_offset(position_.offset() + size);
    file_->Fingerprint(position_);
    const auto decode = [decoder = decoder_, text] {
      Records records = decoder->Decode(text->view());
      records.text = text;
      return records;
    };
    return {Block{decode, position_.SerializeAsString(), std::exchange(lines_before_, std::nullopt),
                  std::exchange(starts_again_, false)},
            ends};
  }

  // Lines are counted as blocks are decoded, so this one's number has to be found the long way.
  [[noreturn]] void FailTooLong() {
    text_ = OpenText(file_->Bytes(), split_.name(), settings_->files.format().encoding(), false);
    std::int64_t line = 1;
    for (std::uint64_t left = position_.offset(); left > 0; left -= unread_.size()) {
      unread_.Truncate(0);
      if (!ReadMore(std::min<std::uint64_t>(left, kBlockBytes))) break;
      line += std::ranges::count(unread_.view(), '\n');
    }
    Throw(Fault::kPermanent, "{}:{}: the line is longer than the limit of 16 MiB{}", split_.name(), line,
          settings_->files.format().kind() == proto::Format::CSV ? ", or a quote in it is never closed" : "");
  }

  std::shared_ptr<const Settings> settings_;
  proto::Split split_;
  proto::FilePosition position_;  // Of the start of unread_.
  std::unique_ptr<SourceFile> file_;
  std::optional<ParquetReader> parquet_;
  std::unique_ptr<ByteStream> text_;
  std::shared_ptr<Decoder> decoder_;
  Buffer unread_;
  std::size_t block_bytes_ = split_.has_watermark() ? kBlockBytes : kFirstBlockBytes;
  std::optional<std::int64_t> lines_before_;
  bool starts_again_ = false;
  bool read_to_end_ = false;
};

}  // namespace

ReaderFactory ConnectFileReaders(const proto::Source& source) {
  const auto settings = std::make_shared<Settings>(Settings{source, Unpack<proto::FileSource>(source.connector())});
  if (settings->files.format().kind() == proto::Format::JSON)
    settings->decoder = MakeDecoder(source, settings->files.format());
  return [settings](const proto::Split& split) { return std::make_unique<FileReader>(settings, split); };
}

}  // namespace weir

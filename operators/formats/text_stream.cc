#include "operators/formats/text_stream.h"

#include <iconv.h>

#include <algorithm>
#include <cerrno>

#include "operators/formats/compression.h"
#include "runtime/base/error.h"
#include "runtime/base/text.h"

namespace weir {
namespace {

using namespace std::string_view_literals;

constexpr std::size_t kMagicBytes = 4;
constexpr std::size_t kPieceBytes = 16 << 10;
constexpr std::size_t kMostGrowth = 16;

using Converter = std::unique_ptr<void, int (*)(iconv_t)>;

Converter OpenConverter(const std::string& encoding) {
  iconv_t converter = iconv_open("UTF-8", encoding.c_str());
  if (reinterpret_cast<std::intptr_t>(converter) == -1 || encoding.empty()) {
    Throw(Fault::kInvalid, "unknown encoding {}; write one such as windows-1252, iso-8859-1 or shift_jis",
          Quote(encoding));
  }
  return {converter, iconv_close};
}

// What is not in the encoding becomes a byte that is not UTF-8, so that its row alone is malformed.
class ToUtf8 final : public ByteStream {
 public:
  ToUtf8(std::unique_ptr<ByteStream> inner, const std::string& encoding, std::string name, bool may_grow)
      : inner_(std::move(inner)),
        converter_(OpenConverter(encoding)),
        name_(std::move(name)),
        may_grow_(may_grow),
        unit_(AsciiLower(encoding).starts_with("utf-16")   ? 2
              : AsciiLower(encoding).starts_with("utf-32") ? 4
                                                           : 1) {}

  std::size_t Read(char* into, std::size_t size) override {
    while (converted_.empty()) {
      const std::size_t had = input_.size();
      input_.resize(had + kPieceBytes);
      input_.resize(had + inner_->Read(&input_[had], kPieceBytes));
      const bool is_at_end = input_.size() == had;
      if (is_at_end && may_grow_) return 0;
      is_at_end ? Flush() : Convert();
      if (is_at_end && converted_.empty()) return 0;
    }
    const std::size_t count = converted_.copy(into, size);
    converted_.erase(0, count);
    return count;
  }

  void End() override {
    inner_->End();
    if (!input_.empty()) Throw(Fault::kPermanent, "{}: the file is cut off in the middle of a character", name_);
  }

 private:
  void Convert() {
    converted_.resize((input_.size() + 1) * kMostGrowth);
    char* in = input_.data();
    char* out = converted_.data();
    std::size_t in_left = input_.size();
    std::size_t out_left = converted_.size();
    while (iconv(converter_.get(), &in, &in_left, &out, &out_left) == SIZE_MAX && errno == EILSEQ && in_left >= unit_) {
      in += unit_;
      in_left -= unit_;
      *out++ = '\xff';
      --out_left;
    }
    converted_.resize(converted_.size() - out_left);
    input_.erase(0, input_.size() - in_left);
  }

  // Some encodings hold a letter back, in case an accent follows.
  void Flush() {
    converted_.resize(kMostGrowth);
    char* out = converted_.data();
    std::size_t out_left = converted_.size();
    iconv(converter_.get(), nullptr, nullptr, &out, &out_left);
    converted_.resize(converted_.size() - out_left);
  }

  std::unique_ptr<ByteStream> inner_;
  Converter converter_;
  std::string name_;
  bool may_grow_;
  std::size_t unit_;
  std::string input_;
  std::string converted_;
};

class CarriageReturnsToLineFeeds final : public ByteStream {
 public:
  explicit CarriageReturnsToLineFeeds(std::unique_ptr<ByteStream> inner) : inner_(std::move(inner)) {}

  std::size_t Read(char* into, std::size_t size) override {
    const std::size_t count = inner_->Read(into, size);
    std::replace(into, into + count, '\r', '\n');
    return count;
  }
  bool Skip(std::uint64_t count) override { return inner_->Skip(count); }
  void End() override { inner_->End(); }

 private:
  std::unique_ptr<ByteStream> inner_;
};

// Empty for UTF-8. A byte-order mark counts first. Without one, UTF-16 shows in the zeros of its ASCII characters.
std::string EncodingOf(std::string_view start, const std::string& declared) {
  if (start.starts_with("\xef\xbb\xbf")) return "";
  if (start.starts_with("\xff\xfe\0\0"sv)) return "UTF-32LE";
  if (start.starts_with("\0\0\xfe\xff"sv)) return "UTF-32BE";
  if (start.starts_with("\xff\xfe")) return "UTF-16LE";
  if (start.starts_with("\xfe\xff")) return "UTF-16BE";
  if (start.size() < kMagicBytes || AsciiLower(declared).starts_with("utf-32")) return declared;
  if (start[0] != 0 && start[1] == 0 && start[3] == 0) return "UTF-16LE";
  if (start[0] == 0 && start[1] != 0 && start[2] == 0) return "UTF-16BE";
  return declared;
}

void RefuseOtherFormats(std::string_view start, const std::string& name) {
  if (start.starts_with("PAR1\x15"))
    Throw(Fault::kPermanent, R"({}: the file is Parquet; set "format: parquet")", name);
  const char* format = start.starts_with("PK\x03\x04")    ? "a ZIP archive or an Excel workbook"
                       : start.starts_with("BZh91AY")     ? "compressed with bzip2"
                       : start.starts_with("\xfd\x37zXZ") ? "compressed with xz"
                                                          : nullptr;
  if (format != nullptr)
    Throw(Fault::kPermanent, "{}: the file is {}; Weir reads text, plain or compressed with gzip or zstd", name,
          format);
}

}  // namespace

void CheckEncoding(const std::string& encoding) { OpenConverter(encoding); }

std::unique_ptr<ByteStream> OpenText(std::unique_ptr<ByteStream> bytes, const std::string& name,
                                     const std::string& encoding, bool may_grow) {
  auto raw = std::make_unique<PeekableStream>(std::move(bytes));
  const Compression compression = CompressionOf(raw->Peek(kMagicBytes));
  auto encoded = std::make_unique<PeekableStream>(Decompress(compression, std::move(raw), name));
  const std::string_view first_bytes = encoded->Peek(2 * kMagicBytes);
  if (may_grow && first_bytes.size() < kMagicBytes && first_bytes.find('\n') == std::string_view::npos) return nullptr;
  RefuseOtherFormats(first_bytes, name);

  const std::string found = EncodingOf(first_bytes, encoding);
  auto text =
      found.empty()
          ? std::move(encoded)
          : std::make_unique<PeekableStream>(std::make_unique<ToUtf8>(std::move(encoded), found, name, may_grow));
  if (text->Peek(kMagicBytes).starts_with("\xef\xbb\xbf")) text->Skip(3);

  const std::string_view start = text->Peek(kPieceBytes).substr(0, kPieceBytes);
  if (start.find('\n') != std::string_view::npos) return text;
  // A carriage return with nothing after it may yet get its line feed.
  const std::size_t after_return = start.find_first_not_of('\r', start.find('\r'));
  if (after_return == std::string_view::npos && may_grow && start.size() < kPieceBytes) return nullptr;
  if (after_return == std::string_view::npos && (!start.ends_with('\r') || start.size() == kPieceBytes)) return text;
  return std::make_unique<CarriageReturnsToLineFeeds>(std::move(text));
}

}  // namespace weir

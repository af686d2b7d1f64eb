#include "operators/formats/compression.h"

#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

#include <utility>

#include "runtime/base/error.h"

namespace weir {
namespace {

constexpr std::size_t kInputBytes = 64 << 10;
constexpr int kGzipWindowBits = MAX_WBITS + 16;

class Decompressor : public ByteStream {
 public:
  Decompressor(std::unique_ptr<ByteStream> compressed, std::string name)
      : compressed_(std::move(compressed)), name_(std::move(name)) {}

  std::size_t Read(char* into, std::size_t size) final {
    while (true) {
      if (inside_ || !unread_.empty()) {
        const Turn turn = Inflate(unread_, into, size);
        inside_ = !turn.finished;
        if (turn.produced > 0) return turn.produced;
      }
      if (!unread_.empty()) continue;
      unread_ = {input_.data(), compressed_->Read(input_.data(), input_.size())};
      if (unread_.empty()) return 0;
    }
  }

  void End() final {
    if (inside_) Fail("it is cut off; copy it again");
  }

 protected:
  struct Turn {
    std::size_t produced;
    bool finished;
  };

  /// Takes what it can from the start of `input`.
  virtual Turn Inflate(std::string_view& input, char* into, std::size_t size) = 0;

  bool inside() const { return inside_; }
  [[noreturn]] void Fail(std::string_view cause) const {
    Throw(Fault::kPermanent, "{}: cannot decompress the file: {}", name_, cause);
  }

 private:
  std::unique_ptr<ByteStream> compressed_;
  std::string name_;
  std::string input_ = std::string(kInputBytes, '\0');
  std::string_view unread_;
  bool inside_ = false;
};

class Gunzip final : public Decompressor {
 public:
  Gunzip(std::unique_ptr<ByteStream> compressed, std::string name)
      : Decompressor(std::move(compressed), std::move(name)) {
    if (inflateInit2(&stream_, kGzipWindowBits) != Z_OK) throw std::bad_alloc();
  }
  ~Gunzip() override { inflateEnd(&stream_); }

 private:
  Turn Inflate(std::string_view& input, char* into, std::size_t size) override {
    if (!inside() && input[0] == '\0') {  // Archivers pad with zeros.
      input.remove_prefix(1);
      return {0, true};
    }
    stream_.next_in = reinterpret_cast<const Bytef*>(input.data());
    stream_.avail_in = input.size();
    stream_.next_out = reinterpret_cast<Bytef*>(into);
    stream_.avail_out = size;
    const int status = inflate(&stream_, Z_NO_FLUSH);
    if (status != Z_OK && status != Z_STREAM_END && status != Z_BUF_ERROR)
      Fail(stream_.msg != nullptr ? stream_.msg : "it is damaged");
    input.remove_prefix(input.size() - stream_.avail_in);
    if (status == Z_STREAM_END) inflateReset(&stream_);
    return {size - stream_.avail_out, status == Z_STREAM_END};
  }

  z_stream stream_{};
};

class Unzstd final : public Decompressor {
 public:
  using Decompressor::Decompressor;

 private:
  Turn Inflate(std::string_view& input, char* into, std::size_t size) override {
    ZSTD_inBuffer in{input.data(), input.size(), 0};
    ZSTD_outBuffer out{into, size, 0};
    // Polls of a file that is still being written would otherwise count as a stall.
    if (input.empty() && !std::exchange(may_hold_output_, false)) return {0, false};
    const std::size_t status = ZSTD_decompressStream(context_.get(), &out, &in);
    if (ZSTD_isError(status) != 0) Fail(ZSTD_getErrorName(status));
    input.remove_prefix(in.pos);
    may_hold_output_ = out.pos > 0;
    return {out.pos, status == 0};
  }

  std::unique_ptr<ZSTD_DCtx, std::size_t (*)(ZSTD_DCtx*)> context_{ZSTD_createDCtx(), ZSTD_freeDCtx};
  bool may_hold_output_ = false;
};

std::string Gzip(std::string_view bytes) {
  z_stream stream{};
  if (deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, kGzipWindowBits, 8, Z_DEFAULT_STRATEGY) != Z_OK)
    throw std::bad_alloc();
  const std::unique_ptr<z_stream, int (*)(z_stream*)> owner(&stream, deflateEnd);
  std::string member(deflateBound(&stream, bytes.size()), '\0');
  stream.next_in = reinterpret_cast<const Bytef*>(bytes.data());
  stream.avail_in = bytes.size();
  stream.next_out = reinterpret_cast<Bytef*>(member.data());
  stream.avail_out = member.size();
  WEIR_CHECK(deflate(&stream, Z_FINISH) == Z_STREAM_END);
  member.resize(stream.total_out);
  return member;
}

std::string Zstd(std::string_view bytes) {
  std::string frame(ZSTD_compressBound(bytes.size()), '\0');
  const std::size_t size = ZSTD_compress(frame.data(), frame.size(), bytes.data(), bytes.size(), ZSTD_CLEVEL_DEFAULT);
  if (ZSTD_isError(size) != 0) throw std::bad_alloc();
  frame.resize(size);
  return frame;
}

}  // namespace

Compression CompressionOf(std::string_view first_bytes) {
  if (first_bytes.starts_with("\x1f\x8b")) return Compression::kGzip;
  // pzstd starts with a frame that is to be skipped.
  const bool zstd = first_bytes.starts_with("\x28\xb5\x2f\xfd") || first_bytes.starts_with("\x50\x2a\x4d\x18");
  return zstd ? Compression::kZstd : Compression::kNone;
}

std::unique_ptr<ByteStream> Decompress(Compression compression, std::unique_ptr<ByteStream> compressed,
                                       const std::string& name) {
  if (compression == Compression::kGzip) return std::make_unique<Gunzip>(std::move(compressed), name);
  if (compression == Compression::kZstd) return std::make_unique<Unzstd>(std::move(compressed), name);
  return compressed;
}

std::string Compress(Compression compression, std::string bytes) {
  if (compression == Compression::kNone) return bytes;
  return compression == Compression::kGzip ? Gzip(bytes) : Zstd(bytes);
}

}  // namespace weir

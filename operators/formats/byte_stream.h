#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

namespace weir {

/// Bytes that are read in order, from something that may still grow. Errors name the file.
class ByteStream {
 public:
  virtual ~ByteStream() = default;

  /// Returns how many bytes came, and 0 if there are none for now.
  virtual std::size_t Read(char* into, std::size_t size) = 0;

  /// Passes over bytes that are known to be there. Returns false if they are not.
  virtual bool Skip(std::uint64_t count);

  /// Says that no more will come. Throws a permanent error if the bytes stop where they must not.
  virtual void End() {}
};

/// A stream whose first bytes can be looked at before they are read.
class PeekableStream final : public ByteStream {
 public:
  explicit PeekableStream(std::unique_ptr<ByteStream> inner) : inner_(std::move(inner)) {}

  /// Up to `size` of the next bytes, or more.
  std::string_view Peek(std::size_t size);

  std::size_t Read(char* into, std::size_t size) override;
  bool Skip(std::uint64_t count) override;
  void End() override { inner_->End(); }

 private:
  std::unique_ptr<ByteStream> inner_;
  std::string ahead_;
};

}  // namespace weir

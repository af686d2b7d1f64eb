#include "operators/formats/byte_stream.h"

#include <algorithm>

namespace weir {

bool ByteStream::Skip(std::uint64_t count) {
  std::string scratch(64 << 10, '\0');
  while (count > 0) {
    const std::size_t got = Read(scratch.data(), std::min<std::uint64_t>(count, scratch.size()));
    if (got == 0) return false;
    count -= got;
  }
  return true;
}

std::string_view PeekableStream::Peek(std::size_t size) {
  for (std::size_t got = 1; got > 0 && ahead_.size() < size;) {
    const std::size_t had = ahead_.size();
    ahead_.resize(size);
    got = inner_->Read(&ahead_[had], size - had);
    ahead_.resize(had + got);
  }
  return ahead_;
}

std::size_t PeekableStream::Read(char* into, std::size_t size) {
  if (ahead_.empty()) return inner_->Read(into, size);
  const std::size_t count = ahead_.copy(into, size);
  ahead_.erase(0, count);
  return count;
}

bool PeekableStream::Skip(std::uint64_t count) {
  const std::size_t held = std::min<std::uint64_t>(count, ahead_.size());
  ahead_.erase(0, held);
  return inner_->Skip(count - held);
}

}  // namespace weir

#include "runtime/net/frames.h"

#include <algorithm>

#include "runtime/base/bytes.h"

namespace weir {
namespace {

constexpr std::size_t kMaxFrameBytes = 1 << 30;
constexpr std::size_t kSizesBytes = 8;
// A worker may have many links that are nearly idle.
constexpr std::size_t kLeastReadBytes = 4 << 10;
constexpr std::size_t kReadBytes = 256 << 10;
constexpr std::size_t kMostKeptBytes = 16 << 20;

}  // namespace

std::string FrameStart(std::string_view header, std::size_t body_bytes) {
  std::string start;
  AppendRaw(start, static_cast<std::uint32_t>(header.size()));
  AppendRaw(start, static_cast<std::uint32_t>(body_bytes));
  start += header;
  return start;
}

std::span<char> FrameReader::Room() {
  if (filled_ == buffer_.size() || (was_full_ && buffer_.size() < kReadBytes))
    buffer_.resize(std::max(2 * buffer_.size(), kLeastReadBytes));
  return std::span(buffer_).subspan(filled_);
}

bool FrameReader::Add(std::size_t count, const Taker& take) {
  std::string_view rest(buffer_.data(), filled_ += count);
  was_full_ = filled_ == buffer_.size();
  for (bool goes_on = true; goes_on && rest.size() >= kSizesBytes;) {
    const std::size_t header = Load<std::uint32_t>(rest.data());
    const std::size_t body = Load<std::uint32_t>(rest.data() + 4);
    if (header + body > kMaxFrameBytes) return false;
    if (rest.size() < kSizesBytes + header + body) break;
    goes_on = take(rest.substr(kSizesBytes, header), rest.substr(kSizesBytes + header, body));
    rest.remove_prefix(kSizesBytes + header + body);
  }
  if (rest.size() < filled_) std::memmove(buffer_.data(), rest.data(), rest.size());
  filled_ = rest.size();
  if (filled_ == 0 && buffer_.size() > kMostKeptBytes) std::string().swap(buffer_);
  return true;
}

}  // namespace weir

#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>

namespace weir {

// A frame is the sizes of its header and its body, 4 bytes each, and then both. It has at most 1 GiB.

/// All of a frame but its body.
std::string FrameStart(std::string_view header, std::size_t body_bytes);

/// Cuts a stream into frames. Its buffer grows with what has come, and never by what a frame claims.
class FrameReader {
 public:
  /// Returns whether to go on.
  using Taker = std::function<bool(std::string_view header, std::string_view body)>;

  /// Where to put the next bytes. Never empty.
  std::span<char> Room();

  /// Takes `count` bytes of that room, and hands over each frame that is whole. False if one is over the limit.
  [[nodiscard]] bool Add(std::size_t count, const Taker& take);

 private:
  std::string buffer_;
  std::size_t filled_ = 0;
  bool was_full_ = true;
};

}  // namespace weir

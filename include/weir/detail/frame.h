#pragma once

#include <array>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "weir/detail/bytes.h"
#include "weir/detail/type.h"

// The items of the protocol between the engine and a library, which docs/user-code.md describes.

namespace weir {
inline namespace v1 {
namespace detail {

using Pairs = std::vector<std::pair<std::string, std::string>>;

enum Slot : std::size_t { kInputSlot, kConnectedSlot, kBroadcastSlot, kKeySlot };
using Slots = std::array<std::optional<Pairs>, 4>;

inline Pairs SchemaOf(const Type& row) {
  Pairs schema;
  for (const Type& field : row.children) schema.emplace_back(field.name, field.spelling);
  return schema;
}

/// Its views are of the frame, which must be aligned to 8 bytes.
class FrameReader {
 public:
  explicit FrameReader(std::string_view frame) : cursor_(frame) {}

  std::string_view Rest() const { return cursor_.Rest(); }
  std::int64_t Int() { return cursor_.Get<std::int64_t>(); }

  std::string_view Text() {
    const std::string_view text = cursor_.Take(Int());
    cursor_.Take(-text.size() % 8);
    return text;
  }

  template <typename T>
  std::span<const T> Array() {
    const std::string_view bytes = Text();
    return {reinterpret_cast<const T*>(bytes.data()), bytes.size() / sizeof(T)};
  }

  Pairs NamedTexts() {
    Pairs pairs;
    for (std::int64_t left = Int(); left > 0; left -= 2) {
      const std::string_view name = Text();
      pairs.emplace_back(name, Text());
    }
    return pairs;
  }

  Slots AllSlots() {
    Slots slots;
    for (std::optional<Pairs>& slot : slots) {
      const bool there = Int() != 0;
      Pairs schema = NamedTexts();
      if (there) slot = std::move(schema);
    }
    return slots;
  }

 private:
  Cursor cursor_;
};

class FrameWriter {
 public:
  std::string_view View() const { return buffer_.View(); }
  void Clear() { buffer_.Truncate(); }

  /// Adds items that another writer has made.
  void Items(std::string_view items) { buffer_.Append(items); }

  void Int(std::int64_t value) { buffer_.Put(value); }

  void Text(std::string_view text) {
    Int(static_cast<std::int64_t>(text.size()));
    buffer_.Append(text);
    buffer_.Fill(-text.size() % 8, 0);
  }

  template <typename T>
  void Array(const std::vector<T>& values) {
    Text({reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)});
  }

  void NamedTexts(const Pairs& pairs) {
    Int(2 * static_cast<std::int64_t>(pairs.size()));
    for (const auto& [name, value] : pairs) {
      Text(name);
      Text(value);
    }
  }

  void AllSlots(const Slots& slots) {
    for (const std::optional<Pairs>& slot : slots) {
      Int(slot ? 1 : 0);
      NamedTexts(slot.value_or(Pairs()));
    }
  }

 private:
  Buffer buffer_;
};

}  // namespace detail
}  // namespace v1
}  // namespace weir

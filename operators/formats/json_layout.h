#pragma once

#include <span>
#include <string>
#include <vector>

#include "operators/formats/record_builder.h"

namespace weir {

/// Reads plain records straight from a block's index. Records mostly have their keys in one order, so one comparison
/// finds each.
///
/// This is only a short cut. It takes no line that JsonReader would refuse or read otherwise, and leaves all else to
/// that: escapes, nested values that are used, and every mistake.
class JsonLayout {
 public:
  /// `text` is a block of lines, followed by kTextPadding readable bytes.
  JsonLayout(std::string_view text, const FieldReader& fields, bool enabled);

  /// As JsonReader::ReadRecord, for the block's lines in order, each from `{` to `}`.
  /// If it returns false, it may have left values behind.
  bool Read(std::string_view line, Column& row, std::size_t size);

 private:
  struct Key {
    /// With its quotes and all up to the colon, which is `size` bytes, and then some padding.
    std::string written;
    std::size_t size = 0;
    /// Null if the field is not used.
    const FieldReader* reader = nullptr;
  };

  /// Returns the token after the value's end, or null if that is not before `last`.
  const std::uint32_t* SkipNested(const std::uint32_t* token, std::size_t last) const;
  bool Learn(std::size_t place, std::string_view written);

  const char* text_;
  const FieldReader& fields_;
  std::span<const std::uint32_t> index_;
  std::size_t next_ = 0;
  std::vector<Key> keys_;
};

}  // namespace weir

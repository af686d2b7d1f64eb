#pragma once

#include <string>
#include <vector>

#include "operators/formats/record_builder.h"

namespace weir {

/// Reads plain records by what the last one looked like. Records mostly have their keys in one order and spelling, so
/// one comparison steps from each value to the next.
///
/// This is only a short cut. It takes no line that JsonReader would refuse or read otherwise, and leaves all else to
/// that: escapes and nested values that are used, and every mistake.
class JsonLayout {
 public:
  explicit JsonLayout(const FieldReader& fields) : fields_(fields) {}

  /// As JsonReader::ReadRecord, for a line from `{` to `}` that is followed by kTextPadding readable bytes.
  /// If it returns false, it may have left values behind.
  bool Read(std::string_view line, Column& row, std::size_t size);

 private:
  struct Member {
    /// All between the value before and this one, as in `, "id": `. That is `size` bytes, and some padding follows.
    std::string lead;
    std::size_t size = 0;
    /// Null if the field is not used.
    const FieldReader* reader = nullptr;
    std::size_t column = 0;
  };

  bool Learn(std::size_t place, const char* lead, const char* last);

  const FieldReader& fields_;
  std::vector<Member> members_;
};

}  // namespace weir

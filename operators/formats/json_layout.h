#pragma once

#include <string>
#include <vector>

#include "operators/formats/recent_minute.h"
#include "operators/formats/record_builder.h"
#include "runtime/base/processor.h"

namespace weir {

/// Reads plain records by what the last one looked like. It serves one RecordBuilder. Records mostly have their keys in
/// one order and spelling, so one comparison steps from each value to the next.
///
/// This is only a short cut. It takes no line that JsonReader would refuse or read otherwise, and leaves all else to
/// that: escapes and nested values that are used, and every mistake.
class JsonLayout {
 public:
  explicit JsonLayout(const FieldReader& fields, Instructions instructions = BestInstructions())
      : fields_(fields), instructions_(instructions) {}

  /// Reads lines, and counts them in `number`, up to the first that it leaves to JsonReader. Of that one it may leave
  /// values behind. Returns the bytes that it took. `lines` end in a line feed, and kTextPadding readable bytes follow.
  std::size_t ReadLines(std::string_view lines, RecordBuilder& records, std::uint32_t& number);

 private:
  enum class Use { kNone, kBigInt, kInt, kString, kPlainTime, kOther };

  struct Member {
    /// All between the value before and this one, as in `, "id": `. That is `size` bytes, and some padding follows.
    std::string lead;
    std::size_t size = 0;
    Use use = Use::kNone;
    const FieldReader* reader = nullptr;
    Column* column = nullptr;
    RecentMinute minute;
  };

  template <typename Scan>
  std::size_t ReadLinesWith(std::string_view lines, RecordBuilder& records, std::uint32_t& number);
  std::size_t ReadLinesWithAvx2(std::string_view lines, RecordBuilder& records, std::uint32_t& number);
  template <typename Scan>
  const char* ReadObject(const char* at, RecordBuilder& records);
  template <typename Scan>
  static const char* ReadValue(const char* value, Member& member);
  static const char* ParseValue(const char* value, Member& member);
  bool Learn(std::size_t place, const char* lead, Column& row);

  const FieldReader& fields_;
  Instructions instructions_;
  std::vector<Member> members_;
};

}  // namespace weir

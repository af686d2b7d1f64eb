#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <string_view>
#include <vector>

namespace weir {

/// Cuts CSV into records and cells, by RFC 4180. A quote opens a cell only at its start, after any spaces; elsewhere
/// it is a plain character.
class CsvScanner {
 public:
  /// With `padded`, the spaces that follow a delimiter belong to it.
  CsvScanner(std::string_view text, char delimiter, bool padded = false)
      : text_(text), delimiter_(delimiter), padded_(padded) {}

  /// Moves to the next record. False at the end.
  bool Next();

  /// These are valid until the next call.
  const std::vector<std::string_view>& cells() const { return cells_; }
  /// Without its end.
  std::string_view record() const { return record_; }
  /// What is wrong with its quotes, or nothing.
  std::string_view flaw() const { return flaw_; }
  bool IsBlank() const;
  /// Whether a line end follows it.
  bool terminated() const { return terminated_; }

  /// The bytes and the lines up to the end of this record.
  std::size_t offset() const { return at_; }
  std::uint32_t lines() const { return lines_; }

 private:
  std::string_view PlainCell();
  std::string_view QuotedCell();

  std::string_view text_;
  char delimiter_;
  bool padded_;
  std::size_t at_ = 0;
  std::uint32_t lines_ = 0;
  std::vector<std::string_view> cells_;
  std::deque<std::string> unescaped_;
  std::string_view record_;
  std::string_view flaw_;
  bool terminated_ = false;
};

/// The delimiters that are tried where none is given.
constexpr std::string_view kCsvDelimiters = ",;\t|";

/// A header's cell without the spaces around it.
std::string_view TrimHeader(std::string_view cell);

}  // namespace weir

#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace weir {

constexpr bool IsDigit(char c) { return c >= '0' && c <= '9'; }
constexpr bool IsLetter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }
constexpr bool IsSpace(char c) { return c == ' ' || c == '\t' || c == '\r' || c == '\n'; }

constexpr std::string_view Trim(std::string_view text) {
  while (!text.empty() && IsSpace(text.front())) text.remove_prefix(1);
  while (!text.empty() && IsSpace(text.back())) text.remove_suffix(1);
  return text;
}

std::string AsciiLower(std::string_view text);
bool EqualsIgnoringCase(std::string_view a, std::string_view b);
/// The same, for the letters of all scripts.
bool EqualsFoldingCase(std::string_view a, std::string_view b);
bool IsUtf8(std::string_view text);
bool IsAscii(std::string_view text);

/// `text` with each byte that is not UTF-8 replaced by U+FFFD.
std::string RepairUtf8(std::string_view text);

std::string Join(const std::vector<std::string>& parts, std::string_view separator = ", ");
std::string ReplaceAll(std::string_view text, std::string_view from, std::string_view to);

/// A user's text for a message: in double quotes, cut if long, and with no control characters.
std::string Quote(std::string_view text, std::size_t limit = 80);

/// Ends a message about an unknown word: `; did you mean "x"?`, or the choices if none is close.
std::string Suggest(std::string_view word, const std::vector<std::string>& choices);

/// 1234567 as "1,234,567".
std::string WithCommas(std::int64_t number);

/// "1 row", "2 rows".
std::string Plural(std::int64_t count, std::string_view noun);

}  // namespace weir

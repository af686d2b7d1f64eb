#include "runtime/expr/functions/required_text.h"

#include <algorithm>
#include <array>

#include "runtime/base/text.h"

namespace weir {
namespace {

constexpr std::size_t kNone = std::string_view::npos;
constexpr std::size_t kMostBytesPerCharacter = 4;

bool IsAnyOf(char c, std::string_view set) { return set.find(c) != kNone; }

// Flags, long escapes and odd classes change what the characters after them mean.
bool IsSimple(std::string_view pattern) {
  for (std::size_t at = pattern.find('\\'); at != kNone; at = pattern.find('\\', at + 2)) {
    if ((IsLetter(pattern[at + 1]) || IsDigit(pattern[at + 1])) && !IsAnyOf(pattern[at + 1], "dDwWsSbBnt"))
      return false;
  }
  return std::ranges::none_of(std::array{"(?", "[:", "[]", "[^]", "{"},
                              [&](const char* part) { return pattern.find(part) != kNone; });
}

// The end of the escape, class or single character that starts `at` that place.
std::size_t EndOfAtom(std::string_view pattern, std::size_t at) {
  if (pattern[at] != '[') return at + (pattern[at] == '\\' ? 2 : 1);
  while (pattern[at] != ']') at += pattern[at] == '\\' ? 2 : 1;
  return at + 1;
}

}  // namespace

// It is the longest run of plain characters outside all groups.
RequiredText::RequiredText(std::string_view pattern) {
  if (!IsSimple(pattern)) return;
  std::string_view longest;
  int depth = 0;
  for (std::size_t at = 0, start = 0; at < pattern.size();) {
    const char c = pattern[at];
    if (c == '|' && depth == 0) return;
    depth += c == '(' ? 1 : c == ')' ? -1 : 0;
    at = EndOfAtom(pattern, at);
    const bool optional = at < pattern.size() && IsAnyOf(pattern[at], "*?+");
    if (depth > 0 || optional || (c & 0x80) != 0 || IsAnyOf(c, "\\[()^$.*?+")) start = at;
    if (at - start > longest.size()) longest = pattern.substr(start, at - start);
  }
  if (longest.empty()) return;
  text_ = longest;
  const std::string_view before(pattern.data(), longest.data());
  most_before_ = before.find_first_of("*+") == kNone ? before.size() * kMostBytesPerCharacter : kNone;
}

std::size_t RequiredText::FirstStartIn(std::string_view text, std::size_t from) const {
  if (text_.empty()) return from;
  const std::size_t found = text.find(text_, from);
  if (found == kNone) return kNone;
  std::size_t start = found - std::min(most_before_, found - from);
  while (start > from && (text[start] & 0xC0) == 0x80) --start;
  return start;
}

}  // namespace weir

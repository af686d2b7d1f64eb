#include "runtime/base/text.h"

#include <fmt/core.h>
#include <simdjson.h>
#include <utf8proc.h>

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <numeric>

#include "runtime/base/bytes.h"

namespace weir {
namespace {

constexpr std::size_t kMostChoicesListed = 32;
constexpr std::size_t kLongestWordCompared = 200;

char Lower(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c; }

// Insertions, deletions, replacements and swaps of neighbours each count one.
std::size_t EditDistance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> older(b.size() + 1);
  std::vector<std::size_t> previous(b.size() + 1);
  std::vector<std::size_t> current(b.size() + 1);
  std::iota(previous.begin(), previous.end(), 0);
  for (std::size_t i = 1; i <= a.size(); ++i) {
    current[0] = i;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      current[j] = std::min({previous[j] + 1, current[j - 1] + 1, previous[j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1)});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        current[j] = std::min(current[j], older[j - 2] + 1);
      }
    }
    older.swap(previous);
    previous.swap(current);
  }
  return previous[b.size()];
}

}  // namespace

std::string AsciiLower(std::string_view text) {
  std::string lower(text);
  std::ranges::transform(lower, lower.begin(), Lower);
  return lower;
}

bool EqualsIgnoringCase(std::string_view a, std::string_view b) { return std::ranges::equal(a, b, {}, Lower, Lower); }

bool EqualsFoldingCase(std::string_view a, std::string_view b) {
  if (IsAscii(a) || IsAscii(b)) return EqualsIgnoringCase(a, b);
  const auto fold = [](std::string_view text) {
    utf8proc_uint8_t* folded = nullptr;
    const auto size = utf8proc_map(reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text), &folded,
                                   static_cast<utf8proc_option_t>(UTF8PROC_CASEFOLD | UTF8PROC_COMPOSE));
    const std::unique_ptr<void, void (*)(void*)> owner(folded, std::free);
    return size < 0 ? std::string(text) : std::string(reinterpret_cast<const char*>(folded), size);
  };
  return fold(a) == fold(b);
}

bool IsUtf8(std::string_view text) { return text.empty() || simdjson::validate_utf8(text.data(), text.size()); }

std::string RepairUtf8(std::string_view text) {
  if (IsUtf8(text)) return std::string(text);
  std::string repaired;
  while (!text.empty()) {
    utf8proc_int32_t code = 0;
    const auto length = utf8proc_iterate(reinterpret_cast<const std::uint8_t*>(text.data()), std::ssize(text), &code);
    repaired += length > 0 ? text.substr(0, length) : "\uFFFD";
    text.remove_prefix(length > 0 ? length : 1);
  }
  return repaired;
}

std::string Join(const std::vector<std::string>& parts, std::string_view separator) {
  std::string joined;
  for (const std::string& part : parts) {
    if (&part != parts.data()) joined += separator;
    joined += part;
  }
  return joined;
}

bool IsAscii(std::string_view text) {
  std::uint64_t bits = 0;
  if (text.size() < sizeof bits) return std::ranges::all_of(text, [](char c) { return (c & 0x80) == 0; });
  for (std::size_t at = 0; at < text.size(); at += sizeof bits)
    bits |= Load<std::uint64_t>(&text[std::min(at, text.size() - sizeof bits)]);
  return (bits & 0x8080808080808080) == 0;
}

std::string ReplaceAll(std::string_view text, std::string_view from, std::string_view to) {
  std::string replaced;
  for (std::size_t at = 0; !from.empty() && (at = text.find(from)) != std::string_view::npos;) {
    replaced.append(text.substr(0, at)).append(to);
    text.remove_prefix(at + from.size());
  }
  return replaced.append(text);
}

std::string Quote(std::string_view text, std::size_t limit) {
  std::string quoted = "\"";
  for (const char c : RepairUtf8(text.substr(0, limit))) {
    if (static_cast<unsigned char>(c) < 0x20 || c == 0x7f) {
      quoted += c == '\n' ? "\\n" : c == '\t' ? "\\t" : fmt::format("\\x{:02x}", static_cast<int>(c));
    } else {
      quoted += c;
    }
  }
  return quoted + (text.size() > limit ? "...\"" : "\"");
}

std::string Suggest(std::string_view word, const std::vector<std::string>& choices) {
  const std::string lower = AsciiLower(word.substr(0, kLongestWordCompared));
  const std::string* best = nullptr;
  std::size_t best_distance = std::max<std::size_t>(lower.size() / 3, 1) + 1;
  for (const std::string& choice : choices) {
    const std::size_t distance = EditDistance(lower, AsciiLower(choice.substr(0, kLongestWordCompared)));
    if (distance < best_distance && distance < std::max(lower.size(), choice.size())) {
      best = &choice;
      best_distance = distance;
    }
  }
  if (best != nullptr) return fmt::format("; did you mean {}?", Quote(*best));
  if (choices.empty() || choices.size() > kMostChoicesListed) return "";
  return "; the choices are " + Join(choices);
}

std::string WithCommas(std::int64_t number) {
  std::string digits = std::to_string(number);
  for (auto at = std::ssize(digits) - 3; at > (number < 0 ? 1 : 0); at -= 3) digits.insert(at, ",");
  return digits;
}

std::string Plural(std::int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", WithCommas(count), noun, count == 1 ? "" : "s");
}

}  // namespace weir

#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include "weir/detail/frame.h"

// Just enough YAML to write a job, and to add entries to the settings that users wrote.

namespace weir {
inline namespace v1 {
namespace detail {

/// A scalar in which the engine still puts in variables.
inline std::string YamlText(std::string_view text) {
  constexpr std::string_view kHex = "0123456789abcdef";
  std::string quoted = "\"";
  for (const char letter : text) {
    const auto byte = static_cast<std::uint8_t>(letter);
    if (byte < 0x20 || byte == 0x7f) {
      quoted += {'\\', 'x', kHex[byte / 16], kHex[byte % 16]};
    } else {
      if (letter == '"' || letter == '\\') quoted += '\\';
      quoted += letter;
    }
  }
  return quoted + '"';
}

/// A scalar that means just what it says.
inline std::string YamlName(std::string name) {
  for (std::size_t at = name.find("${"); at != std::string::npos; at = name.find("${", at + 3)) name.insert(at, "$");
  return YamlText(name);
}

inline std::string YamlNames(const std::vector<std::string>& names) {
  std::string list;
  for (const std::string& name : names) list += (list.empty() ? "" : ", ") + YamlName(name);
  return "[" + list + "]";
}

/// The values are YAML already.
inline std::string YamlMap(const Pairs& entries) {
  std::string map;
  for (const auto& [key, value] : entries) map += (map.empty() ? "" : ", ") + YamlText(key) + ": " + value;
  return "{" + map + "}";
}

/// Moves text from its own margin to a new one.
inline std::string Indented(std::string_view text, std::size_t indent) {
  std::vector<std::string_view> lines;
  std::size_t margin = std::string_view::npos;
  for (std::size_t start = 0; start <= text.size(); start += lines.back().size() + 1) {
    lines.push_back(text.substr(start, text.find('\n', start) - start));
    margin = std::min(margin, lines.back().find_first_not_of(' '));
  }
  std::string moved;
  for (const std::string_view line : lines) {
    const bool blank = line.find_first_not_of(' ') == std::string_view::npos;
    moved += (blank ? "" : std::string(indent, ' ') + std::string(line.substr(margin))) + "\n";
  }
  return moved;
}

/// Whether a map has the key at its top level. It is in braces, or else at the margin.
inline bool HasKey(std::string_view map, bool in_braces, const std::string& key) {
  int depth = 0;
  char quote = 0;
  char before = '\n';
  for (std::size_t at = 0; at < map.size(); ++at) {
    const char letter = map[at];
    if (quote != 0) {
      if (letter == '\\' && quote == '"') ++at;
      if (letter == quote) quote = 0;
      continue;
    }
    const bool at_key = in_braces ? depth == 1 && (before == '{' || before == ',') : at == 0 || map[at - 1] == '\n';
    if (at_key && (map.substr(at).starts_with(key + ":") || map.substr(at).starts_with(Quoted(key) + ":"))) return true;
    if ((letter == '"' || letter == '\'') && std::string_view("{[,:").find(before) != std::string_view::npos) {
      quote = letter;
    }
    depth += (letter == '{' || letter == '[' ? 1 : 0) - (letter == '}' || letter == ']' ? 1 : 0);
    if (letter != ' ' && letter != '\n') before = letter;
  }
  return false;
}

/// A map of the entries, less those whose keys are in `settings`, and then of the settings.
inline std::string WithSettings(const Pairs& entries, std::string_view settings) {
  const std::string own = Indented(settings, 0);
  const std::size_t first = own.find_first_not_of(" \n");
  const bool in_braces = first != std::string::npos && own[first] == '{';
  std::string added;
  for (const auto& [key, value] : entries) {
    if (!HasKey(own, in_braces, key)) added.append(key).append(": ").append(value).append(in_braces ? ", " : "\n");
  }
  return in_braces ? "{" + added + own.substr(first + 1) : added + own;
}

}  // namespace detail
}  // namespace v1
}  // namespace weir

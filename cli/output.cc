#include "cli/output.h"

#include <unistd.h>

#include <algorithm>
#include <boost/json/serialize.hpp>

#include "runtime/base/descriptor.h"
#include "runtime/base/text.h"

namespace weir {
namespace {

std::string Harmless(std::string_view text) {
  std::string shown = RepairUtf8(text);
  std::ranges::replace_if(shown, [](char c) { return c >= 0 && c < ' ' && c != '\n'; }, ' ');
  return shown;
}

bool StartsCharacter(char c) { return (c & 0xC0) != 0x80; }

}  // namespace

void Print(std::string_view text) { WriteAll(STDOUT_FILENO, Harmless(text), "to standard output"); }
void PrintAside(std::string_view text) { WriteAll(STDERR_FILENO, Harmless(text), "to standard error"); }
void PrintJson(const boost::json::value& document) { Print(boost::json::serialize(document) + "\n"); }

void PrintError(std::string_view message, bool json) {
  PrintAside(std::string(message) + "\n");
  if (json) PrintJson(boost::json::object{{"error", RepairUtf8(message)}});
}

void PrintWarnings(const Words& warnings) {
  for (const std::string& warning : warnings) PrintAside("warning: " + warning + "\n");
}

std::size_t WidthOf(std::string_view text) { return std::ranges::count_if(text, StartsCharacter); }

std::string_view CutTo(std::string_view text, std::size_t width) {
  std::size_t end = 0;
  while (end < text.size() && (!StartsCharacter(text[end]) || width-- > 0)) ++end;
  return text.substr(0, end);
}

std::string FormatTable(const std::vector<Words>& rows, std::size_t left_aligned) {
  std::vector<std::size_t> widths;
  for (const Words& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], WidthOf(row[i]));
  }
  std::string table;
  for (const Words& row : rows) {
    std::string line;
    for (std::size_t i = 0; i < row.size(); ++i) {
      const std::string padding(widths[i] - WidthOf(row[i]), ' ');
      line.append("  ").append(i < left_aligned ? row[i] + padding : padding + row[i]);
    }
    table.append(line, 0, line.find_last_not_of(' ') + 1).push_back('\n');
  }
  return table;
}

boost::json::array ToJsonArray(const Words& words) {
  boost::json::array array;
  for (const std::string& word : words) array.emplace_back(word);
  return array;
}

std::string TextOf(const boost::json::object& object, std::string_view field) {
  const boost::json::value* value = object.if_contains(field);
  return value != nullptr && value->is_string() ? std::string(value->as_string()) : "";
}

std::int64_t NumberOf(const boost::json::object& object, std::string_view field) {
  const boost::json::value* value = object.if_contains(field);
  return value != nullptr ? value->to_number<std::int64_t>() : 0;
}

}  // namespace weir

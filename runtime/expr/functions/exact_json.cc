#include "runtime/expr/functions/exact_json.h"

#include <boost/json/basic_parser_impl.hpp>
#include <boost/json/serialize.hpp>
#include <boost/json/value_stack.hpp>

#include "runtime/base/text.h"

namespace weir {
namespace {

namespace json = boost::json;

constexpr std::size_t kMaxDepth = 128;
// No string that was read can start with it, as it is not UTF-8.
constexpr std::string_view kNumberMark = "\xff";

// NOLINTBEGIN(readability-identifier-naming): Boost calls these by name.
struct DocumentBuilder {
  using Text = json::string_view;
  using Code = json::error_code;

  static constexpr std::size_t max_object_size = json::object::max_size();
  static constexpr std::size_t max_array_size = json::array::max_size();
  static constexpr std::size_t max_key_size = json::string::max_size();
  static constexpr std::size_t max_string_size = json::string::max_size();

  bool on_document_begin(Code&) { return stack.reset(), true; }
  static bool on_document_end(Code&) { return true; }
  static bool on_object_begin(Code&) { return true; }
  bool on_object_end(std::size_t size, Code&) { return stack.push_object(size), true; }
  static bool on_array_begin(Code&) { return true; }
  bool on_array_end(std::size_t size, Code&) { return stack.push_array(size), true; }
  bool on_key_part(Text part, std::size_t, Code&) { return stack.push_chars(part), true; }
  bool on_key(Text rest, std::size_t, Code&) { return stack.push_key(rest), true; }
  bool on_string_part(Text part, std::size_t, Code&) { return stack.push_chars(part), true; }
  bool on_string(Text rest, std::size_t, Code&) { return stack.push_string(rest), true; }
  // The text is given whole, so no number comes in parts.
  static bool on_number_part(Text, Code&) { return true; }
  bool on_int64(std::int64_t number, Text, Code&) { return stack.push_int64(number), true; }
  bool on_uint64(std::uint64_t number, Text, Code&) { return stack.push_uint64(number), true; }
  bool on_double(double, Text spelling, Code&) {
    stack.push_chars(kNumberMark);
    stack.push_string(spelling);
    return true;
  }
  bool on_bool(bool truth, Code&) { return stack.push_bool(truth), true; }
  bool on_null(Code&) { return stack.push_null(), true; }
  static bool on_comment_part(Text, Code&) { return true; }
  static bool on_comment(Text, Code&) { return true; }

  json::value_stack stack;
};
// NOLINTEND(readability-identifier-naming)

bool IsSpelledNumber(const json::value& value) {
  return value.is_string() && value.get_string().starts_with(kNumberMark);
}

}  // namespace

std::optional<json::value> ParseExactJson(std::string_view text) {
  json::basic_parser<DocumentBuilder> parser({.max_depth = kMaxDepth});
  json::error_code malformed;
  const std::size_t read = parser.write_some(false, text.data(), text.size(), malformed);
  if (malformed || read < text.size()) return std::nullopt;
  return parser.handler().stack.release();
}

std::string WriteExactJson(const json::value& value) {
  if (IsSpelledNumber(value)) return std::string(value.get_string().subview(kNumberMark.size()));
  std::vector<std::string> parts;
  if (value.is_array()) {
    for (const json::value& element : value.as_array()) parts.push_back(WriteExactJson(element));
    return "[" + Join(parts, ",") + "]";
  }
  if (!value.is_object()) return json::serialize(value);
  for (const auto& field : value.as_object())
    parts.push_back(json::serialize(field.key()) + ":" + WriteExactJson(field.value()));
  return "{" + Join(parts, ",") + "}";
}

std::string PlainTextOf(const json::value& value) {
  return value.is_string() && !IsSpelledNumber(value) ? std::string(value.get_string()) : WriteExactJson(value);
}

}  // namespace weir

#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <charconv>

#include "runtime/base/base64.h"
#include "runtime/base/hash.h"
#include "runtime/base/percent_encoding.h"
#include "runtime/base/text.h"
#include "runtime/expr/functions/kernels.h"

namespace weir {
namespace {

const Type kText = TypeKind::kString;

// `convert` gives a text, or nothing for NULL.
template <typename Convert>
Resolver OfText(Convert convert) {
  return RowFunction({kText}, 0, kText, [convert](const Call& call, std::size_t row, Column& out) {
    const std::optional<std::string> result = convert(call[0].GetString(row));
    if (result && FitsOrFail(call, row, std::ssize(*result))) out.Append(RepairUtf8(*result));
  });
}

Resolver AllCharacters(bool (*test)(char)) {
  return RowFunction({kText}, 0, TypeKind::kBoolean, [test](const Call& call, std::size_t row, Column& out) {
    out.Append<Boolean>(!call[0].GetString(row).empty() && std::ranges::all_of(call[0].GetString(row), test));
  });
}

std::string Capitalize(Text text) {
  std::string result = AsciiLower(text);
  for (std::size_t i = 0; i < result.size(); ++i) {
    const bool within_word = i > 0 && (IsLetter(text[i - 1]) || IsDigit(text[i - 1]) || text[i - 1] < 0);
    if (IsLetter(result[i]) && !within_word) result[i] -= 'a' - 'A';
  }
  return result;
}

std::string FormEncode(Text text) {
  return ReplaceAll(PercentEncode(text, [](char c) { return Text(".-*_ ").find(c) != Text::npos; }), " ", "+");
}

std::optional<std::string> FormDecode(Text text) {
  std::string result;
  for (std::size_t i = 0; i < text.size(); ++i) {
    auto byte = static_cast<unsigned char>(text[i] == '+' ? ' ' : text[i]);
    if (text[i] == '%') {
      const Text digits = text.substr(i + 1, 2);
      if (digits.size() < 2 || std::from_chars(digits.begin(), digits.end(), byte, 16).ptr != digits.end())
        return std::nullopt;
      i += 2;
    }
    result.push_back(static_cast<char>(byte));
  }
  return result;
}

// Removes the first `separator` and all after it, and returns what followed it.
std::optional<Text> CutAt(Text& text, Text separator) {
  const std::size_t at = text.find(separator);
  if (at == Text::npos || separator.empty()) return std::nullopt;
  return std::exchange(text, text.substr(0, at)).substr(at + separator.size());
}

// Calls `visit(key, value)` for each pair, where the value may be missing.
template <typename Visitor>
void ForEachPair(Text text, Text between_pairs, Text within_pair, Visitor visit) {
  for (std::optional<Text> rest = text; rest && !rest->empty();) {
    Text key = *rest;
    rest = CutAt(key, between_pairs);
    const std::optional<Text> value = CutAt(key, within_pair);
    visit(key, value);
  }
}

void ParseUrl(const Call& call, std::size_t row, Column& out) {
  Text protocol = call[0].GetString(row);
  const std::optional<Text> fragment = CutAt(protocol, "#");
  const std::optional<Text> query = CutAt(protocol, "?");
  const std::optional<Text> location = CutAt(protocol, "://");
  if (!location) return;
  const Text authority = location->substr(0, location->find('/'));
  const Text host = authority.substr(authority.rfind('@') + 1);
  const Text part = call[1].GetString(row);
  if (part == "PROTOCOL") return out.Append(protocol);
  if (part == "AUTHORITY") return out.Append(authority);
  if (part == "HOST") return out.Append(host.substr(0, host.find(':', host.starts_with('[') ? host.find(']') : 0)));
  if (part == "PATH") return out.Append(location->substr(authority.size()));
  if (part == "REF") return fragment ? out.Append(*fragment) : void();
  if (part != "QUERY") return call.Fail(row, "the part must be PROTOCOL, AUTHORITY, HOST, PATH, QUERY or REF");
  if (!query || call.arguments.size() == 2) return query ? out.Append(*query) : void();
  ForEachPair(*query, "&", "=", [&](Text key, std::optional<Text> value) {
    if (value && key == call[2].GetString(row) && out.size() == row) out.Append(*value);
  });
}

void TextToMap(const Call& call, std::size_t row, Column& out) {
  const auto separator = [&](std::size_t index, Text fallback) {
    return index < call.arguments.size() ? call[index].GetString(row) : fallback;
  };
  std::map<Text, std::optional<Text>> pairs;
  ForEachPair(call[0].GetString(row), separator(1, ","), separator(2, "="),
              [&](Text key, std::optional<Text> value) { pairs[key] = value; });
  for (const auto& [key, value] : pairs) {
    out.child(0).Append(key);
    value ? out.child(1).Append(*value) : out.child(1).AppendNull();
  }
  out.CloseNested();
}

}  // namespace

void AddEncodingFunctions(FunctionTable& table) {
  table.Define("initcap(s)", "With each word's first ASCII letter in upper case, and its others in lower case.") =
      OfText(Capitalize);
  table.Define("is_digit(s)", "Whether it is all ASCII digits.") = AllCharacters(IsDigit);
  table.Define("is_alpha(s)", "Whether it is all ASCII letters.") = AllCharacters(IsLetter);
  table.Define("ascii(s)", "The code point of its first character, or 0.") =
      RowFunction({kText}, 0, TypeKind::kInt, [](const Call& call, std::size_t row, Column& out) {
        const Text text = call[0].GetString(row);
        std::int32_t code = 0;
        if (!text.empty())
          utf8proc_iterate(reinterpret_cast<const std::uint8_t*>(text.data()), std::ssize(text), &code);
        out.Append(code);
      });
  table.Define("chr(n)", "The character with that code point.") =
      RowFunction({TypeKind::kBigInt}, 0, kText, [](const Call& call, std::size_t row, Column& out) {
        const auto code =
            static_cast<std::int32_t>(std::clamp<std::int64_t>(call[0].Get<std::int64_t>(row), -1, INT32_MAX));
        if (!utf8proc_codepoint_valid(code)) return call.Fail(row, Show(call[0], row) + " is no code point");
        std::array<std::uint8_t, 4> bytes{};
        const auto size = static_cast<std::size_t>(utf8proc_encode_char(code, bytes.data()));
        out.Append(Text(reinterpret_cast<const char*>(bytes.data()), size));
      });
  table.Define("hex(s)", "Its bytes in hexadecimal.") = OfText(ToHex);
  table.Define("to_base64(s)", "Its bytes in Base64.") = OfText(ToBase64);
  table.Define("from_base64(s)", "NULL unless it is Base64.") = OfText(FromBase64);
  table.Define("url_encode(s)", "As a form's field is.") = OfText(FormEncode);
  table.Define("url_decode(s)", "NULL unless it is so encoded.") = OfText(FormDecode);
  table.Define("parse_url(url, part[, key])",
               "Its `'PROTOCOL'`, `'AUTHORITY'`, `'HOST'`, `'PATH'`, `'REF'` or `'QUERY'`, or one key of the query.") =
      RowFunction({kText, kText, kText}, 1, kText, ParseUrl);
  table.Define("str_to_map(s[, between, within])",
               "A map from pairs such as `'a=1,b=2'`. The separators are plain text.") =
      RowFunction({kText, kText, kText}, 2, Type::Map(kText), TextToMap);
}

}  // namespace weir

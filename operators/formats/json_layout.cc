#include "operators/formats/json_layout.h"

#include <algorithm>

#include "operators/formats/json_index.h"

namespace weir {
namespace {

constexpr std::size_t kMaxKeys = 1024;

// Keys are short, and a call to memcmp costs more than they do. Both have readable bytes after them.
bool SameBytes(const char* a, const char* b, std::size_t size) {
  for (; size > 8; size -= 8, a += 8, b += 8) {
    if (Load<std::uint64_t>(a) != Load<std::uint64_t>(b)) return false;
  }
  return (Load<std::uint64_t>(a) ^ Load<std::uint64_t>(b)) << (64 - 8 * size) == 0;
}

bool ReadScalar(std::string_view text, const FieldReader& reader, Column& into) {
  while (IsSpace(text.back())) text.remove_suffix(1);
  const TypeKind kind = reader.type.kind();
  if (text[0] == '"') {
    text = text.substr(1, text.size() - 2);
    // No other type's parser takes a backslash, unless a time's pattern has one.
    if ((kind == TypeKind::kString || reader.has_format) && text.find('\\') != std::string_view::npos) return false;
  } else if (text == "null") {
    into.AppendNull();
    return true;
  } else if (kind == TypeKind::kString) {
    return false;
  }
  return kind != TypeKind::kBytes && reader.parser.Append(text, into);
}

}  // namespace

JsonLayout::JsonLayout(std::string_view text, const FieldReader& fields, bool enabled)
    : text_(text.data()), fields_(fields), index_(enabled ? IndexJson(text) : std::span<const std::uint32_t>()) {}

bool JsonLayout::Read(std::string_view line, Column& row, std::size_t size) {
  const char* const text = text_;
  const std::size_t first = line.data() - text;
  const std::size_t last = first + line.size() - 1;
  while (next_ < index_.size() && index_[next_] < first) ++next_;
  if (next_ == index_.size() || index_[next_] != first) return false;
  const std::uint32_t* const end = index_.data() + index_.size();
  const std::uint32_t* token = &index_[next_] + 1;
  // Each member is a key, a colon, a value, and a comma or the closing brace.
  for (std::size_t place = 0; end - token >= 4 && token[3] <= last && text[token[1]] == ':'; ++place) {
    const std::size_t key_size = token[1] - token[0];
    const bool known = place < keys_.size() && keys_[place].size == key_size &&
                       SameBytes(text + token[0], keys_[place].written.data(), key_size);
    if (!known && !Learn(place, {text + token[0], key_size})) return false;
    const FieldReader* reader = keys_[place].reader;
    const char* value = text + token[2];
    token += 3;
    if (*value == '{' || *value == '[') {
      token = reader == nullptr ? SkipNested(token, last) : nullptr;
      if (token == nullptr) return false;
    } else if (*value == ',' || *value == ':' || *value == '}' || *value == ']') {
      return false;
    } else if (reader != nullptr) {
      Column& column = row.child(reader - fields_.children.data());
      if (column.size() != size || !ReadScalar({value, text + *token}, *reader, column)) return false;
    }
    if (*token == last) {
      next_ = token - index_.data() + 1;
      return true;
    }
    if (text[*token++] != ',') return false;
  }
  return false;
}

const std::uint32_t* JsonLayout::SkipNested(const std::uint32_t* token, std::size_t last) const {
  for (int depth = 1; depth > 0; ++token) {
    if (*token >= last) return nullptr;
    const char c = text_[*token];
    depth += c == '{' || c == '[' ? 1 : c == '}' || c == ']' ? -1 : 0;
  }
  return token;
}

bool JsonLayout::Learn(std::size_t place, std::string_view written) {
  const std::string_view quoted = Trim(written);
  if (place >= kMaxKeys || quoted[0] != '"' || quoted.find('\\') != std::string_view::npos) return false;
  const auto found = std::ranges::find(fields_.children, quoted.substr(1, quoted.size() - 2), &FieldReader::name);
  keys_.resize(std::max(keys_.size(), place + 1));
  Key& key = keys_[place];
  key.written.assign(written).append(sizeof(std::uint64_t), '\0');
  key.size = written.size();
  key.reader = found != fields_.children.end() && found->used ? &*found : nullptr;
  return true;
}

}  // namespace weir

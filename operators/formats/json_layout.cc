#include "operators/formats/json_layout.h"

#include <emmintrin.h>

#include <algorithm>
#include <bit>

// Throughout, `last` is the line's closing brace. A function that steps over a value returns where that ends, which is
// at most `last`, or null if it leaves the line to JsonReader.

namespace weir {
namespace {

constexpr std::size_t kMaxMembers = 1024;
constexpr std::size_t kStride = sizeof(__m128i);

__m128i StrideAt(const char* text) { return Load<__m128i>(text); }

// Keys are short, and a call to memcmp costs more than they do. Both have readable bytes after them.
bool SameBytes(const char* a, const char* b, std::size_t size) {
  for (;; size -= kStride, a += kStride, b += kStride) {
    const auto same = static_cast<std::size_t>(
        std::countr_one(static_cast<unsigned>(_mm_movemask_epi8(_mm_cmpeq_epi8(StrideAt(a), StrideAt(b))))));
    if (same >= size || same < kStride) return same >= size;
  }
}

// A bit for each quote, backslash, control character and byte beyond ASCII. Those last are negative.
unsigned SpecialBytes(const char* text) {
  const __m128i bytes = StrideAt(text);
  const __m128i marks =
      _mm_or_si128(_mm_cmpeq_epi8(bytes, _mm_set1_epi8('"')), _mm_cmpeq_epi8(bytes, _mm_set1_epi8('\\')));
  return _mm_movemask_epi8(_mm_or_si128(marks, _mm_cmplt_epi8(bytes, _mm_set1_epi8(' '))));
}

const char* SkipUnusualString(const char* quote, const char* last, bool may_escape) {
  const char* at = quote + 1;
  for (; at < last && *at != '"'; ++at) {
    if (*at == '\\' && !may_escape) return nullptr;
    if (*at == '\\') ++at;
    if (static_cast<unsigned char>(*at) < ' ') return nullptr;
  }
  return at < last && IsUtf8({quote, at}) ? at + 1 : nullptr;
}

inline const char* SkipString(const char* quote, const char* last, bool may_escape) {
  for (const char* at = quote + 1; at < last; at += 2 * kStride) {
    const unsigned special = SpecialBytes(at) | SpecialBytes(at + kStride) << kStride;
    if (special == 0) continue;
    at += std::countr_zero(special);
    return *at == '"' && at < last ? at + 1 : SkipUnusualString(quote, last, may_escape);
  }
  return nullptr;
}

// The digits among eight bytes' first, each as its value, with their count.
std::pair<std::uint64_t, int> LeadingDigits(const char* text) {
  const std::uint64_t values = Load<std::uint64_t>(text) ^ 0x3030303030303030;
  return {values, std::countr_zero(((values + 0x7676767676767676) | values) & 0x8080808080808080) / 8};
}

// Requires one to eight digits. Neighbours are joined into twos, then fours, then all.
std::int32_t NumberOf(std::uint64_t values, int count) {
  values <<= 64 - 8 * count;
  values = (values * 10 + (values >> 8)) & 0x00ff00ff00ff00ff;
  values = (values * 100 + (values >> 16)) & 0x0000ffff0000ffff;
  return static_cast<std::int32_t>((values * 10'000 + (values >> 32)) & 0xffffffff);
}

bool EndsValue(char c) { return c == ',' || c == '}'; }

// A number, true, false or null.
const char* SkipWord(const char* word) {
  const char* at = word + LeadingDigits(word).second;
  while (!EndsValue(*at) && (IsDigit(*at) || IsLetter(*at) || *at == '.' || *at == '-' || *at == '+')) ++at;
  return at == word ? nullptr : at;
}

const char* SkipNested(const char* at, const char* last) {
  for (int depth = 0; at != nullptr && at < last;) {
    const char c = *at;
    if (c == '\\' || static_cast<signed char>(c) < ' ') return nullptr;
    at = c == '"' ? SkipString(at, last, true) : at + 1;
    depth += c == '{' || c == '[' ? 1 : c == '}' || c == ']' ? -1 : 0;
    if (depth == 0) return at;
  }
  return nullptr;
}

const char* SkipValue(const char* value, const char* last) {
  if (*value == '"') return SkipString(value, last, true);
  return *value == '{' || *value == '[' ? SkipNested(value, last) : SkipWord(value);
}

const char* ReadValue(const char* value, const char* last, const FieldReader& reader, Column& into) {
  const TypeKind kind = reader.type.kind();
  if (kind == TypeKind::kBigInt || kind == TypeKind::kInt) {
    const auto [values, count] = LeadingDigits(value);
    if (count > 0 && EndsValue(value[count])) {
      const std::int32_t number = NumberOf(values, count);
      kind == TypeKind::kInt ? into.Append(number) : into.Append(std::int64_t{number});
      return value + count;
    }
  }
  const bool quoted = *value == '"';
  const char* end = quoted ? SkipString(value, last, false) : SkipWord(value);
  if (end == nullptr) return nullptr;
  const std::string_view text = quoted ? std::string_view(value + 1, end - 1) : std::string_view(value, end);
  if (!quoted && text == "null") {
    into.AppendNull();
  } else if (kind == TypeKind::kString && quoted) {
    into.Append(text);
  } else if (reader.type.IsVariableWidth() || !reader.parser.Append(text, into)) {
    return nullptr;
  }
  return end;
}

const char* SkipSpaces(const char* at) {
  while (IsSpace(*at)) ++at;
  return at;
}

}  // namespace

bool JsonLayout::Read(std::string_view line, Column& row, std::size_t size) {
  const char* at = line.data();
  const char* const last = &line.back();
  for (std::size_t place = 0; at != last; ++place) {
    const bool known = place < members_.size() && members_[place].size < static_cast<std::size_t>(last - at) &&
                       SameBytes(at, members_[place].lead.data(), members_[place].size) &&
                       at[members_[place].size] != ' ';
    if (!known && !Learn(place, at, last)) return SkipSpaces(at) == last;
    const Member& member = members_[place];
    at += member.size;
    if (member.reader == nullptr) {
      at = SkipValue(at, last);
    } else {
      Column& column = row.child(member.column);
      at = column.size() == size ? ReadValue(at, last, *member.reader, column) : nullptr;
    }
    if (at == nullptr) return false;
  }
  return true;
}

bool JsonLayout::Learn(std::size_t place, const char* lead, const char* last) {
  const char* opening = SkipSpaces(lead);
  if (place >= kMaxMembers || *opening != (place == 0 ? '{' : ',')) return false;
  const char* key = SkipSpaces(opening + 1);
  const char* key_end = *key == '"' ? SkipString(key, last, false) : nullptr;
  if (key_end == nullptr || *SkipSpaces(key_end) != ':') return false;
  const auto found = std::ranges::find(fields_.children, std::string_view(key + 1, key_end - 1), &FieldReader::name);
  members_.resize(std::max(members_.size(), place + 1));
  Member& member = members_[place];
  member.size = SkipSpaces(SkipSpaces(key_end) + 1) - lead;
  member.lead.assign(lead, member.size).append(kStride, '\0');
  member.reader = found != fields_.children.end() && found->used ? &*found : nullptr;
  member.column = found - fields_.children.begin();
  return true;
}

}  // namespace weir

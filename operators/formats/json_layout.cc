#include "operators/formats/json_layout.h"

#include <algorithm>

#include "operators/formats/decoder.h"
#include "operators/formats/json_scan.h"

// Nothing here steps over a line feed, so no end of the text needs watching for. A function that steps over a value
// returns where that ends, or null if it leaves the line to JsonReader.

namespace weir {
namespace {

static_assert(kMostAhead < kTextPadding);
constexpr std::size_t kMaxMembers = 1024;

[[gnu::noinline]] const char* SkipUnusualString(const char* quote, bool may_escape) {
  const char* at = quote + 1;
  for (; *at != '"'; ++at) {
    if (*at == '\\' && !may_escape) return nullptr;
    if (*at == '\\') ++at;
    if (static_cast<unsigned char>(*at) < ' ') return nullptr;
  }
  return IsUtf8({quote, at}) ? at + 1 : nullptr;
}

template <typename Scan>
const char* SkipString(const char* quote, bool may_escape) {
  const char* at = Scan::FindSpecial(quote + 1);
  return *at == '"' ? at + 1 : SkipUnusualString(quote, may_escape);
}

bool EndsValue(char c) { return c == ',' || c == '}'; }

// A number, true, false or null.
const char* SkipWord(const char* word) {
  const char* at = word + LeadingDigits(word).second;
  while (!EndsValue(*at) && (IsDigit(*at) || IsLetter(*at) || *at == '.' || *at == '-' || *at == '+')) ++at;
  return at == word ? nullptr : at;
}

template <typename Scan>
const char* SkipNested(const char* at) {
  for (int depth = 0; at != nullptr;) {
    const char c = *at;
    if (c == '\\' || static_cast<signed char>(c) < ' ') return nullptr;
    at = c == '"' ? SkipString<Scan>(at, true) : at + 1;
    depth += c == '{' || c == '[' ? 1 : c == '}' || c == ']' ? -1 : 0;
    if (depth == 0) return at;
  }
  return nullptr;
}

// Up to 16 plain digits.
const char* ReadDigits(const char* value, std::int64_t& number) {
  static constexpr std::int64_t kPowers[] = {1, 10, 100, 1'000, 10'000, 100'000, 1'000'000, 10'000'000, 100'000'000};
  const auto [values, count] = LeadingDigits(value);
  if (count == 0) return nullptr;
  number = NumberOf(values, count);
  if (EndsValue(value[count])) return value + count;
  const auto [more, more_count] = LeadingDigits(value + count);
  if (more_count == 0 || !EndsValue(value[count + more_count])) return nullptr;
  number = number * kPowers[more_count] + NumberOf(more, more_count);
  return value + count + more_count;
}

const char* SkipSpaces(const char* at) {
  while (*at == ' ' || *at == '\t') ++at;
  return at;
}

}  // namespace

std::size_t JsonLayout::ReadLines(std::string_view lines, RecordBuilder& records, std::uint32_t& number) {
#ifdef __x86_64__
  if (instructions_ == Instructions::kAvx2) return ReadLinesWithAvx2(lines, records, number);
#endif
  return ReadLinesWith<PlainScan>(lines, records, number);
}

#ifdef __x86_64__
[[gnu::target("avx2,bmi"), gnu::flatten]] std::size_t JsonLayout::ReadLinesWithAvx2(std::string_view lines,
                                                                                    RecordBuilder& records,
                                                                                    std::uint32_t& number) {
  return ReadLinesWith<Avx2Scan>(lines, records, number);
}
#endif

template <typename Scan>
std::size_t JsonLayout::ReadLinesWith(std::string_view lines, RecordBuilder& records, std::uint32_t& number) {
  std::size_t taken = 0;
  for (; taken < lines.size(); ++number) {
    const char* const line = &lines[taken];
    const char* end = ReadObject<Scan>(line, records);
    if (end == nullptr) break;
    end = SkipSpaces(end);
    const char* const feed = *end == '\r' ? end + 1 : end;
    if (*feed != '\n') break;
    records.End({line, end}, number);
    taken += feed + 1 - line;
  }
  return taken;
}

template <typename Scan>
const char* JsonLayout::ReadObject(const char* at, RecordBuilder& records) {
  for (std::size_t place = 0; place == 0 || *at != '}'; ++place) {
    const bool known = place < members_.size() &&
                       Scan::StartsWith(at, members_[place].lead.data(), members_[place].size) &&
                       at[members_[place].size] != ' ';
    if (!known && !Learn(place, at, records.row()))
      return place > 0 && *SkipSpaces(at) == '}' ? SkipSpaces(at) + 1 : nullptr;
    Member& member = members_[place];
    if (member.use != Use::kNone && member.column->size() != records.size()) return nullptr;
    at = ReadValue<Scan>(at + member.size, member);
    if (at == nullptr) return nullptr;
  }
  return at + 1;
}

template <typename Scan>
const char* JsonLayout::ReadValue(const char* value, Member& member) {
  std::int64_t number = 0;
  if (member.use == Use::kNone) {
    if (*value == '"') return SkipString<Scan>(value, true);
    return *value == '{' || *value == '[' ? SkipNested<Scan>(value) : SkipWord(value);
  }
  if (member.use == Use::kString && *value == '"') {
    const char* end = SkipString<Scan>(value, false);
    if (end != nullptr) member.column->AppendFromBuffer({value + 1, end - 1});
    return end;
  }
  if (member.use == Use::kPlainTime && *value == '"') {
    if (const std::size_t size = member.minute.Read(value + 1, number); size > 0) {
      member.column->Append(number);
      return value + size + 2;
    }
  } else if (member.use == Use::kBigInt || member.use == Use::kInt) {
    if (const char* end = ReadDigits(value, number);
        end != nullptr && (member.use == Use::kBigInt || number <= INT32_MAX)) {
      member.use == Use::kInt ? member.column->Append(static_cast<std::int32_t>(number))
                              : member.column->Append(number);
      return end;
    }
  }
  return ParseValue(value, member);
}

[[gnu::noinline]] const char* JsonLayout::ParseValue(const char* value, Member& member) {
  Column& into = *member.column;
  const bool quoted = *value == '"';
  const char* end = quoted ? SkipString<PlainScan>(value, false) : SkipWord(value);
  if (end == nullptr) return nullptr;
  const std::string_view text = quoted ? std::string_view(value + 1, end - 1) : std::string_view(value, end);
  if (!quoted && text == "null") {
    into.AppendNull();
  } else if (member.reader->type.IsVariableWidth() || !member.reader->parser.Append(text, into)) {
    return nullptr;
  } else if (member.use == Use::kPlainTime && quoted) {
    member.minute.Remember(text, into.Get<Micros>(into.size() - 1));
  }
  return end;
}

[[gnu::noinline]] bool JsonLayout::Learn(std::size_t place, const char* lead, Column& row) {
  const char* opening = SkipSpaces(lead);
  if (place >= kMaxMembers || *opening != (place == 0 ? '{' : ',')) return false;
  const char* key = SkipSpaces(opening + 1);
  const char* key_end = *key == '"' ? SkipString<PlainScan>(key, false) : nullptr;
  if (key_end == nullptr || *SkipSpaces(key_end) != ':') return false;
  const auto found = std::ranges::find(fields_.children, std::string_view(key + 1, key_end - 1), &FieldReader::name);
  members_.resize(std::max(members_.size(), place + 1));
  Member& member = members_[place];
  member.size = SkipSpaces(SkipSpaces(key_end) + 1) - lead;
  member.lead.assign(lead, member.size).append(kMostAhead, '\0');
  member.use = Use::kNone;
  if (found == fields_.children.end() || !found->used) return true;
  const TypeKind kind = found->type.kind();
  member.use = kind == TypeKind::kBigInt   ? Use::kBigInt
               : kind == TypeKind::kInt    ? Use::kInt
               : kind == TypeKind::kString ? Use::kString
               : found->is_plain_time      ? Use::kPlainTime
                                           : Use::kOther;
  member.reader = &*found;
  member.column = &row.child(found - fields_.children.begin());
  return true;
}

}  // namespace weir

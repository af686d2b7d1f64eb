#include <openssl/evp.h>
#include <utf8proc.h>

#include <algorithm>
#include <array>

#include "runtime/base/hash.h"
#include "runtime/base/text.h"
#include "runtime/expr/functions/kernels.h"

namespace weir {
namespace {

// Lengths and positions count characters, not bytes.
bool StartsCharacter(char byte) { return (byte & 0xC0) != 0x80; }
std::int64_t Length(Text text) {
  return IsAscii(text) ? std::ssize(text) : std::ranges::count_if(text, StartsCharacter);
}

std::size_t Find(Text text, Text part, std::size_t from = 0) {
  return part.size() == 1 ? text.find(part[0], from) : text.find(part, from);
}

Text FirstCharacters(Text text, std::int64_t count) {
  std::size_t end = 0;
  for (; end < text.size() && count > 0; --count) {
    do {
      ++end;
    } while (end < text.size() && !StartsCharacter(text[end]));
  }
  return text.substr(0, end);
}

Text AfterCharacters(Text text, std::int64_t count) { return text.substr(FirstCharacters(text, count).size()); }

Text LastCharacter(Text text) {
  std::size_t start = text.size() - 1;
  while (start > 0 && !StartsCharacter(text[start])) --start;
  return text.substr(start);
}

// Clamped, so that sums of a few never overflow.
std::int64_t NumberAt(const Call& call, std::size_t index, std::size_t row) {
  return std::clamp<std::int64_t>(call[index].Get<std::int64_t>(row), INT32_MIN, INT32_MAX);
}

template <bool kUpper>
char ChangeAsciiCase(char c) {
  const bool changes = static_cast<unsigned char>(c - (kUpper ? 'a' : 'A')) < 26;
  return static_cast<char>(c ^ (changes ? 0x20 : 0));
}

template <bool kUpper>
void AppendInCase(const Call& call, std::size_t row, Column& out) {
  thread_local std::string changed;
  changed.clear();
  for (Text text = call[0].GetString(row); !text.empty();) {
    utf8proc_int32_t point = 0;
    const auto size = utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(text.data()),
                                       static_cast<utf8proc_ssize_t>(text.size()), &point);
    if (size > 1) {
      std::array<utf8proc_uint8_t, 4> bytes{};
      const auto written =
          utf8proc_encode_char(kUpper ? utf8proc_toupper(point) : utf8proc_tolower(point), bytes.data());
      changed.append(reinterpret_cast<const char*>(bytes.data()), written);
    } else {
      changed.push_back(ChangeAsciiCase<kUpper>(text[0]));
    }
    text.remove_prefix(std::max<utf8proc_ssize_t>(size, 1));
  }
  out.Append(changed);
}

template <bool kUpper>
Overload ResolveChangeCase(const Signature& signature) {
  return {signature.Match({TypeKind::kString}), TypeKind::kString, [](const Call& call) {
            const Text all = call[0].bytes();
            if (!IsAscii(all))
              return MapPresent(call, [&](std::size_t row, Column& out) { AppendInCase<kUpper>(call, row, out); });
            Column result = call[0];
            if (!all.empty())
              std::ranges::transform(all, result.EndOfString(call.rows - 1) - all.size(), ChangeAsciiCase<kUpper>);
            return result;
          }};
}

template <bool kLeft, bool kRight>
void TrimCharacters(const Call& call, std::size_t row, Column& out) {
  Text text = call[0].GetString(row);
  const Text unwanted = call.arguments.size() > 1 ? call[1].GetString(row) : " ";
  while (kLeft && !text.empty() && unwanted.find(FirstCharacters(text, 1)) != Text::npos)
    text = AfterCharacters(text, 1);
  while (kRight && !text.empty() && unwanted.find(LastCharacter(text)) != Text::npos)
    text.remove_suffix(LastCharacter(text).size());
  out.Append(text);
}

// A negative start counts from the end.
void Substring(const Call& call, std::size_t row, Column& out) {
  const Text text = call[0].GetString(row);
  const std::int64_t start = NumberAt(call, 1, row);
  const std::int64_t length = call.arguments.size() > 2 ? NumberAt(call, 2, row) : INT32_MAX;
  if (length < 0) return;
  const std::int64_t skipped = start < 0 ? Length(text) + start : std::max<std::int64_t>(start - 1, 0);
  out.Append(skipped < 0 ? Text() : FirstCharacters(AfterCharacters(text, skipped), length));
}

template <bool kLeft>
void Pad(const Call& call, std::size_t row, Column& out) {
  const std::int64_t length = NumberAt(call, 1, row);
  const Text filler = call.arguments.size() > 2 ? call[2].GetString(row) : " ";
  if (length < 0 || Length(filler) == 0 || !FitsOrFail(call, row, length)) return;
  const Text text = FirstCharacters(call[0].GetString(row), length);
  const auto [copies, characters_over] = std::div(length - Length(text), Length(filler));
  const Text rest = FirstCharacters(filler, characters_over);
  if (!FitsOrFail(call, row, copies * std::ssize(filler) + std::ssize(rest) + std::ssize(text))) return;
  std::string padding;
  for (std::int64_t copy = 0; copy < copies; ++copy) padding += filler;
  padding += rest;
  out.Append(kLeft ? padding.append(text) : padding.insert(0, text));
}

void RepeatText(const Call& call, std::size_t row, Column& out) {
  const Text text = call[0].GetString(row);
  const std::int64_t bytes = std::max<std::int64_t>(NumberAt(call, 1, row), 0) * std::ssize(text);
  if (!FitsOrFail(call, row, bytes)) return;
  std::string repeated;
  while (std::ssize(repeated) < bytes) repeated += text;
  out.Append(repeated);
}

void Replace(const Call& call, std::size_t row, Column& out) {
  const Text text = call[0].GetString(row);
  const Text from = call[1].GetString(row);
  const Text to = call[2].GetString(row);
  if (from.empty()) return out.Append(text);
  thread_local Buffer replaced;
  replaced.Truncate(0);
  std::size_t copied = 0;
  for (std::size_t at = 0; (at = Find(text, from, copied)) != Text::npos; copied = at + from.size()) {
    replaced.Append(text.substr(copied, at - copied));
    replaced.Append(to);
    if (std::ssize(replaced) > kMaxTextBytes) break;
  }
  replaced.Append(text.substr(copied));
  if (FitsOrFail(call, row, std::ssize(replaced))) out.AppendFromBuffer(replaced.view());
}

void Reverse(const Call& call, std::size_t row, Column& out) {
  std::string reversed;
  for (Text text = call[0].GetString(row); !text.empty(); text.remove_suffix(LastCharacter(text).size()))
    reversed += LastCharacter(text);
  out.Append(reversed);
}

void Locate(const Call& call, std::size_t row, Column& out) {
  const Text text = call[1].GetString(row);
  const std::size_t from = call.arguments.size() > 2 ? FirstCharacters(text, NumberAt(call, 2, row) - 1).size() : 0;
  const std::size_t found = text.find(call[0].GetString(row), from);
  out.Append(static_cast<std::int32_t>(found == Text::npos ? 0 : Length(text.substr(0, found)) + 1));
}

// Gives `take` each piece, while it returns true. An empty separator cuts between characters.
template <typename Take>
void ForEachPiece(Text text, Text separator, Take take) {
  while (true) {
    const std::size_t end = separator.empty() ? FirstCharacters(text, 1).size() : Find(text, separator);
    if (!take(text.substr(0, end)) || end >= text.size()) return;
    text.remove_prefix(end + separator.size());
  }
}

void Split(const Call& call, std::size_t row, Column& out) {
  ForEachPiece(call[0].GetString(row), call[1].GetString(row), [&](Text piece) {
    out.child(0).Append(piece);
    return true;
  });
  out.CloseNested();
}

void SplitIndex(const Call& call, std::size_t row, Column& out) {
  std::int64_t to_skip = NumberAt(call, 2, row);
  ForEachPiece(call[0].GetString(row), call[1].GetString(row), [&](Text piece) {
    if (to_skip == 0) out.AppendFromBuffer(piece);
    return to_skip-- > 0;
  });
}

Column Concat(const Call& call) {
  std::string joined;
  return MapPresent(call, [&](std::size_t row, Column& out) {
    joined.clear();
    for (const ColumnPtr& argument : call.arguments) joined += argument->GetString(row);
    if (FitsOrFail(call, row, std::ssize(joined))) out.Append(joined);
  });
}

// Leaves out the NULLs.
Column ConcatWithSeparator(const Call& call) {
  std::string joined;
  return MapPresent(
      {call.arguments.first(1), call.rows, call.result, call.now, call.errors}, [&](std::size_t row, Column& out) {
        joined.clear();
        Text separator;
        for (const ColumnPtr& argument : call.arguments.subspan(1)) {
          if (!argument->IsNull(row))
            joined.append(std::exchange(separator, call[0].GetString(row))).append(argument->GetString(row));
        }
        if (FitsOrFail(call, row, std::ssize(joined))) out.Append(joined);
      });
}

// Values of any type are joined as their text.
Resolver Joiner(Column (*kernel)(const Call&)) {
  return [kernel](const Signature& signature) {
    signature.RequireCount(1, kAnyNumber);
    return Overload{std::vector<Type>(signature.types.size(), TypeKind::kString), TypeKind::kString, kernel};
  };
}

Resolver Digest(const EVP_MD* (*algorithm)()) {
  return RowFunction({TypeKind::kString}, 0, TypeKind::kString,
                     [algorithm](const Call& call, std::size_t row, Column& out) {
                       const Text text = call[0].GetString(row);
                       std::array<unsigned char, EVP_MAX_MD_SIZE> digest{};
                       unsigned size = 0;
                       if (EVP_Digest(text.data(), text.size(), digest.data(), &size, algorithm(), nullptr) != 1)
                         return call.Fail(row, "OpenSSL does not offer this digest");
                       out.Append(ToHex({reinterpret_cast<const char*>(digest.data()), size}));
                     });
}

}  // namespace

void AddStringFunctions(FunctionTable& table) {
  const Type text = TypeKind::kString;
  const Type number = TypeKind::kBigInt;
  table.Define("concat(a, b, ...)", "Joins texts. NULL if any is.", {"||"}) = Joiner(Concat);
  table.Define("concat_ws(separator, a, ...)", "Joins those that are not NULL.") = Joiner(ConcatWithSeparator);
  table.Define("upper(s)", "In upper case.") = ResolveChangeCase<true>;
  table.Define("lower(s)", "In lower case.") = ResolveChangeCase<false>;
  table.Define(
      "trim(s[, characters])",
      "Without spaces, or those characters, at its ends. Also `trim([BOTH, LEADING or TRAILING] characters FROM s)`.") =
      RowFunction({text, text}, 1, text, TrimCharacters<true, true>);
  table.Define("ltrim(s[, characters])", "The same at its start.") =
      RowFunction({text, text}, 1, text, TrimCharacters<true, false>);
  table.Define("rtrim(s[, characters])", "The same at its end.") =
      RowFunction({text, text}, 1, text, TrimCharacters<false, true>);
  table.Define("substring(s, from[, length])", "Also with `FROM` and `FOR`.", {"substr"}) =
      RowFunction({text, number, number}, 1, text, Substring);
  table.Define("lpad(s, length[, padding])", "Padded at its start, or cut, to a length.") =
      RowFunction({text, number, text}, 1, text, Pad<true>);
  table.Define("rpad(s, length[, padding])", "Padded at its end, or cut, to a length.") =
      RowFunction({text, number, text}, 1, text, Pad<false>);
  table.Define("repeat(s, n)", "`n` times over.") = RowFunction({text, number}, 0, text, RepeatText);
  table.Define("replace(s, old, new)", "With every `old` replaced.") =
      RowFunction({text, text, text}, 0, text, Replace);
  table.Define("reverse(s)", "Backward.") = RowFunction({text}, 0, text, Reverse);
  table.Define("position(part IN s)", "Where the part first is, or 0. Also `locate(part, s[, from])`.", {"locate"}) =
      RowFunction({text, text, number}, 1, TypeKind::kInt, Locate);
  table.Define("split(s, separator)", "An array of the parts.") =
      RowFunction({text, text}, 0, Type::Array(text), Split);
  table.Define("split_index(s, separator, n)", "One part, counted from 0.") =
      RowFunction({text, text, number}, 0, text, SplitIndex);
  table.Define("md5(s)", "The hash, in hexadecimal.") = Digest(EVP_md5);
  table.Define("sha256(s)", "The hash, in hexadecimal.") = Digest(EVP_sha256);
  table.Define("sha1(s)", "The hash, in hexadecimal.") = Digest(EVP_sha1);
  table.Define("sha512(s)", "The hash, in hexadecimal.") = Digest(EVP_sha512);
  table.Define("instr(s, part)", "Where the part first is, or 0.") =
      RowFunction({text, text}, 0, TypeKind::kInt, [](const Call& call, std::size_t row, Column& out) {
        const std::array swapped{call.arguments[1], call.arguments[0]};
        Locate({swapped, call.rows, call.result, call.now, call.errors}, row, out);
      });
  table.Define("overlay(s PLACING part FROM n [FOR length])", "With the part in place of those characters.") =
      RowFunction({text, text, number, number}, 1, text, [](const Call& call, std::size_t row, Column& out) {
        const Text whole = call[0].GetString(row);
        const Text start = FirstCharacters(whole, std::max<std::int64_t>(NumberAt(call, 2, row), 1) - 1);
        const Text rest =
            AfterCharacters(whole.substr(start.size()),
                            call.arguments.size() > 3 ? NumberAt(call, 3, row) : Length(call[1].GetString(row)));
        const std::string result = std::string(start).append(call[1].GetString(row)).append(rest);
        if (FitsOrFail(call, row, std::ssize(result))) out.Append(result);
      });
  table.Define("length(s)", "Its characters.", {"char_length", "character_length"}) =
      RowFunction({text}, 0, TypeKind::kInt, [](const Call& call, std::size_t row, Column& out) {
        out.Append(static_cast<std::int32_t>(Length(call[0].GetString(row))));
      });
  table.Define("left(s, n)", "Its first characters.") =
      RowFunction({text, number}, 0, text, [](const Call& call, std::size_t row, Column& out) {
        out.Append(FirstCharacters(call[0].GetString(row), NumberAt(call, 1, row)));
      });
  table.Define("right(s, n)", "Its last characters.") =
      RowFunction({text, number}, 0, text, [](const Call& call, std::size_t row, Column& out) {
        out.Append(AfterCharacters(call[0].GetString(row), Length(call[0].GetString(row)) - NumberAt(call, 1, row)));
      });
  table.Define("starts_with(s, start)", "Whether it does.", {"startswith"}) =
      RowFunction({text, text}, 0, TypeKind::kBoolean, [](const Call& call, std::size_t row, Column& out) {
        out.Append<Boolean>(call[0].GetString(row).starts_with(call[1].GetString(row)));
      });
  table.Define("ends_with(s, end)", "Whether it does.", {"endswith"}) =
      RowFunction({text, text}, 0, TypeKind::kBoolean, [](const Call& call, std::size_t row, Column& out) {
        out.Append<Boolean>(call[0].GetString(row).ends_with(call[1].GetString(row)));
      });
}

}  // namespace weir

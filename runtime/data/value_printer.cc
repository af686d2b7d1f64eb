#include "runtime/data/value_printer.h"

#include <array>
#include <charconv>
#include <cmath>

#include "runtime/base/base64.h"
#include "runtime/data/decimal.h"
#include "runtime/time/duration.h"
#include "runtime/time/timestamp.h"

namespace weir {
namespace {

template <typename T>
void AppendNumber(std::string& out, T value) {
  std::array<char, 32> digits;
  out.append(digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), value).ptr - digits.data());
}

void AppendDouble(std::string& out, double value) {
  if (!std::isfinite(value)) {
    out += std::isnan(value) ? "NaN" : value > 0 ? "Infinity" : "-Infinity";
    return;
  }
  const std::size_t start = out.size();
  // Zero loses its sign here as in state, so that a retraction reads like the row it retracts.
  fmt::format_to(std::back_inserter(out), "{}", value == 0 ? 0.0 : value);
  if (out.find_first_of(".e", start) == std::string::npos) out += ".0";
}

// Eight bytes at a time: a byte below a bound borrows when that is taken from it.
bool NeedsNoEscapes(std::string_view text) {
  constexpr std::uint64_t kEach = 0x0101010101010101;
  if (text.size() < sizeof kEach) return false;
  std::uint64_t borrows = 0;
  for (std::size_t at = 0; at < text.size(); at += sizeof kEach) {
    const auto bytes = Load<std::uint64_t>(&text[std::min(at, text.size() - sizeof kEach)]);
    borrows |= ((bytes - kEach * ' ') | ((bytes ^ kEach * '"') - kEach) | ((bytes ^ kEach * '\\') - kEach)) & ~bytes;
  }
  return (borrows & kEach * 0x80) == 0;
}

void AppendNested(std::string& out, const Column& column, std::size_t row) {
  const TypeKind kind = column.type().kind();
  out.push_back(kind == TypeKind::kArray ? '[' : '{');
  if (kind == TypeKind::kRow) {
    const Schema& fields = column.type().children();
    for (std::size_t i = 0; i < fields.size(); ++i) {
      if (i > 0) out.push_back(',');
      AppendJsonString(out, fields[i].name);
      out.push_back(':');
      AppendJson(out, column.child(i), row);
    }
  } else {
    for (std::size_t element = column.Offset(row); element < column.Offset(row + 1); ++element) {
      if (element > column.Offset(row)) out.push_back(',');
      AppendJson(out, column.child(0), element);
      if (kind == TypeKind::kArray) continue;
      out.push_back(':');
      AppendJson(out, column.child(1), element);
    }
  }
  out.push_back(kind == TypeKind::kArray ? ']' : '}');
}

}  // namespace

void AppendText(std::string& out, const Column& column, std::size_t row) {
  switch (column.type().kind()) {
    case TypeKind::kNull:
      break;
    case TypeKind::kBoolean:
      out += column.IsTrue(row) ? "true" : "false";
      break;
    case TypeKind::kInt:
      return AppendNumber(out, column.Get<std::int32_t>(row));
    case TypeKind::kBigInt:
      return AppendNumber(out, column.Get<std::int64_t>(row));
    case TypeKind::kDecimal:
      return AppendDecimal(out, column.Get<Int128>(row), column.type().scale());
    case TypeKind::kDouble:
      return AppendDouble(out, column.Get<double>(row));
    case TypeKind::kString:
      out += column.GetString(row);
      break;
    case TypeKind::kBytes:
      out += ToBase64(column.GetString(row));
      break;
    case TypeKind::kDate:
      return AppendIsoDate(out, column.Get<std::int32_t>(row));
    case TypeKind::kTimestamp:
      return AppendIsoTimestamp(out, column.Get<Micros>(row));
    case TypeKind::kInterval:
      out += FormatDuration(column.Get<Micros>(row));
      break;
    case TypeKind::kArray:
    case TypeKind::kMap:
    case TypeKind::kRow:
      return AppendNested(out, column, row);
  }
}

void AppendJson(std::string& out, const Column& column, std::size_t row) {
  const Type& type = column.type();
  if (column.IsNull(row)) {
    out += "null";
  } else if (type.kind() == TypeKind::kString) {
    AppendJsonString(out, column.GetString(row));
  } else {
    const bool bare = type.kind() == TypeKind::kDouble
                          ? std::isfinite(column.Get<double>(row))
                          : type.IsNumeric() || type.IsNested() || type.kind() == TypeKind::kBoolean;
    if (!bare) out.push_back('"');
    AppendText(out, column, row);
    if (!bare) out.push_back('"');
  }
}

void AppendJsonString(std::string& out, std::string_view text) {
  out.push_back('"');
  std::size_t copied = 0;
  for (std::size_t i = NeedsNoEscapes(text) ? text.size() : 0; i < text.size(); ++i) {
    const auto c = static_cast<unsigned char>(text[i]);
    if (c >= 0x20 && c != '"' && c != '\\') continue;
    out.append(text.substr(copied, i - copied)).push_back('\\');
    copied = i + 1;
    if (c >= 0x20) {
      out.push_back(text[i]);
    } else {
      out += c == '\n' ? "n" : c == '\t' ? "t" : c == '\r' ? "r" : fmt::format("u{:04x}", c);
    }
  }
  out.append(text.substr(copied)).push_back('"');
}

std::string RowToJson(const Schema& schema, const Batch& batch, std::size_t row) {
  std::string json = "{";
  for (std::size_t i = 0; i < schema.size(); ++i) {
    if (!batch.columns[i]) continue;
    if (json.size() > 1) json.push_back(',');
    AppendJsonString(json, schema[i].name);
    json.push_back(':');
    AppendJson(json, *batch.columns[i], row);
  }
  return json + "}";
}

}  // namespace weir

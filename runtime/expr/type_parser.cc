#include "runtime/expr/type_parser.h"

#include <map>

#include "runtime/base/text.h"
#include "runtime/data/decimal.h"
#include "runtime/time/time_zone.h"

namespace weir {
namespace {

const std::map<std::string, TypeKind> kPlainTypes{{"boolean", TypeKind::kBoolean},
                                                  {"bool", TypeKind::kBoolean},
                                                  {"int", TypeKind::kInt},
                                                  {"integer", TypeKind::kInt},
                                                  {"smallint", TypeKind::kInt},
                                                  {"tinyint", TypeKind::kInt},
                                                  {"bigint", TypeKind::kBigInt},
                                                  {"double", TypeKind::kDouble},
                                                  {"float", TypeKind::kDouble},
                                                  {"string", TypeKind::kString},
                                                  {"varchar", TypeKind::kString},
                                                  {"char", TypeKind::kString},
                                                  {"bytes", TypeKind::kBytes},
                                                  {"varbinary", TypeKind::kBytes},
                                                  {"binary", TypeKind::kBytes},
                                                  {"real", TypeKind::kDouble},
                                                  {"date", TypeKind::kDate},
                                                  {"timestamp", TypeKind::kTimestamp},
                                                  {"timestamp_ltz", TypeKind::kTimestamp},
                                                  {"interval", TypeKind::kInterval},
                                                  {"null", TypeKind::kNull}};

Type ParseNested(Tokens& tokens, int depth);

Type ParseDecimalType(Tokens& tokens) {
  if (!tokens.Accept("(")) tokens.FailExpecting("the digits and the decimal places, as in \"decimal(12,2)\"");
  const int precision = tokens.ExpectInteger(1, kMaxDecimalDigits, "a number of digits");
  const int scale = tokens.Accept(",") ? tokens.ExpectInteger(0, precision, "a number of decimal places") : 0;
  tokens.Expect(")");
  return Type::Decimal(precision, scale);
}

Type ParseRowType(Tokens& tokens, int depth) {
  const bool round = tokens.Accept("(");
  if (!round) tokens.Expect("<");
  Schema fields;
  do {
    const Token& name = tokens.ExpectName("a field's name");
    if (FindField(fields, name.text))
      throw TextError(name.offset, fmt::format("the field {} is there twice", Quote(name.text)));
    fields.push_back({name.text, ParseNested(tokens, depth + 1)});
  } while (tokens.Accept(","));
  tokens.Expect(round ? ")" : ">");
  return Type::Row(std::move(fields));
}

Type ParseBare(Tokens& tokens, int depth) {
  const Token& word = tokens.ExpectName("a type");
  if (depth > kMaxTypeDepth)
    throw TextError(word.offset, fmt::format("types nest deeper than the limit of {} levels", kMaxTypeDepth));
  if (word.Is("decimal") || word.Is("numeric") || word.Is("dec"))
    return tokens.Peek().Is("(") || !tokens.in_query() ? ParseDecimalType(tokens) : Type::Decimal(10, 0);
  if (word.Is("row")) return ParseRowType(tokens, depth);
  if (word.Is("array") || word.Is("map")) {
    tokens.Expect("<");
    if (word.Is("map")) {
      const std::size_t key_offset = tokens.Peek().offset;
      if (ParseNested(tokens, depth + 1) != TypeKind::kString)
        throw TextError(key_offset, "a map's keys must be strings");
      tokens.Expect(",");
    }
    Type element = ParseNested(tokens, depth + 1);
    tokens.Expect(">");
    return word.Is("map") ? Type::Map(std::move(element)) : Type::Array(std::move(element));
  }
  // In a query, a time of day is text such as 10:30:00.
  const auto found = kPlainTypes.find(word.Is("time") && tokens.in_query() ? "string" : AsciiLower(word.text));
  if (found == kPlainTypes.end()) {
    throw TextError(word.offset,
                    fmt::format("unknown type {}{}", Quote(word.text),
                                Suggest(word.text, {"boolean", "int", "bigint", "double", "decimal", "string", "bytes",
                                                    "date", "timestamp", "array", "map", "row"})));
  }
  if (word.Is("double")) tokens.Accept("precision");
  if (word.Is("timestamp_ltz") && tokens.Peek(1).kind == Token::Kind::kString && tokens.Accept("(")) {
    const Token& zone = tokens.Next();
    tokens.Expect(")");
    return Type::Instant(CheckedZone(zone.text, zone.offset));
  }
  // Lengths and precisions are accepted as SQL writes them. Strings have no bound, and timestamps are microseconds.
  if (tokens.Accept("(")) {
    tokens.ExpectInteger(0, INT32_MAX, "a length");
    tokens.Expect(")");
  }
  bool is_instant = word.Is("timestamp_ltz");
  if (word.Is("timestamp") && (tokens.Peek(1).Is("local") || tokens.Peek(1).Is("time")) &&
      (tokens.Accept("with") || tokens.Accept("without"))) {
    is_instant = tokens.Accept("local");
    tokens.Expect("time");
    tokens.Expect("zone");
  }
  return is_instant ? Type::Instant(tokens.local_zone()) : found->second;
}

// Every type is nullable, whatever is declared.
Type ParseNested(Tokens& tokens, int depth) {
  Type type = ParseBare(tokens, depth);
  if (tokens.Peek(1).Is("null") && tokens.Accept("not")) tokens.Next();
  return type;
}

}  // namespace

std::string CheckedZone(const std::string& name, std::size_t offset) {
  const std::string zone = name.starts_with("GMT+") || name.starts_with("GMT-") ? name.substr(3) : name;
  try {
    return zone == "GMT" || zone == "UTC" || zone == "Etc/UTC" || TimeZone::Named(zone).IsUtc() ? "" : zone;
  } catch (const Error& error) {
    throw TextError(offset, error.what());
  }
}

Type ParseType(Tokens& tokens) { return ParseNested(tokens, 0); }

Type ParseType(std::string_view text) {
  Tokens tokens(text);
  Type type = ParseType(tokens);
  if (tokens.Peek().kind != Token::Kind::kEnd) tokens.FailExpecting("the end of the type");
  return type;
}

}  // namespace weir

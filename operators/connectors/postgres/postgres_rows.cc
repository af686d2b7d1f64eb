#include "operators/connectors/postgres/postgres_rows.h"

#include <charconv>

#include "runtime/base/base64.h"
#include "runtime/base/text.h"
#include "runtime/data/value_printer.h"
#include "runtime/expr/type_parser.h"

namespace weir {
namespace {

std::string FromHex(std::string_view digits) {
  std::string bytes;
  for (std::size_t at = 0; at + 1 < digits.size(); at += 2) {
    unsigned byte = 0;
    std::from_chars(&digits[at], &digits[at] + 2, byte, 16);
    bytes.push_back(static_cast<char>(byte));
  }
  return bytes;
}

void AppendValue(std::string& json, std::string_view text, const Type& type) {
  if (type == TypeKind::kBoolean && (text == "t" || text == "f")) return void(json += text == "t" ? "true" : "false");
  if (type == TypeKind::kBytes)
    return AppendJsonString(json, ToBase64(text.starts_with("\\x") ? FromHex(text.substr(2)) : text));
  AppendJsonString(json, text);
}

// Takes one array, as in {1,NULL,"a \"b\""}, from the start of `text`.
void AppendArray(std::string& json, std::string_view& text, const Type& element) {
  json.push_back('[');
  for (text.remove_prefix(1); !text.empty() && text[0] != '}';) {
    if (text[0] == ',') {
      json.push_back(',');
      text.remove_prefix(1);
    } else if (text[0] == '{') {
      AppendArray(json, text, element.kind() == TypeKind::kArray ? element.children()[0].type : element);
    } else {
      const bool quoted = text[0] == '"';
      std::string item;
      std::size_t at = quoted ? 1 : 0;
      for (; at < text.size() && (quoted ? text[at] != '"' : text[at] != ',' && text[at] != '}'); ++at)
        item.push_back(text[text[at] == '\\' && at + 1 < text.size() ? ++at : at]);
      text.remove_prefix(std::min(at + (quoted ? 1 : 0), text.size()));
      !quoted&& item == "NULL" ? void(json += "null") : AppendValue(json, item, element);
    }
  }
  text.remove_prefix(text.empty() ? 0 : 1);
  json.push_back(']');
}

}  // namespace

RowsFromTable::RowsFromTable(const proto::Source& source, const TableFacts& table) {
  for (const proto::ReadColumn& column : source.columns()) {
    if (!column.used() || !column.metadata().empty()) continue;
    fields_.push_back({column.name(), ParseType(column.type())});
    columns_.push_back(table.Named(column.name()));
  }
}

std::string RowsFromTable::SelectList() const {
  std::string list;
  for (const TableFacts::Column& column : columns_) list += ", t." + column.quoted;
  return list;
}

std::string RowsFromTable::ToJson(const std::function<std::optional<std::string_view>(std::size_t)>& value_of) const {
  std::string json = "{";
  for (std::size_t i = 0; i < fields_.size(); ++i) {
    std::optional<std::string_view> text = value_of(i);
    if (!text) continue;
    if (json.size() > 1) json.push_back(',');
    AppendJsonString(json, fields_[i].name);
    json.push_back(':');
    const Type& type = fields_[i].type;
    if (type.kind() == TypeKind::kArray && columns_[i].type.ends_with("[]")) {
      text->remove_prefix(std::min(text->find('{'), text->size() - 1));  // Its bounds may come first.
      AppendArray(json, *text, type.children()[0].type);
    } else if (type.IsNested() && columns_[i].type.starts_with("json")) {
      json += *text;
    } else {
      AppendValue(json, *text, type);
    }
  }
  return json + "}";
}

RowsToTable::RowsToTable(const Schema& schema, Selection columns, std::vector<TableFacts::Column> targets)
    : columns_(std::move(columns)), targets_(std::move(targets)), from_("json_to_recordset($1) AS r(n int") {
  for (std::size_t i = 0; i < columns_.size(); ++i) {
    const Type& type = schema[columns_[i]].type;
    if (type == Type::Array(TypeKind::kBytes) && targets_[i].type == "bytea[]") {
      from_ += fmt::format(", c{} text[]", i);
      values_.push_back(fmt::format(
          "CASE WHEN r.c{0} IS NOT NULL THEN ARRAY(SELECT decode(x, 'base64') FROM unnest(r.c{0}) x) END", i));
      continue;
    }
    from_ += fmt::format(", c{} {}", i, type.IsNested() ? targets_[i].type : "text");
    values_.push_back(type == TypeKind::kBytes ? fmt::format("decode(r.c{}, 'base64')::{}", i, targets_[i].type)
                                               : fmt::format("r.c{}::{}", i, targets_[i].type));
  }
  from_ += ")";
}

std::string RowsToTable::Condition() const {
  Words equalities;
  for (std::size_t i = 0; i < targets_.size(); ++i)
    equalities.push_back(fmt::format("t.{} = {}", targets_[i].quoted, values_[i]));
  return Join(equalities, " AND ");
}

std::string RowsToTable::ToJson(const Batch& batch, Rows rows) const {
  std::string json = "[";
  for (const std::uint32_t row : rows) {
    json += fmt::format(R"({}{{"n":{})", json.size() > 1 ? "," : "", row);
    for (std::size_t i = 0; i < columns_.size(); ++i)
      AppendJson(json += fmt::format(R"(,"c{}":)", i), *batch.columns[columns_[i]], row);
    json.push_back('}');
  }
  return json + "]";
}

void Bisect(Rows rows, const std::function<void(Rows)>& attempt, RowErrors& errors) {
  if (rows.empty()) return;
  try {
    return attempt(rows);
  } catch (const BadValues& error) {
    if (rows.size() == 1) return errors.push_back({rows[0], error.what()});
  }
  Bisect(rows.first(rows.size() / 2), attempt, errors);
  Bisect(rows.subspan(rows.size() / 2), attempt, errors);
}

}  // namespace weir

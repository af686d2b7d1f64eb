#include "operators/formats/format_settings.h"

#include "operators/formats/text_stream.h"
#include "runtime/base/text.h"

namespace weir {
namespace {

using proto::Format;

std::string ReadDelimiter(const Setting& setting) {
  const std::string& text = setting.AsText();
  if (text == "\\t" || text == "tab") return "\t";
  if (text.size() != 1 || text[0] == '"' || text[0] == '\n' || text[0] == '\r') {
    setting.Fail(fmt::format(R"(expected one ASCII character, such as ";" or "\t", but found {})", Quote(text)));
  }
  return text;
}

}  // namespace

Words ReadFormatKeys() { return {"format", "delimiter", "header", "null_values", "encoding"}; }
Words WriteFormatKeys() { return {"format", "delimiter", "header", "escape_formulas"}; }

std::optional<Format::Kind> FormatOfName(std::string_view path) {
  for (std::string name = AsciiLower(path.substr(path.rfind('/') + 1)); name.find('.') != std::string::npos;
       name.resize(name.rfind('.'))) {
    const std::string extension = name.substr(name.rfind('.'));
    if (extension == ".jsonl" || extension == ".json" || extension == ".ndjson") return Format::JSON;
    if (extension == ".csv" || extension == ".tsv") return Format::CSV;
    if (extension == ".parquet") return Format::PARQUET;
  }
  return std::nullopt;
}

Format ReadFormat(const Setting& node, Format::Kind fallback, const Words& names) {
  Format format;
  const std::string name = node.ChoiceOr("format", names, NameOf(fallback));
  format.set_debezium(name == "debezium-json");
  format.set_kind(KindNamed(name));
  for (const char* key : {"delimiter", "header", "escape_formulas"}) {
    if (format.kind() != Format::CSV) node.Forbid(key, fmt::format("this is for CSV, and the format is {}", name));
  }
  if (format.kind() != Format::CSV && format.kind() != Format::JSON)
    node.Forbid("null_values", fmt::format("this is for CSV and JSON, and the format is {}", name));
  if (format.kind() == Format::PARQUET) node.Forbid("encoding", "this is for text, and the format is parquet");
  if (const Setting* delimiter = node.Find("delimiter")) format.set_delimiter(ReadDelimiter(*delimiter));
  format.set_no_header(!node.BoolOr("header", true));
  format.set_escape_formulas(node.BoolOr("escape_formulas", false));
  if (const Setting* values = node.Find("null_values")) {
    // YAML reads a bare NULL as nothing.
    for (const Setting& value : values->Items())
      format.add_null_values(value.shape == Setting::Shape::kNothing ? value.text : value.AsText());
  }
  if (const Setting* encoding = node.Find("encoding")) {
    encoding->Read(CheckEncoding);
    if (!EqualsIgnoringCase(encoding->text, "utf-8")) format.set_encoding(encoding->text);
  }
  return format;
}

std::string NameOf(Format::Kind kind) { return AsciiLower(Format::Kind_Name(kind)); }

std::string NameOf(const Format& format) { return format.debezium() ? "debezium-json" : NameOf(format.kind()); }

Format::Kind KindNamed(const std::string& name) {
  for (int kind = 0; kind < Format::Kind_ARRAYSIZE; ++kind) {
    if (NameOf(static_cast<Format::Kind>(kind)) == name) return static_cast<Format::Kind>(kind);
  }
  return Format::JSON;
}

}  // namespace weir

#include "operators/formats/encoder.h"

#include <algorithm>

#include "runtime/base/text.h"
#include "runtime/data/value_printer.h"

namespace weir {

Encoder::Encoder(proto::Format format, const Schema& schema, bool changelog)
    : format_(std::move(format)),
      changelog_(changelog && !format_.debezium()),
      delimiter_(format_.delimiter().empty() ? ',' : format_.delimiter()[0]) {
  if (changelog) header_ = std::string(kKindColumn) + delimiter_;
  for (const Field& field : schema) {
    std::string& prefix = prefixes_.emplace_back(prefixes_.empty() && !changelog_ ? "{" : ",");
    AppendJsonString(prefix, field.name);
    prefix.push_back(':');
    AppendCell(header_, field.name, true);
    header_.push_back(&field == &schema.back() ? '\n' : delimiter_);
  }
  if (format_.kind() != proto::Format::CSV || format_.no_header()) header_.clear();
}

void Encoder::Append(std::string& out, const Batch& batch, std::size_t row) const {
  if (format_.kind() == proto::Format::CSV) {
    AppendCsv(out, batch, row);
  } else if (format_.kind() == proto::Format::RAW) {
    if (!batch.columns[0]->IsNull(row)) out += batch.columns[0]->GetString(row);
  } else {
    const bool deletes = IsRetraction(batch.KindAt(row));
    if (format_.debezium()) out += deletes ? R"({"before":)" : R"({"before":null,"after":)";
    if (changelog_)
      out.append("{\"").append(kKindColumn).append("\":\"").append(ToString(batch.KindAt(row))).push_back('"');
    for (std::size_t i = 0; i < prefixes_.size(); ++i) AppendJson(out.append(prefixes_[i]), *batch.columns[i], row);
    out.push_back('}');
    if (format_.debezium()) out += deletes ? R"(,"after":null,"op":"d"})" : R"(,"op":"c"})";
  }
  out.push_back('\n');
}

void Encoder::AppendCsv(std::string& out, const Batch& batch, std::size_t row) const {
  const std::size_t start = out.size();
  if (changelog_) AppendCell(out, ToString(batch.KindAt(row)), true);
  std::string text;
  for (std::size_t i = 0; i < batch.columns.size(); ++i) {
    const Column& column = *batch.columns[i];
    if (i > 0 || changelog_) out.push_back(delimiter_);
    if (column.IsNull(row)) continue;
    text.clear();
    AppendText(text, column, row);
    AppendCell(out, text, column.type().IsVariableWidth());
  }
  if (out.size() == start) out += "\"\"";  // A blank line would be no row.
}

void Encoder::AppendCell(std::string& out, std::string_view text, bool is_users_text) const {
  const auto starts_formula = [](std::string_view cell) {
    return !cell.empty() && std::string_view("=+-@\t\r").find(cell[0]) != std::string_view::npos;
  };
  const bool escapes =
      format_.escape_formulas() && is_users_text && (starts_formula(text) || starts_formula(Trim(text)));
  const bool needs_quotes = text.empty() || escapes || std::ranges::any_of(text, [&](char c) {
                              return c == delimiter_ || c == '"' || c == '\n' || c == '\r';
                            });
  if (!needs_quotes) {
    out += text;
    return;
  }
  out.append(escapes ? "\"'" : "\"").append(ReplaceAll(text, "\"", "\"\"")).push_back('"');
}

}  // namespace weir

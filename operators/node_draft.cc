#include "operators/node_draft.h"

#include <algorithm>
#include <filesystem>

#include "runtime/base/confinement.h"
#include "runtime/base/path_text.h"
#include "runtime/base/secret.h"
#include "runtime/base/text.h"
#include "runtime/storage/storage.h"

namespace weir {

void NodeDraft::AddErrorsOutput(const Stream& input) {
  outputs.push_back({"errors", input.Untimed({{"row", TypeKind::kString}, {"reason", TypeKind::kString}})});
  counters.emplace_back("errors");
}

void NodeDraft::Reads(const Bound& bound) {
  bound.CollectColumns(reads);
  if (bound.reads_clock) variations.push_back(fmt::format("{} reads the clock", bound.expression.text()));
  if (std::any_of(bound.expression.steps().begin(), bound.expression.steps().end(),
                  [](const auto& step) { return step.has_user(); }))
    variations.push_back(
        fmt::format("{} calls a user's code, which may read the clock or the outside", bound.expression.text()));
}

std::string JobOptions::Resolve(const Setting& path) const {
  const std::string& text = path.AsText();
  if (text.empty() || text.find('\0') != std::string::npos) path.Fail("expected a path");
  std::string resolved = text.find("://") != std::string::npos ? path.Read(CheckedS3Path)
                                                               : NormalPath(std::filesystem::path(folder) / text);
  path.Check([&] { CheckPathIsAllowed(resolved); });
  return resolved;
}

std::string JobOptions::SecretText(const Setting& map, std::string_view key) const {
  const Setting* given = map.Find(key);
  if (given == nullptr) return "";
  return given->Check([this, &text = given->AsSecretText()] { return AnchorSecretText(text, folder); });
}

Selection ColumnsNamed(const Setting& names, const Schema& schema) {
  Selection columns;
  for (const Setting& name : names.Items()) {
    const std::optional<std::size_t> index = FindField(schema, name.AsText());
    if (!index) name.Fail(fmt::format("unknown column {}{}", Quote(name.text), Suggest(name.text, FieldNames(schema))));
    if (std::ranges::find(columns, *index) != columns.end())
      name.Fail(fmt::format("the column {} is there twice", Quote(name.text)));
    columns.push_back(*index);
  }
  return columns;
}

Schema FieldsAt(const Schema& schema, Rows columns) {
  Schema fields;
  for (const std::uint32_t column : columns) fields.push_back(schema[column]);
  return fields;
}

void RequireTime(const Setting& place, const Stream& input, std::string_view or_else) {
  if (!input.timed)
    place.FailAtKey(
        fmt::format("the input has no event time; give its source \"time: {{column: ...}}\", or {}", or_else));
}

void RefuseRevisions(const Setting& place, const Stream& input, std::string_view what) {
  if (!input.revises) return;
  place.FailAtKey(
      fmt::format("{} cannot take an input that revises its rows; remove allowed_lateness and emit_every from the "
                  "windows before it",
                  what));
}

}  // namespace weir

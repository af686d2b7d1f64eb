#include "operators/formats/record_builder.h"

#include "runtime/base/base64.h"
#include "runtime/expr/type_parser.h"

namespace weir {
namespace {

constexpr std::size_t kTypicalRecordBytes = 128;

FieldReader ReaderOf(const Field& field, const std::string& path, const std::string& format, const TimeZone& zone) {
  // A date is the same in every zone.
  FieldReader reader{field.name, path, field.type,
                     ValueParser(field.type, {format, field.type == TypeKind::kDate ? TimeZone() : zone})};
  reader.is_plain_time = field.type.kind() == TypeKind::kTimestamp && format.empty() && zone.IsUtc();
  for (const Field& child : field.type.children()) {
    reader.children.push_back(
        ReaderOf(child, field.type.kind() == TypeKind::kRow ? path + "." + child.name : path, format, zone));
  }
  return reader;
}

}  // namespace

FieldReader FieldReader::For(const proto::Source& source) {
  const TimeZone zone = TimeZone::Named(source.timezone());
  Schema schema;
  std::vector<FieldReader> columns;
  for (const proto::ReadColumn& column : source.columns()) {
    schema.push_back({column.name(), ParseType(column.type())});
    columns.push_back(ReaderOf(schema.back(), column.name(), column.format(), zone));
    columns.back().used = column.used();
  }
  return {.type = Type::Row(schema), .parser = ValueParser({}), .children = std::move(columns)};
}

std::string FieldReader::Complaint(std::string_view cause) const {
  return fmt::format("column {}: {}", Quote(path), cause);
}

bool FieldReader::AppendBytesOrComplain(std::string_view text, Column& into, std::string& complaint) const {
  const std::optional<std::string> bytes = type == TypeKind::kBytes ? FromBase64(text) : std::nullopt;
  if (bytes) into.Append(*bytes);
  if (!bytes)
    complaint =
        Complaint(type == TypeKind::kBytes ? Quote(text) + " is not Base64, which bytes need" : parser.Complaint(text));
  return bytes.has_value();
}

RecordBuilder::RecordBuilder(const FieldReader& fields, std::string_view text) : text_(text), row_(fields.type) {
  const std::size_t expected = text.size() / kTypicalRecordBytes;
  records_.origins.reserve(expected);
  for (std::uint32_t i = 0; i < fields.children.size(); ++i) {
    if (!fields.children[i].used) continue;
    used_.push_back(&row_.child(i));
    row_.child(i).Reserve(expected, text.size() / fields.children.size());
  }
}

void RecordBuilder::End(std::string_view record, std::uint32_t line, std::string& complaint) {
  if (!complaint.empty()) {
    for (Column* column : used_) column->Truncate(std::min(size_, column->size()));
    records_.malformed.push_back({static_cast<std::uint32_t>(size_), std::exchange(complaint, {})});
  }
  End(record, line);
}

Records RecordBuilder::Finish(std::int64_t lines) {
  records_.lines = lines;
  records_.batch.rows = size();
  records_.batch.columns.resize(row_.type().children().size());
  for (Column* column : used_) records_.batch.columns[column - &row_.child(0)] = Share(std::move(*column));
  return std::move(records_);
}

}  // namespace weir

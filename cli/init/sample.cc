#include "cli/init/sample.h"

#include <algorithm>
#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>

#include "operators/connectors/file/file_listing.h"
#include "operators/connectors/file/source_file.h"
#include "operators/formats/csv_scanner.h"
#include "operators/formats/format_settings.h"
#include "operators/formats/parquet/parquet.h"
#include "operators/formats/record_builder.h"
#include "operators/formats/text_stream.h"
#include "runtime/data/value_printer.h"

namespace weir {
namespace {

namespace json = boost::json;
using Shape = SampledField::Shape;

constexpr std::size_t kSampleBytes = 8 << 20;
constexpr std::size_t kMaxFields = 1000;
constexpr std::size_t kMaxDepth = 8;
constexpr std::size_t kRecordsToFindShape = 200;

std::unique_ptr<SourceFile> OpenFile(const std::string& path) {
  proto::FileSplit split;
  split.set_path(path);
  return SourceFile::Open(split, {});
}

// A column with no name, or with another's, cannot be asked for.
void DropAmbiguous(std::vector<SampledField>& fields) {
  std::map<std::string, int> uses;
  for (const SampledField& field : fields) ++uses[field.name];
  std::erase_if(fields, [&](const SampledField& field) { return field.name.empty() || uses[field.name] > 1; });
}

std::string ReadStart(const std::string& path, const std::string& encoding) {
  PeekableStream text(OpenText(OpenFile(path)->Bytes(), path, encoding, false));
  return std::string(text.Peek(kSampleBytes));
}

void AddValue(SampledField& field, const json::value& value, std::size_t depth);

void AddMembers(std::vector<SampledField>& fields, const json::object& object, std::size_t depth) {
  for (const auto& member : object) {
    auto field = std::ranges::find(fields, std::string_view(member.key()), &SampledField::name);
    if (field == fields.end() && (fields.size() == kMaxFields || member.key().empty())) continue;
    if (field == fields.end()) field = fields.insert(field, {.name = member.key()});
    AddValue(*field, member.value(), depth);
  }
}

void AddValue(SampledField& field, const json::value& value, std::size_t depth) {
  if (value.is_null()) return;
  const Shape shape = value.is_object() ? Shape::kObject : value.is_array() ? Shape::kArray : Shape::kPlain;
  field.shape = (field.present++ > 0 && field.shape != shape) || depth == kMaxDepth ? Shape::kMixed : shape;
  if (field.shape == Shape::kObject) AddMembers(field.children, value.as_object(), depth + 1);
  if (field.shape == Shape::kArray) {
    field.children.resize(1);
    for (const json::value& element : value.as_array()) AddValue(field.children[0], element, depth + 1);
  }
  if (field.shape != Shape::kPlain) return;
  field.quoted = field.quoted || value.is_string();
  field.values.push_back(value.is_string() ? std::string(value.as_string()) : json::serialize(value));
}

void SampleJson(std::string_view text, Sample& sample) {
  ForEachLine(text, [&](std::string_view line, std::uint32_t) {
    boost::system::error_code malformed;
    const json::value record = json::parse(line, malformed);
    ++(record.is_object() ? sample.rows : sample.malformed);
    if (record.is_object()) AddMembers(sample.fields, record.as_object(), 0);
  });
}

struct CsvShape {
  char delimiter = ',';
  std::size_t cells = 1;
  std::size_t records = 0;
};

// The delimiter that gives the most records the same number of cells, and more than one. Of equals, the one that
// gives the most cells.
CsvShape FindShape(std::string_view text) {
  CsvShape best;
  for (const char delimiter : kCsvDelimiters) {
    std::map<std::size_t, std::size_t> records_by_cells;
    CsvScanner scanner(text, delimiter);
    for (std::size_t seen = 0; seen < kRecordsToFindShape && scanner.Next();) {
      if (scanner.IsBlank()) continue;
      ++seen;
      ++records_by_cells[scanner.cells().size()];
    }
    for (const auto& [cells, records] : records_by_cells) {
      const bool is_stray = records == 1 && records_by_cells.contains(1) && records_by_cells.at(1) > 2;
      if (cells > 1 && !is_stray && std::tie(records, cells) > std::tie(best.records, best.cells))
        best = {delimiter, cells, records};
    }
  }
  return best;
}

// A spreadsheet pads a title with empty cells. Above a row of numbers, it is a header that names one column.
bool IsTitle(CsvScanner scanner) {
  const auto has_text = [](std::string_view cell) { return !Trim(cell).empty(); };
  const auto is_number = [](std::string_view cell) {
    return cell.find_first_not_of("0123456789.+- ") == std::string_view::npos;
  };
  const std::vector<std::string_view>& cells = scanner.cells();
  if (cells.size() == 1 || !has_text(cells[0]) || std::ranges::count_if(cells, has_text) > 1) return false;
  return !scanner.Next() || scanner.IsBlank() || !std::ranges::all_of(scanner.cells(), is_number);
}

void SampleCsv(std::string_view text, Sample& sample) {
  const CsvShape shape = FindShape(text);
  for (CsvScanner scanner(text, shape.delimiter); scanner.Next();) {
    const std::vector<std::string_view>& cells = scanner.cells();
    if (scanner.IsBlank() || scanner.record().starts_with("sep=")) continue;
    if (cells.size() != shape.cells) {
      const bool is_only_padded = cells.size() > shape.cells && Trim(cells.back()).empty();
      sample.malformed += sample.fields.empty() || is_only_padded ? 0 : 1;
      continue;
    }
    if (sample.fields.empty()) {
      if (IsTitle(scanner)) continue;
      for (const std::string_view cell : cells) sample.fields.push_back({.name = std::string(TrimHeader(cell))});
      continue;
    }
    ++sample.rows;
    for (std::size_t i = 0; i < cells.size(); ++i) {
      if (Trim(cells[i]).empty()) continue;
      sample.fields[i].values.emplace_back(Trim(cells[i]));
      ++sample.fields[i].present;
    }
  }
  DropAmbiguous(sample.fields);
}

// Only the values that can be a key or a time are kept.
SampledField SampleColumn(const std::string& name, const Column& column) {
  const Type& type = column.type();
  if (type == TypeKind::kNull) return {.name = name};
  SampledField field{
      .name = name, .shape = type.kind() == TypeKind::kRow ? Shape::kObject : Shape::kPlain, .type = type};
  for (std::size_t i = 0; field.shape == Shape::kObject && i < type.children().size(); ++i)
    field.children.push_back(SampleColumn(type.children()[i].name, column.child(i)));
  for (std::size_t row = 0; row < column.size(); ++row) {
    if (column.IsNull(row)) continue;
    if (type == TypeKind::kString || (type == TypeKind::kTimestamp && IsValidTimestamp(column.Get<Micros>(row))))
      AppendText(field.values.emplace_back(), column, row);
  }
  return field;
}

Sample SampleParquet(const std::string& path, const SourceFile& file) {
  Sample sample{.format = proto::Format::PARQUET};
  const auto read = [&](std::uint64_t offset, std::size_t size) { return file.BytesAt(offset, size); };
  for (const ParquetColumn& column : ReadParquetStart(path, file.Size(), read)) {
    sample.rows = column.values->size();
    sample.fields.push_back(SampleColumn(column.name, *column.values));
  }
  DropAmbiguous(sample.fields);
  if (sample.fields.empty()) Throw(Fault::kInvalid, "{} has no rows to learn from", path);
  return sample;
}

// CSV can start with the same letters, but does not end with them too.
bool IsParquet(const std::string& path, const SourceFile& file) {
  constexpr std::string_view kMagic = "PAR1";
  return file.BytesAt(0, kMagic.size()) == kMagic &&
         (FormatOfName(path) == proto::Format::PARQUET ||
          file.BytesAt(file.Size() - kMagic.size(), kMagic.size()) == kMagic);
}

}  // namespace

Sample SampleFile(const std::string& path) {
  if (!FileFacts::Of(path)) Throw(Fault::kInvalid, "{} is not a file", path);
  if (const auto file = OpenFile(path); IsParquet(path, *file)) {
    try {
      return SampleParquet(path, *file);
    } catch (const Error& error) {
      throw Error(Fault::kInvalid, error.what());
    }
  }
  if (FormatOfName(path) == proto::Format::PARQUET)
    Throw(Fault::kInvalid, "{} is named as Parquet, and does not start as Parquet does", path);
  Sample sample;
  std::string text = ReadStart(path, "");
  sample.other_encoding = !IsUtf8(text.size() < kSampleBytes ? text : text.substr(0, text.rfind('\n')));
  if (sample.other_encoding) text = ReadStart(path, "windows-1252");
  sample.whole = text.size() < kSampleBytes;
  if (!sample.whole && text.find('\n') == std::string::npos && text.find('\0') == std::string::npos)
    Throw(Fault::kInvalid, "the first line of {} is longer than the {} MiB that are sampled", path, kSampleBytes >> 20);
  if (!sample.whole) text.resize(text.rfind('\n') + 1);
  if (text.find('\0') != std::string::npos || !IsUtf8(text))
    Throw(Fault::kInvalid, "{} is not text; Weir reads JSON Lines, CSV and Parquet", path);
  const std::string_view start = Trim(text).substr(0, 1);
  sample.format = start == "{" ? proto::Format::JSON
                               : FormatOfName(path).value_or(start == "[" ? proto::Format::JSON : proto::Format::CSV);
  sample.format == proto::Format::JSON ? SampleJson(text, sample) : SampleCsv(text, sample);
  if (!sample.fields.empty()) return sample;
  if (sample.format == proto::Format::CSV || start.empty())
    Throw(Fault::kInvalid, "{} has no header and no rows to learn from", path);
  Throw(Fault::kInvalid, "{} has no line that is a whole JSON object; jq -c '{}' turns such JSON into JSON Lines", path,
        start == "[" ? ".[]" : ".");
}

}  // namespace weir

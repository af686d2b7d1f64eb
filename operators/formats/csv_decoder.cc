#include <algorithm>

#include "operators/formats/csv_scanner.h"
#include "operators/formats/decoder.h"
#include "operators/formats/json_reader.h"
#include "runtime/config/setting.h"

namespace weir {
namespace {

constexpr std::uint32_t kMaxLinesAboveHeader = 1000;

class CsvDecoder final : public Decoder {
 public:
  CsvDecoder(const proto::Source& source, proto::Format format)
      : fields_(FieldReader::For(source)), format_(std::move(format)) {}

  std::optional<std::size_t> ReadHeader(std::string_view text, bool whole) override {
    if (format_.no_header()) {
      Adopt({.delimiter = format_.delimiter().empty() ? ',' : format_.delimiter()[0],
             .names = Words(fields_.children.size(), "?"),
             .cell_of_field = RowRange(0, fields_.children.size())});
      return 0;
    }
    std::optional<Header> best;
    bool searched_all = whole;
    for (const char delimiter : format_.delimiter().empty() ? kCsvDelimiters : format_.delimiter()) {
      for (CsvScanner scanner(text, delimiter); scanner.Next() && (whole || scanner.terminated());) {
        if (scanner.IsBlank()) continue;
        Header header = Match(scanner, delimiter);
        const bool complete = header.missing.empty();
        if (!best || header.Rank() < best->Rank()) best = std::move(header);
        searched_all = searched_all || scanner.lines() > kMaxLinesAboveHeader;
        if (complete || scanner.lines() > kMaxLinesAboveHeader) break;
      }
    }
    if (best && best->missing.empty()) return Adopt(*best);
    // In a file that still grows, a line with half the names and a row below it is a header with a mistake.
    const bool is_mistaken = best && 2 * best->missing.size() <= fields_.children.size() &&
                             text.find('\n', best->end) != std::string_view::npos;
    if (!searched_all && !is_mistaken) return std::nullopt;
    if (!best) return text.size();
    Throw(Fault::kPermanent, "{}: no header names all the schema's columns; this line is the nearest, and lacks {}{}{}",
          best->line, Quote(best->missing[0]), Suggest(best->missing[0], best->names),
          std::ranges::all_of(best->names, IsUtf8) ? "" : "; " + std::string(kNotUtf8));
  }

  std::size_t WholeRecords(std::string_view text) const override {
    if (text.find('"') == std::string_view::npos) return Decoder::WholeRecords(text);
    std::size_t whole = 0;
    for (CsvScanner scanner(text, delimiter_); scanner.Next() && scanner.terminated();) whole = scanner.offset();
    return whole;
  }

  Records Decode(std::string_view text) const override {
    RecordBuilder records(fields_, text);
    JsonReader json(format_);
    const bool all_utf8 = IsUtf8(text);
    std::string complaint;
    CsvScanner scanner(text, delimiter_, padded_);
    for (std::uint32_t line = 0; scanner.Next(); line = scanner.lines()) {
      // With one column, that is how an empty value is told from a blank line.
      if (scanner.IsBlank() && (most_cells_ > 1 || scanner.record() != R"("")")) continue;
      ReadRecord(scanner, all_utf8, json, records, complaint);
      records.End(scanner.record(), line, complaint);
    }
    return records.Finish(scanner.lines());
  }

  Records DecodeEach(const Payloads& payloads) const override {
    RecordBuilder records(fields_, payloads.text->view());
    JsonReader json(format_);
    std::string complaint;
    for (std::uint32_t i = 0; i < payloads.size(); ++i) {
      CsvScanner scanner(payloads[i], delimiter_);
      const bool has_row = scanner.Next();
      if (has_row) ReadRecord(scanner, false, json, records, complaint);
      if (!has_row || scanner.Next()) complaint = "expected one row in the message";
      records.End(payloads[i], i, complaint);
    }
    return records.Finish(std::ssize(payloads));
  }

 private:
  void ReadRecord(const CsvScanner& scanner, bool all_utf8, JsonReader& json, RecordBuilder& records,
                  std::string& complaint) const {
    complaint = CheckShape(scanner);
    for (std::size_t i = 0; i < fields_.children.size() && complaint.empty(); ++i) {
      if (!fields_.children[i].used) continue;
      const std::string_view cell = scanner.cells()[cell_of_field_[i]];
      all_utf8 || IsUtf8(cell) ? ReadCell(cell, fields_.children[i], json, records.row().child(i), complaint)
                               : void(complaint = kNotUtf8);
    }
  }

  // A line, as a candidate for the header.
  struct Header {
    char delimiter = ',';
    std::uint32_t line = 0;
    std::size_t end = 0;
    Words names;
    Selection cell_of_field;
    Words missing;
    std::string ambiguous;
    /// It is written `a, b, c`, so its rows are too.
    bool padded = false;

    std::tuple<std::size_t, std::uint32_t, std::ptrdiff_t> Rank() const {
      return {missing.size(), line, -std::ssize(names)};
    }
  };

  // A name in the schema's own case goes before any other.
  Header Match(const CsvScanner& scanner, char delimiter) const {
    Header header{delimiter, scanner.lines(), scanner.offset()};
    for (const std::string_view cell : scanner.cells()) header.names.emplace_back(TrimHeader(cell));
    header.padded =
        scanner.cells().size() > 1 && std::all_of(scanner.cells().begin() + 1, scanner.cells().end(),
                                                  [](std::string_view cell) { return cell.starts_with(' '); });
    for (const FieldReader& field : fields_.children) {
      const std::string_view name = TrimHeader(field.name);
      const bool exact = std::ranges::find(header.names, name) != header.names.end();
      const auto matches = [&](const std::string& cell) {
        return exact ? cell == name : EqualsFoldingCase(cell, name);
      };
      const auto found = std::ranges::find_if(header.names, matches);
      if (found == header.names.end()) header.missing.push_back(field.name);
      if (std::ranges::count_if(header.names, matches) > 1) header.ambiguous = field.name;
      header.cell_of_field.push_back(found - header.names.begin());
    }
    return header;
  }

  std::size_t Adopt(const Header& header) {
    if (!header.ambiguous.empty())
      Throw(Fault::kPermanent, "{}: the header has the column {} twice; rename one", header.line,
            Quote(header.ambiguous));
    delimiter_ = header.delimiter;
    padded_ = header.padded;
    cell_of_field_ = header.cell_of_field;
    most_cells_ = least_cells_ = header.names.size();
    while (least_cells_ > 1 && header.names[least_cells_ - 1].empty()) --least_cells_;
    for (const std::uint32_t cell : cell_of_field_) least_cells_ = std::max<std::size_t>(least_cells_, cell + 1);
    return header.end;
  }

  std::string CheckShape(const CsvScanner& scanner) const {
    if (!scanner.flaw().empty()) return std::string(scanner.flaw());
    std::size_t count = scanner.cells().size();
    while (count > most_cells_ && Trim(scanner.cells()[count - 1]).empty()) --count;
    if (count >= least_cells_ && count <= most_cells_) return {};
    const bool lacks_delimiter = count == 1 && format_.no_header() && format_.delimiter().empty();
    return fmt::format("the row has {}, and the {} has {}{}", Plural(static_cast<std::int64_t>(count), "cell"),
                       format_.no_header() ? "schema" : "header", least_cells_,
                       count > most_cells_ ? "; put a cell that holds the delimiter in quotes"
                       : lacks_delimiter   ? R"(; set "delimiter" unless it is a comma)"
                                           : "");
  }

  void ReadCell(std::string_view cell, const FieldReader& field, JsonReader& json, Column& into,
                std::string& complaint) const {
    const auto& nulls = format_.null_values();
    const std::string_view trimmed = Trim(cell);
    if ((trimmed.empty() && field.type.kind() != TypeKind::kString) ||
        std::find(nulls.begin(), nulls.end(), trimmed) != nulls.end())
      return;
    field.type.IsNested() ? json.ReadNested(std::string(cell), field, into, complaint)
                          : void(field.AppendText(cell, into, complaint));
  }

  FieldReader fields_;
  proto::Format format_;
  char delimiter_ = ',';
  bool padded_ = false;
  Selection cell_of_field_;
  std::size_t least_cells_ = 0;
  std::size_t most_cells_ = 0;
};

}  // namespace

std::unique_ptr<Decoder> MakeCsvDecoder(const proto::Source& source, const proto::Format& format) {
  return std::make_unique<CsvDecoder>(source, format);
}

}  // namespace weir

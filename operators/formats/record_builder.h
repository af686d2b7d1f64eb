#pragma once

#include "operators/source/split_reader.h"
#include "runtime/base/text.h"
#include "runtime/data/value_parser.h"

namespace weir {

/// What a malformed row is told when its bytes are not UTF-8.
constexpr std::string_view kNotUtf8 =
    "the text is not UTF-8; save the file as UTF-8, or set \"encoding\", as in \"encoding: windows-1252\"";

/// How to read one of a source's columns, or a part of one. Thread-safe.
struct FieldReader {
  std::string name;
  /// With the names of the rows that it is in.
  std::string path;
  Type type;
  ValueParser parser;
  bool has_format = false;
  bool used = true;
  std::vector<FieldReader> children;

  /// The source's columns, as the children of a row.
  static FieldReader For(const proto::Source& source);

  /// Appends a value that is not nested from its text. If it cannot, it says why in `complaint`.
  bool AppendText(std::string_view text, Column& into, std::string& complaint) const {
    return (type.kind() != TypeKind::kBytes && parser.Append(text, into)) ||
           AppendBytesOrComplain(text, into, complaint);
  }

  std::string Complaint(std::string_view cause) const;

 private:
  bool AppendBytesOrComplain(std::string_view text, Column& into, std::string& complaint) const;
};

/// Collects the records of one block. A decoder appends a record's values to the columns, and then ends it.
class RecordBuilder {
 public:
  RecordBuilder(const FieldReader& fields, std::string_view text);

  /// A row with a child for each of the source's columns.
  Column& row() { return row_; }
  std::size_t size() const { return records_.origins.size(); }

  /// `record` is part of the block's text. It is malformed if there is a `complaint`. Missing values become NULL.
  void End(std::string_view record, std::uint32_t line, std::string& complaint);

  Records Finish(std::int64_t lines);

 private:
  std::string_view text_;
  Column row_;
  Selection used_;
  Records records_;
};

/// Calls `visit(line, number)` for each line that is not blank, without its end. Returns how many lines there are.
template <typename Visitor>
std::uint32_t ForEachLine(std::string_view text, Visitor visit) {
  std::uint32_t number = 0;
  for (; !text.empty(); ++number) {
    std::string_view line = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(line.size() + 1, text.size()));
    if (line.ends_with('\r')) line.remove_suffix(1);
    if (!Trim(line).empty()) visit(line, number);
  }
  return number;
}

}  // namespace weir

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
  bool used = true;
  /// Whether it is a timestamp in ISO 8601, and in UTC unless it has an offset.
  bool is_plain_time = false;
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
  RecordBuilder(const RecordBuilder&) = delete;
  RecordBuilder& operator=(const RecordBuilder&) = delete;

  /// A row with a child for each of the source's columns.
  Column& row() { return row_; }
  std::size_t size() const { return size_; }

  /// `record` is part of the block's text. It is malformed if there is a `complaint`. Missing values become NULL.
  void End(std::string_view record, std::uint32_t line, std::string& complaint);

  /// For one that is sound.
  void End(std::string_view record, std::uint32_t line) {
    for (Column* column : used_) {
      if (column->size() == size_) column->AppendNull();
    }
    records_.origins.push_back(
        {line, static_cast<std::uint32_t>(record.data() - text_.data()), static_cast<std::uint32_t>(record.size())});
    ++size_;
  }

  Records Finish(std::int64_t lines);

 private:
  std::string_view text_;
  Column row_;
  std::vector<Column*> used_;
  std::size_t size_ = 0;
  Records records_;
};

/// The line that starts `at` that place, without its end. `at` moves to the next.
inline std::string_view TakeLine(std::string_view text, std::size_t& at) {
  std::string_view line = text.substr(at, text.find('\n', at) - at);
  at = std::min(at + line.size() + 1, text.size());
  if (line.ends_with('\r')) line.remove_suffix(1);
  return line;
}

/// Calls `visit(line, number)` for each line that is not blank. Returns how many lines there are.
template <typename Visitor>
std::uint32_t ForEachLine(std::string_view text, Visitor visit) {
  std::uint32_t number = 0;
  for (std::size_t at = 0; at < text.size(); ++number) {
    if (const std::string_view line = TakeLine(text, at); !Trim(line).empty()) visit(line, number);
  }
  return number;
}

}  // namespace weir

#include "operators/formats/decoder.h"
#include "operators/formats/json_layout.h"
#include "operators/formats/json_reader.h"

namespace weir {
namespace {

// Lines are split here: given many at once, simdjson loses the line after one that is cut off.
class JsonDecoder final : public Decoder {
 public:
  JsonDecoder(const proto::Source& source, proto::Format format)
      : fields_(FieldReader::For(source)), format_(std::move(format)) {}

  Records Decode(std::string_view text) const override {
    RecordBuilder records(fields_, text);
    JsonReader reader(format_);
    JsonLayout layout(fields_);
    const bool is_plain = format_.null_values().empty();
    std::string complaint;
    const std::size_t last_line = text.size() - text.substr(text.rfind('\n') + 1).size();
    std::uint32_t number = 0;
    for (std::size_t at = 0; at < text.size(); ++number) {
      if (is_plain && at < last_line) at += layout.ReadLines(text.substr(at, last_line - at), records, number);
      if (at == text.size()) break;
      const std::string_view line = TakeLine(text, at);
      if (Trim(line).empty()) continue;
      ReadRecord(line, reader, records, complaint);
      records.End(line, number, complaint);
    }
    return records.Finish(number);
  }

  Records DecodeEach(const Payloads& payloads) const override {
    // Mostly each is one line. If one is blank or has several, the count of lines or of rows shows it.
    if (Records lines = Decode(payloads.text->view());
        lines.batch.rows == payloads.size() && lines.lines == std::ssize(payloads))
      return lines;
    RecordBuilder records(fields_, payloads.text->view());
    JsonReader reader(format_);
    std::string complaint;
    for (std::uint32_t i = 0; i < payloads.size(); ++i) {
      ReadRecord(payloads[i], reader, records, complaint);
      records.End(payloads[i], i, complaint);
    }
    return records.Finish(std::ssize(payloads));
  }

 private:
  void ReadRecord(std::string_view text, JsonReader& reader, RecordBuilder& records, std::string& complaint) const {
    std::string_view json = Trim(text);
    if (json.starts_with("\xef\xbb\xbf")) json.remove_prefix(3);  // Where files were joined.
    if (json.starts_with('{') && json.ends_with('}')) {
      reader.ReadRecord(json, fields_, records.row(), records.size(), complaint);
    } else {
      complaint = ComplaintAbout(json);
    }
  }

  static std::string ComplaintAbout(std::string_view line) {
    if (line.starts_with('['))
      return "expected an object on each line, but found an array; jq -c '.[]' turns one into JSON Lines";
    if (line == "{") return "expected a whole object on each line; jq -c . turns indented JSON into JSON Lines";
    if (line.starts_with('{')) return "the JSON is cut off, or other text follows it";
    return fmt::format("expected a JSON object, but found {}", Quote(line));
  }

  FieldReader fields_;
  proto::Format format_;
};

}  // namespace

std::unique_ptr<Decoder> MakeJsonDecoder(const proto::Source& source, const proto::Format& format) {
  return std::make_unique<JsonDecoder>(source, format);
}

}  // namespace weir

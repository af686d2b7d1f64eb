#include "operators/formats/decoder.h"

#include "operators/formats/record_builder.h"

namespace weir {
namespace {

class RawDecoder final : public Decoder {
 public:
  explicit RawDecoder(const proto::Source& source) : fields_(FieldReader::For(source)) {}

  Records Decode(std::string_view text) const override {
    RecordBuilder records(fields_, text);
    std::string complaint;
    return records.Finish(ForEachLine(text, [&](std::string_view line, std::uint32_t number) {
      if (!IsUtf8(line)) complaint = kNotUtf8;
      if (fields_.children[0].used) records.row().child(0).Append(line);
      records.End(line, number, complaint);
    }));
  }

 private:
  FieldReader fields_;
};

}  // namespace

std::unique_ptr<Decoder> MakeDecoder(const proto::Source& source, const proto::Format& format) {
  if (format.kind() == proto::Format::RAW) return std::make_unique<RawDecoder>(source);
  return format.kind() == proto::Format::JSON ? MakeJsonDecoder(source, format) : MakeCsvDecoder(source, format);
}

}  // namespace weir

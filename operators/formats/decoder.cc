#include "operators/formats/decoder.h"

#include "operators/formats/binary_formats.h"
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

  Records DecodeEach(const Payloads& payloads) const override {
    RecordBuilder records(fields_, payloads.text->view());
    const FieldReader& field = fields_.children[0];
    std::string complaint;
    for (std::uint32_t i = 0; i < payloads.size(); ++i) {
      if (field.used && field.type == TypeKind::kBytes) {
        records.row().child(0).Append(payloads[i]);
      } else if (field.used) {
        IsUtf8(payloads[i]) ? void(field.AppendText(payloads[i], records.row().child(0), complaint))
                            : void(complaint = field.Complaint("the bytes are not UTF-8; read them as bytes"));
      }
      records.End(payloads[i], i, complaint);
    }
    return records.Finish(std::ssize(payloads));
  }

 private:
  FieldReader fields_;
};

}  // namespace

std::unique_ptr<Decoder> MakeDecoder(const proto::Source& source, const proto::Format& format) {
  if (format.kind() == proto::Format::RAW) return std::make_unique<RawDecoder>(source);
  if (format.debezium()) return MakeDebeziumDecoder(source, format);
  return format.kind() == proto::Format::JSON ? MakeJsonDecoder(source, format) : MakeCsvDecoder(source, format);
}

std::unique_ptr<MessageDecoder> MakeMessageDecoder(const proto::Source& source, const proto::Format& format) {
  if (format.kind() == proto::Format::AVRO) return MakeAvroDecoder(source, format);
  if (format.kind() == proto::Format::PROTOBUF) return MakeProtobufDecoder(source, format);
  std::unique_ptr<Decoder> decoder = MakeDecoder(source, format);
  decoder->ReadHeader("", true);
  return decoder;
}

}  // namespace weir

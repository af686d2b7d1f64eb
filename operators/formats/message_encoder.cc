#include "operators/formats/binary_formats.h"
#include "runtime/data/value_printer.h"

namespace weir {
namespace {

class LineEncoder final : public MessageEncoder {
 public:
  explicit LineEncoder(Encoder lines) : lines_(std::move(lines)) {}

  void Append(std::string& out, const Batch& batch, std::size_t row) override {
    lines_.Append(out, batch, row);
    out.pop_back();
  }

 private:
  Encoder lines_;
};

class RawEncoder final : public MessageEncoder {
 public:
  void Append(std::string& out, const Batch& batch, std::size_t row) override {
    const Column& column = *batch.columns[0];
    if (column.IsNull(row)) return;
    column.type().IsVariableWidth() ? void(out += column.GetString(row)) : AppendText(out, column, row);
  }
};

}  // namespace

std::unique_ptr<MessageEncoder> MakeMessageEncoder(const proto::Format& format, const Schema& schema, bool changelog) {
  if (format.kind() == proto::Format::AVRO) return MakeAvroEncoder(format, schema);
  if (format.kind() == proto::Format::PROTOBUF) return MakeProtobufEncoder(format, schema);
  if (format.kind() == proto::Format::RAW) return std::make_unique<RawEncoder>();
  return std::make_unique<LineEncoder>(Encoder(format, schema, changelog));
}

}  // namespace weir

#include "operators/formats/decoder.h"
#include "runtime/expr/program.h"

namespace weir {
namespace {

constexpr std::size_t kBefore = 0;
constexpr std::size_t kAfter = 1;
constexpr std::size_t kOperation = 2;
constexpr std::size_t kPayload = 3;

proto::Source EnvelopeColumns() {
  proto::Source envelope;
  for (const auto& [name, type] : {std::pair("before", "string"),
                                   {"after", "string"},
                                   {"op", "string"},
                                   {"payload", "row<`before` string, `after` string, op string>"}}) {
    proto::ReadColumn& column = *envelope.add_columns();
    column.set_name(name);
    column.set_type(type);
    column.set_used(true);
  }
  return envelope;
}

// It reads each envelope's images as text, and then the one that counts as a record.
class DebeziumDecoder final : public Decoder {
 public:
  DebeziumDecoder(const proto::Source& source, const proto::Format& format)
      : envelopes_(MakeJsonDecoder(EnvelopeColumns(), {})), rows_(MakeJsonDecoder(source, format)) {}

  Records Decode(std::string_view text) const override { return Open(envelopes_->Decode(text)); }
  Records DecodeEach(const Payloads& payloads) const override { return Open(envelopes_->DecodeEach(payloads)); }

 private:
  Records Open(Records records) const {
    Payloads images;
    Column kinds = KindColumn();
    const std::vector<ColumnPtr>& envelope = records.batch.columns;
    for (std::uint32_t row = 0; row < records.batch.rows; ++row) {
      const auto part = [&](std::size_t index) {
        const Column& column = envelope[kPayload]->IsNull(row) ? *envelope[index] : envelope[kPayload]->child(index);
        return column.IsNull(row) ? std::string_view() : column.GetString(row);
      };
      const std::string_view operation = part(kOperation);
      const std::string_view image = part(operation == "d" ? kBefore : kAfter);
      if (operation != "c" && operation != "r" && operation != "u" && operation != "d") {
        records.malformed.push_back({row, R"(expected "op" to be c, r, u or d)"});
      } else if (image.empty()) {
        records.malformed.push_back({row, operation == "d" ? R"("before" is missing)" : R"("after" is missing)"});
      }
      images.Add(image.empty() ? "{}" : image);
      kinds.Append(operation == "d" ? RowKind::kDelete : RowKind::kInsert);
    }
    images.Pad();
    Records rows = rows_->DecodeEach(images);
    records.batch = std::move(rows.batch);
    records.batch.kinds = Share(std::move(kinds));
    std::ranges::move(rows.malformed, std::back_inserter(records.malformed));
    SortErrors(records.malformed);
    return records;
  }

  std::unique_ptr<Decoder> envelopes_;
  std::unique_ptr<Decoder> rows_;
};

}  // namespace

std::unique_ptr<Decoder> MakeDebeziumDecoder(const proto::Source& source, const proto::Format& format) {
  return std::make_unique<DebeziumDecoder>(source, format);
}

}  // namespace weir

#include <cmath>

#include "operators/formats/avro/avro_schema.h"
#include "operators/formats/binary_formats.h"
#include "runtime/base/base64.h"
#include "runtime/base/text.h"
#include "runtime/data/decimal.h"
#include "runtime/data/value_printer.h"
#include "runtime/time/timestamp.h"

namespace weir {
namespace {

using Kind = AvroType::Kind;

constexpr int kMaxDepth = 200;
// Items can take no bytes, so a short message could stand for any amount.
constexpr std::size_t kMaxJsonBytes = 4 * kMaxRecordBytes;

[[noreturn]] void Refuse(std::string_view cause) { Throw(Fault::kPermanent, "the Avro message {}", cause); }

class AvroToJson {
 public:
  AvroToJson(std::string_view message, std::string& json) : rest_(message), json_(json) {}

  void Message(const AvroType& type) {
    Value(type, 0);
    if (!rest_.empty()) Refuse("is longer than its schema says");
  }

 private:
  std::string_view Take(std::uint64_t size) {
    if (size > rest_.size()) Refuse("is cut off, or has another schema");
    return std::exchange(rest_, rest_.substr(size)).substr(0, size);
  }

  std::int64_t Long() {
    std::uint64_t zigzag = 0;
    for (int shift = 0; shift < 64; shift += 7) {
      const auto byte = static_cast<std::uint8_t>(Take(1)[0]);
      zigzag |= std::uint64_t{byte & 0x7FU} << shift;
      if (byte < 0x80) return static_cast<std::int64_t>((zigzag >> 1) ^ (0 - (zigzag & 1)));
    }
    Refuse("has a number that is too long");
  }

  std::size_t Index(std::size_t count) {
    const auto index = static_cast<std::uint64_t>(Long());
    if (index >= count) Refuse("names a branch or a symbol that its schema lacks");
    return index;
  }

  void String() {
    const std::string_view text = Take(Long());
    if (!IsUtf8(text)) Refuse("has a string that is not UTF-8");
    AppendJsonString(json_, text);
  }

  void Integer(const AvroType& type) {
    const std::int64_t number = Long();
    if (!type.is_date && type.per_second == 0) return void(json_ += std::to_string(number));
    const Int128 time = type.is_date                ? Int128{number} * kDay
                        : type.per_second > kSecond ? FloorDiv(number, type.per_second / kSecond)
                                                    : Int128{number} * (kSecond / type.per_second);
    json_.push_back('"');
    if (time < kMinTimestamp || time > kMaxTimestamp) {
      json_ += "out of the years 1 to 9999";
    } else {
      type.is_date ? AppendIsoDate(json_, static_cast<std::int32_t>(number))
                   : AppendIsoTimestamp(json_, static_cast<Micros>(time));
    }
    json_.push_back('"');
  }

  template <typename Float>
  void Real() {
    const auto number = Load<Float>(Take(sizeof(Float)).data());
    json_ += std::isfinite(number) ? fmt::format("{}", number)
             : std::isnan(number)  ? R"("NaN")"
             : number > 0          ? R"("Infinity")"
                                   : R"("-Infinity")";
  }

  void Bytes(const AvroType& type) {
    std::string_view bytes = Take(type.kind == Kind::kFixed ? type.size : Long());
    if (type.scale < 0) return AppendJsonString(json_, ToBase64(bytes));
    const char sign = !bytes.empty() && bytes[0] < 0 ? -1 : 0;
    while (bytes.size() > sizeof(Int128) && bytes[0] == sign && (bytes[1] < 0) == (sign < 0)) bytes.remove_prefix(1);
    auto digits = static_cast<UInt128>(Int128{sign});
    for (const char byte : bytes) digits = digits << 8 | static_cast<std::uint8_t>(byte);
    if (bytes.size() > sizeof(Int128) || !FitsDigits(static_cast<Int128>(digits), kMaxDecimalDigits))
      Refuse("has a decimal of more than 38 digits");
    AppendDecimal(json_, static_cast<Int128>(digits), type.scale);
  }

  void Record(const AvroType& type, int depth) {
    json_.push_back('{');
    for (std::size_t i = 0; i < type.names.size(); ++i) {
      if (i > 0) json_.push_back(',');
      AppendJsonString(json_, type.names[i]);
      json_.push_back(':');
      Value(*type.children[i], depth);
    }
    json_.push_back('}');
  }

  void Blocks(const AvroType& type, int depth) {
    const bool is_map = type.kind == Kind::kMap;
    json_.push_back(is_map ? '{' : '[');
    const std::size_t start = json_.size();
    while (const std::int64_t count = Long()) {
      if (count < 0) Long();  // The block's size follows.
      for (std::int64_t left = count; left != 0; left += count < 0 ? 1 : -1) {
        if (json_.size() > start) json_.push_back(',');
        if (is_map) String();
        if (is_map) json_.push_back(':');
        Value(*type.children[0], depth);
      }
    }
    json_.push_back(is_map ? '}' : ']');
  }

  void Value(const AvroType& type, int depth) {
    if (++depth > kMaxDepth) Refuse("nests more than 200 deep");
    if (json_.size() > kMaxJsonBytes) Refuse("stands for more than 64 MiB");
    switch (type.kind) {
      case Kind::kNull:
        return void(json_ += "null");
      case Kind::kBoolean:
        return void(json_ += Take(1)[0] != 0 ? "true" : "false");
      case Kind::kInt:
      case Kind::kLong:
        return Integer(type);
      case Kind::kFloat:
        return Real<float>();
      case Kind::kDouble:
        return Real<double>();
      case Kind::kBytes:
      case Kind::kFixed:
        return Bytes(type);
      case Kind::kString:
        return String();
      case Kind::kRecord:
        return Record(type, depth);
      case Kind::kEnum:
        return AppendJsonString(json_, type.names[Index(type.names.size())]);
      case Kind::kArray:
      case Kind::kMap:
        return Blocks(type, depth);
      case Kind::kUnion:
        return Value(*type.children[Index(type.children.size())], depth);
    }
  }

  std::string_view rest_;
  std::string& json_;
};

}  // namespace

// One whose top is no record, as keys often are, gives the source's first column.
std::unique_ptr<MessageDecoder> MakeAvroDecoder(const proto::Source& source, const proto::Format& format) {
  const auto make = [column = source.columns(0).name()](const proto::Format& with_schemas) -> Transcoder {
    const auto schema = std::make_shared<const AvroSchema>(with_schemas);
    const AvroType record{.kind = Kind::kRecord, .names = {column}, .children = {&schema->root()}};
    return [schema, record](std::string_view message, std::string& json) {
      AvroToJson(message, json).Message(schema->root().kind == Kind::kRecord ? schema->root() : record);
    };
  };
  return MakeTranscodingDecoder(source, format, make);
}

}  // namespace weir

#pragma once

#include <algorithm>
#include <memory>
#include <optional>

#include "operators/formats/format.pb.h"
#include "operators/source/split_reader.h"

namespace weir {

/// The longest line, or CSV record.
constexpr std::size_t kMaxRecordBytes = 16 << 20;

/// The readable bytes that must follow a block of text, for parsers that load whole vectors.
constexpr std::size_t kTextPadding = 128;

/// Messages one after another, each with a line feed after it.
struct Payloads {
  std::shared_ptr<Buffer> text = std::make_shared<Buffer>();
  std::vector<Records::Origin> spans;

  void Add(std::string_view payload) {
    spans.push_back({static_cast<std::uint32_t>(spans.size()), static_cast<std::uint32_t>(text->size()),
                     static_cast<std::uint32_t>(payload.size())});
    *CopyBytes(payload, text->Extend(payload.size() + 1)) = '\n';
  }

  /// After the last has been added.
  void Pad() const {
    std::fill_n(text->Extend(kTextPadding), kTextPadding, ' ');
    text->Truncate(text->size() - kTextPadding);
  }

  std::string_view operator[](std::size_t index) const {
    return text->view().substr(spans[index].offset, spans[index].size);
  }
  std::size_t size() const { return spans.size(); }
};

/// Turns each message into one record. Thread-safe.
class MessageDecoder {
 public:
  virtual ~MessageDecoder() = default;

  /// Comes before DecodeEach, and fetches what that needs. Only this may block.
  virtual void Prepare(const Payloads& /*payloads*/) {}

  virtual Records DecodeEach(const Payloads& payloads) const = 0;
};

/// Turns the text of one file into records. Once it has read the header it is thread-safe.
class Decoder : public MessageDecoder {
 public:
  /// Takes the start of the file, or all of it if `whole`. Returns how many bytes come before the first record, or
  /// nothing if it needs more. Throws a permanent error, without the file's name, if there is no header.
  virtual std::optional<std::size_t> ReadHeader(std::string_view /*text*/, bool /*whole*/) { return 0; }

  /// How many bytes of `text`, which starts with a record, are whole records.
  virtual std::size_t WholeRecords(std::string_view text) const { return text.rfind('\n') + 1; }

  /// The last record may lack its end.
  virtual Records Decode(std::string_view text) const = 0;
};

std::unique_ptr<Decoder> MakeDecoder(const proto::Source& source, const proto::Format& format);
std::unique_ptr<Decoder> MakeJsonDecoder(const proto::Source& source, const proto::Format& format);
std::unique_ptr<Decoder> MakeCsvDecoder(const proto::Source& source, const proto::Format& format);
std::unique_ptr<Decoder> MakeDebeziumDecoder(const proto::Source& source, const proto::Format& format);

std::unique_ptr<MessageDecoder> MakeMessageDecoder(const proto::Source& source, const proto::Format& format);

}  // namespace weir

#pragma once

#include "operators/formats/decoder.h"
#include "operators/formats/encoder.h"
#include "operators/messages/messages.pb.h"
#include "operators/sink/sink.pb.h"

namespace weir {

/// The messages of one block, as a reader collects them.
class Messages {
 public:
  /// A column that the connector fills, with a value for each message.
  struct Metadata {
    std::string name;
    std::uint32_t place = 0;
    Column column;
  };

  /// `position` is what a malformed one is reported at, and rises. Returns false for one that is no record, as it has
  /// no value and deletes nothing.
  bool Add(std::optional<std::string_view> key, std::optional<std::string_view> value, std::int64_t position);

  /// Makes the last one malformed.
  void Refuse(std::string cause) { refused_.push_back({static_cast<std::uint32_t>(size() - 1), std::move(cause)}); }

  std::vector<Metadata>& metadata() { return metadata_; }
  const std::vector<std::int64_t>& positions() const { return positions_; }
  std::size_t size() const { return positions_.size(); }
  bool IsFull() const;

 private:
  friend class MessageReader;

  bool reads_keys_ = false;
  bool upsert_ = false;
  Payloads keys_;
  Payloads values_;
  // For each message, its place among those; kNoRow if it has none.
  Selection key_places_;
  Selection value_places_;
  std::vector<std::int64_t> positions_;
  std::vector<Metadata> metadata_;
  RowErrors refused_;
};

/// Makes a source's records of messages. Thread-safe.
class MessageReader : public std::enable_shared_from_this<MessageReader> {
 public:
  MessageReader(proto::Source source, proto::MessageLayout layout);

  Messages NewMessages() const;

  /// May block. `position_after` gives the split's position after so many of the messages.
  Block MakeBlock(Messages messages, const std::function<std::string(std::size_t)>& position_after,
                  std::string next_position) const;

 private:
  Records Decode(Messages& messages) const;

  proto::Source source_;
  proto::MessageLayout layout_;
  std::unique_ptr<MessageDecoder> keys_;
  std::unique_ptr<MessageDecoder> values_;
};

/// Makes messages of a sink's rows. Making one may block. Not thread-safe.
class MessageWriter {
 public:
  struct Message {
    std::uint32_t row = 0;
    std::optional<std::string_view> key;
    std::optional<std::string_view> value;
  };

  MessageWriter(const proto::Sink& sink, proto::MessageLayout layout);

  /// Gives `send` each row that can be encoded. It returns why it refuses the message, or "". Returns the errors.
  RowErrors ForEach(const Batch& batch, const std::function<std::string(const Message&)>& send);

 private:
  proto::MessageLayout layout_;
  std::unique_ptr<MessageEncoder> keys_;
  std::unique_ptr<MessageEncoder> values_;
};

}  // namespace weir

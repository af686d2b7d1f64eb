#include "operators/messages/message_codec.h"

#include "operators/node_draft.h"
#include "operators/rows/stored_rows.h"
#include "runtime/expr/program.h"
#include "runtime/expr/type_parser.h"
#include "runtime/task/plan_view.h"

namespace weir {
namespace {

constexpr std::size_t kBlockBytes = 512 << 10;
constexpr std::size_t kBacklogMessages = 128;

// A column that the key has too is read from there.
proto::Source PartOf(const proto::Source& source, Rows columns, Rows read_elsewhere) {
  proto::Source part;
  part.set_timezone(source.timezone());
  for (const std::uint32_t place : columns) {
    proto::ReadColumn& column = *part.add_columns() = source.columns(static_cast<int>(place));
    if (std::ranges::find(read_elsewhere, place) != read_elsewhere.end()) column.set_used(false);
  }
  return part;
}

std::uint32_t AddIfThere(Payloads& payloads, std::optional<std::string_view> payload) {
  if (!payload) return kNoRow;
  payloads.Add(*payload);
  return payloads.size() - 1;
}

// Puts the records of the keys or the values at their messages' rows.
void Spread(const Records& part, Rows columns, const Selection& places, std::string_view label, Records& all) {
  const bool is_whole = part.batch.rows == places.size();
  for (std::size_t i = 0; i < columns.size(); ++i) {
    const ColumnPtr& column = part.batch.columns[i];
    if (column) all.batch.columns[columns[i]] = is_whole ? column : GatherColumn(column, places);
  }
  auto error = part.malformed.begin();
  for (std::uint32_t row = 0; error != part.malformed.end(); ++row) {
    if (places[row] == error->row) all.malformed.push_back({row, std::string(label) + (error++)->reason});
  }
}

}  // namespace

bool Messages::Add(std::optional<std::string_view> key, std::optional<std::string_view> value, std::int64_t position) {
  if (!value && !upsert_) return false;
  if (reads_keys_) key_places_.push_back(AddIfThere(keys_, key));
  value_places_.push_back(AddIfThere(values_, value));
  positions_.push_back(position);
  // So many at once are a backlog, which will fill the block. Growing step by step would copy it all again.
  if (size() == kBacklogMessages)
    values_.text->Reserve(std::min(values_.text->size() * (kBatchRows / size()), kBlockBytes) * 9 / 8);
  return true;
}

// An origin counts from the first position in 32 bits.
bool Messages::IsFull() const {
  return size() >= kBatchRows || keys_.text->size() + values_.text->size() >= kBlockBytes ||
         (size() > 0 && positions_.back() - positions_.front() > INT32_MAX);
}

MessageReader::MessageReader(proto::Source source, proto::MessageLayout layout)
    : source_(std::move(source)), layout_(std::move(layout)) {
  const Rows key = AsRows(layout_.key_columns());
  if (!key.empty()) keys_ = MakeMessageDecoder(PartOf(source_, key, {}), layout_.key_format());
  values_ = MakeMessageDecoder(PartOf(source_, AsRows(layout_.value_columns()), key), layout_.value_format());
}

Messages MessageReader::NewMessages() const {
  Messages messages;
  messages.reads_keys_ = keys_ != nullptr;
  messages.upsert_ = layout_.upsert();
  for (std::uint32_t place = 0; std::cmp_less(place, source_.columns_size()); ++place) {
    const proto::ReadColumn& column = source_.columns(static_cast<int>(place));
    if (column.used() && !column.metadata().empty())
      messages.metadata_.push_back({column.metadata(), place, Column(ParseType(column.type()))});
  }
  return messages;
}

Block MessageReader::MakeBlock(Messages messages, const std::function<std::string(std::size_t)>& position_after,
                               std::string next_position) const {
  messages.keys_.Pad();
  messages.values_.Pad();
  if (keys_) keys_->Prepare(messages.keys_);
  values_->Prepare(messages.values_);
  const bool is_empty = messages.size() == 0;
  const std::optional<std::int64_t> before = is_empty ? std::nullopt : std::optional(messages.positions_[0] - 1);
  return {.decode = [self = shared_from_this(),
                     held = std::make_shared<Messages>(std::move(messages))] { return self->Decode(*held); },
          .next_position = std::move(next_position),
          .lines_before = before,
          .is_empty = is_empty,
          .position_after = position_after};
}

Records MessageReader::Decode(Messages& messages) const {
  Records records{
      .batch = {.rows = messages.size()}, .malformed = std::move(messages.refused_), .text = messages.values_.text};
  records.batch.columns.resize(source_.columns_size());
  if (keys_)
    Spread(keys_->DecodeEach(messages.keys_), AsRows(layout_.key_columns()), messages.key_places_,
           "the key: ", records);
  const Records values = values_->DecodeEach(messages.values_);
  Spread(values, AsRows(layout_.value_columns()), messages.value_places_, "", records);
  for (Messages::Metadata& metadata : messages.metadata_)
    records.batch.columns[metadata.place] = Share(std::move(metadata.column));

  const bool has_kinds = layout_.upsert() || values.batch.kinds;
  Column kinds = KindColumn();
  records.origins.reserve(messages.size());
  for (std::uint32_t row = 0; row < messages.size(); ++row) {
    const std::uint32_t place = messages.value_places_[row];
    Records::Origin& origin =
        records.origins.emplace_back(place == kNoRow ? Records::Origin() : messages.values_.spans[place]);
    origin.line = static_cast<std::uint32_t>(messages.positions_[row] - messages.positions_[0]);
    if (has_kinds) kinds.Append(place == kNoRow ? RowKind::kDelete : values.batch.KindAt(place));
    if (layout_.upsert() && messages.key_places_[row] == kNoRow)
      records.malformed.push_back({row, "the message has no key to upsert by"});
  }
  if (has_kinds) records.batch.kinds = Share(std::move(kinds));
  SortErrors(records.malformed);
  return records;
}

MessageWriter::MessageWriter(const proto::Sink& sink, proto::MessageLayout layout) : layout_(std::move(layout)) {
  const Schema schema = ToSchema(sink.fields());
  if (!layout_.key_columns().empty())
    keys_ = MakeMessageEncoder(layout_.key_format(), FieldsAt(schema, AsRows(layout_.key_columns())), false);
  values_ = MakeMessageEncoder(layout_.value_format(), FieldsAt(schema, AsRows(layout_.value_columns())),
                               sink.mode() == proto::Sink::UPDATE && !layout_.upsert());
}

RowErrors MessageWriter::ForEach(const Batch& batch, const std::function<std::string(const Message&)>& send) {
  const Batch keys = batch.Only(AsRows(layout_.key_columns()));
  const Batch values = batch.Only(AsRows(layout_.value_columns()));
  RowErrors errors;
  std::string key;
  std::string value;
  for (std::uint32_t row = 0; row < batch.rows; ++row) {
    const bool has_key = keys_ && (layout_.key_format().kind() != proto::Format::RAW || !keys.columns[0]->IsNull(row));
    const bool has_value = !layout_.upsert() || !IsRetraction(batch.KindAt(row));
    std::string cause = layout_.upsert() && !has_key ? "its key is NULL" : "";
    key.clear();
    value.clear();
    try {
      if (has_key) keys_->Append(key, keys, row);
      if (has_value) values_->Append(value, values, row);
    } catch (const Error& error) {
      cause = error.what();
    }
    using Part = std::optional<std::string_view>;
    if (cause.empty()) cause = send({row, has_key ? Part(key) : Part(), has_value ? Part(value) : Part()});
    if (!cause.empty()) errors.push_back({row, std::move(cause)});
  }
  return errors;
}

}  // namespace weir

#include "operators/connectors/postgres/postgres_reader.h"

#include <atomic>

#include "operators/connectors/postgres/change_stream.h"
#include "operators/messages/message_codec.h"
#include "runtime/base/retry.h"
#include "runtime/base/text.h"
#include "runtime/task/plan_view.h"

namespace weir {
namespace {

constexpr int kWaitForBacklogMillis = 50;
// The position moves this often while only other tables change, so that the server can drop its log.
constexpr std::chrono::seconds kIdlePositionInterval(1);

// One connection's worth of reading. After an error the next goes on from the position.
class Session {
 public:
  Session(const proto::Source& source, const proto::PostgresSource& settings, const SlotClaim& claim,
          proto::PostgresPosition& position)
      : connection_(settings.table()), table_(connection_.Describe(settings.table().table())), rows_(source, table_) {
    if (!settings.slot().empty()) changes_.emplace(source, settings, connection_, table_, claim);
    if (changes_ && position.lsn() == 0) {
      ChangeStream::CheckReady(source, settings, connection_, table_);
      position.set_lsn(changes_->CreateSlot());
      if (settings.skips_snapshot()) StartStreaming(position);
    } else {
      position.streaming() ? changes_->Start(position) : void(connection_.Run("BEGIN READ ONLY"));
    }
    if (!position.streaming()) DeclareCursor(position);
  }

  // These move `position`, and give `take` each record after that. They return whether there are more at once.
  using Take = std::function<bool(const ChangeStream::Change&)>;

  bool ReadTable(proto::PostgresPosition& position, const Take& take) {
    const PostgresResult page = connection_.Run(fmt::format("FETCH {} FROM page", kBatchRows));
    const int keys = static_cast<int>(table_.primary_key.size());
    for (int row = 0; row < page.rows(); ++row) {
      position.clear_last_key();
      for (int i = 0; i < keys; ++i) position.add_last_key(page.Text(row, 1 + i));
      // A row of the snapshot is older than any change.
      take(
          {.row = rows_.ToJson([&](std::size_t column) { return page.At(row, 1 + keys + static_cast<int>(column)); })});
    }
    if (page.rows() == 0 && changes_) StartStreaming(position);
    return page.rows() > 0 || changes_;
  }

  bool ReadChanges(proto::PostgresPosition& position, std::uint64_t confirmed, const Take& take) {
    if (std::exchange(confirmed_, confirmed) != confirmed) changes_->Confirm(confirmed);
    bool has_room = true;
    int wait_millis = changes_->IsBehind() ? kWaitForBacklogMillis : 0;
    for (std::vector<ChangeStream::Change> changes;
         has_room && changes_->Receive(std::exchange(wait_millis, 0), changes); changes.clear()) {
      for (const ChangeStream::Change& change : changes) {
        position.set_lsn(change.lsn);
        position.set_records_after_lsn(change.records_after_lsn);
        has_room = take(change);
      }
    }
    if (!changes_->in_transaction() && changes_->lsn() > position.lsn()) {
      position.set_lsn(changes_->lsn());
      position.clear_records_after_lsn();
    }
    return changes_->IsBehind();
  }

 private:
  // A table without a key is read in the order of its rows' text, which is the same as long as it does not change.
  // One that is captured does change, so it is read again from its start, and each row replaces its key's.
  void DeclareCursor(const proto::PostgresPosition& position) {
    Words key;
    Words bounds;
    for (const TableFacts::Column& column : table_.primary_key) {
      key.push_back("t." + column.quoted);
      bounds.push_back(fmt::format("${}::{}", key.size(), column.type));
    }
    const Words last(position.last_key().begin(), position.last_key().end());
    const std::string rest =
        key.empty()    ? (changes_ ? "" : fmt::format("ORDER BY ROW(t.*)::text OFFSET {}", position.records()))
        : last.empty() ? "ORDER BY " + Join(key)
                       : fmt::format("WHERE ({0}) > ({1}) ORDER BY {0}", Join(key), Join(bounds));
    connection_.Run(fmt::format("DECLARE page NO SCROLL CURSOR FOR SELECT {}{} FROM {} t {}", Join(Words{"0"} + key),
                                rows_.SelectList(), table_.quoted, rest),
                    last);
  }

  void StartStreaming(proto::PostgresPosition& position) {
    connection_.Run("COMMIT");
    position.set_streaming(true);
    position.clear_last_key();
    changes_->Start(position);
  }

  PostgresConnection connection_;
  const TableFacts table_;
  const RowsFromTable rows_;
  std::optional<ChangeStream> changes_;
  std::uint64_t confirmed_ = 0;
};

class PostgresReader final : public SplitReader {
 public:
  PostgresReader(proto::Source source, SlotClaim claim, const proto::Split& split)
      : source_(std::move(source)),
        claim_(std::move(claim)),
        position_(Unpack<proto::PostgresPosition>(split.position())) {}

  bool IsRemote() const override { return true; }
  void Confirm(const std::string& position) override { confirmed_ = Unpack<proto::PostgresPosition>(position).lsn(); }

  ReadResult Read() override {
    return Retrying([&] {
      proto::PostgresPosition position = position_;
      std::unique_ptr<Session> session =
          session_ ? std::move(session_) : std::make_unique<Session>(source_, settings_, claim_, position);
      ReadResult result = ReadWith(*session, position);
      session_ = std::move(session);
      position_ = position;
      return result;
    });
  }

 private:
  ReadResult ReadWith(Session& session, proto::PostgresPosition& position) {
    Messages messages = reader_->NewMessages();
    Words positions;
    const auto take = [&](const ChangeStream::Change& change) {
      position.set_records(position.records() + 1);
      messages.Add(change.row, change.deletes ? std::nullopt : std::optional<std::string_view>(change.row),
                   position.records());
      if (!change.flaw.empty()) messages.Refuse(change.flaw);
      for (Messages::Metadata& metadata : messages.metadata()) metadata.column.Append(change.time);
      positions.push_back(position.SerializeAsString());
      return !messages.IsFull();
    };
    const bool was_streaming = position.streaming();
    const bool has_more =
        was_streaming ? session.ReadChanges(position, confirmed_, take) : session.ReadTable(position, take);
    ReadResult result{.ended = !has_more && settings_.slot().empty(), .behind = has_more};
    const auto now = std::chrono::steady_clock::now();
    if (positions.empty() && (now < next_idle_block_ || position.SerializeAsString() == passed_on_)) return result;
    next_idle_block_ = now + kIdlePositionInterval;
    passed_on_ = position.SerializeAsString();
    result.block = reader_->MakeBlock(
        std::move(messages), [positions](std::size_t count) { return positions[count - 1]; }, passed_on_);
    return result;
  }

  const proto::Source source_;
  const SlotClaim claim_;
  const proto::PostgresSource settings_ = Unpack<proto::PostgresSource>(source_.connector());
  const std::shared_ptr<MessageReader> reader_ = std::make_shared<MessageReader>(source_, settings_.layout());
  proto::PostgresPosition position_;
  std::string passed_on_;
  std::chrono::steady_clock::time_point next_idle_block_;
  std::atomic<std::uint64_t> confirmed_ = 0;
  std::unique_ptr<Session> session_;
};

}  // namespace

ReaderFactory ConnectPostgresReaders(const proto::Source& source, const proto::Attempt& attempt) {
  // The factory lives as long as the task.
  return [source, attempt, task = std::make_shared<bool>()](const proto::Split& split) {
    SlotClaim claim(Unpack<proto::PostgresSource>(source.connector()).slot(), attempt.run(), attempt.epoch(), task);
    return std::make_unique<PostgresReader>(source, std::move(claim), split);
  };
}

}  // namespace weir

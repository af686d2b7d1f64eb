#include "operators/connectors/postgres/change_stream.h"

#include <poll.h>

#include <algorithm>

#include "runtime/base/retry.h"
#include "runtime/base/text.h"

namespace weir {
namespace {

// PostgreSQL's times count from 2000.
constexpr Micros kEpoch = 946'684'800 * kSecond;

template <typename Integer>
Integer ReadBig(ByteReader& in) {
  std::uint64_t value = 0;
  for (const char byte : in.Take(sizeof(Integer))) value = value << 8 | static_cast<std::uint8_t>(byte);
  return static_cast<Integer>(value);
}

std::string_view ReadName(ByteReader& in) {
  const std::string_view name = in.Take(in.rest().find('\0'));
  in.Take(1);
  return name;
}

std::uint64_t ParseLsn(const std::string& text) {
  return std::stoull(text, nullptr, 16) << 32 | std::stoull(text.substr(text.find('/') + 1), nullptr, 16);
}

Words KeyOf(const proto::Source& source, const proto::PostgresSource& settings, const TableFacts& table) {
  Words key;
  for (const std::uint32_t column : settings.layout().key_columns())
    key.push_back(table.Named(source.columns(static_cast<int>(column)).name()).name);
  return key;
}

// The columns by which the log names a row that is deleted.
Words ReplicaIdentityOf(const TableFacts& table, PostgresConnection& session) {
  const PostgresResult found = session.Run(
      "SELECT a.attname FROM pg_class c JOIN pg_index i ON i.indrelid = c.oid "
      "JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum = ANY ((i.indkey::int2[])[0:i.indnkeyatts - 1]) "
      "WHERE c.oid = $1 AND CASE c.relreplident WHEN 'd' THEN i.indisprimary WHEN 'i' THEN i.indisreplident END",
      {table.oid});
  Words names(found.rows());
  for (int row = 0; row < found.rows(); ++row) names[row] = found.Text(row, 0);
  return names;
}

}  // namespace

ChangeStream::ChangeStream(const proto::Source& source, const proto::PostgresSource& settings,
                           PostgresConnection& session, const TableFacts& table, const SlotClaim& claim)
    : settings_(settings),
      session_(session),
      table_(table),
      rows_(source, table),
      key_(KeyOf(source, settings, table)),
      replication_(settings.table(), true) {
  // Under backpressure nothing is read for long. A reader that is gone is ended by its successor.
  replication_.Run("SET wal_sender_timeout = 0; SET lock_timeout = 0");
  claim.Assert(session_);
  claim.Assert(replication_);
}

void ChangeStream::CheckReady(const proto::Source& source, const proto::PostgresSource& settings,
                              PostgresConnection& session, const TableFacts& table) {
  if (session.Run("SHOW wal_level").Text(0, 0) != "logical")
    Throw(Fault::kPermanent, "change capture needs wal_level = logical in PostgreSQL's settings");
  const RowsFromTable rows(source, table);
  if (const auto generated = std::ranges::find(rows.columns(), true, &TableFacts::Column::is_generated);
      generated != rows.columns().end()) {
    Throw(Fault::kPermanent, "the log leaves out the generated column {} of {}; compute it in the job",
          Quote(generated->name), table.quoted);
  }
  if (!table.logs_whole_rows &&
      !std::ranges::is_permutation(ReplicaIdentityOf(table, session), KeyOf(source, settings, table))) {
    Throw(Fault::kPermanent,
          "the primary key or replica identity of {0} is not the source's key; make them alike, or run ALTER TABLE {0} "
          "REPLICA IDENTITY FULL",
          table.quoted);
  }
  const PostgresResult lacks = session.Run(
      "SELECT FROM pg_publication p WHERE pubname = $1 AND NOT EXISTS (SELECT FROM pg_publication_tables t "
      "WHERE t.pubname = p.pubname AND format('%I.%I', schemaname, tablename) = $2)",
      {settings.publication(), table.quoted});
  if (lacks.rows() > 0)
    Throw(Fault::kPermanent, "the publication {} lacks the table {}", settings.publication(), table.quoted);
}

// It waits for the holder's end, as a slot that was still being made goes with it.
void ChangeStream::FreeSlot() {
  const std::string end_holder =
      "SELECT pg_terminate_backend(active_pid) FROM pg_replication_slots WHERE slot_name = $1 AND active";
  for (BackOff back_off; session_.Run(end_holder, {settings_.slot()}).rows() > 0;) {
    if (!back_off.SleepWithinPatience()) Throw(Fault::kOutage, "another reader keeps the slot {}", settings_.slot());
  }
}

std::uint64_t ChangeStream::CreateSlot() {
  if (session_.Run("SELECT FROM pg_publication WHERE pubname = $1", {settings_.publication()}).rows() == 0) {
    session_.Run(fmt::format("CREATE PUBLICATION {} FOR TABLE {} WITH (publish_via_partition_root = true)",
                             session_.Identifier(settings_.publication()), table_.quoted));
  }
  FreeSlot();
  const std::string slot = session_.Identifier(settings_.slot());
  if (session_
          .Run("SELECT FROM pg_replication_slots WHERE slot_name = $1 AND database = current_database()",
               {settings_.slot()})
          .rows() > 0)
    replication_.Run("DROP_REPLICATION_SLOT " + slot + " WAIT");
  const PostgresResult created =
      replication_.Run("CREATE_REPLICATION_SLOT " + slot + " LOGICAL pgoutput EXPORT_SNAPSHOT");
  session_.Run("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SET TRANSACTION SNAPSHOT " +
               session_.Literal(created.Text(0, 2)));
  return ParseLsn(created.Text(0, 1));
}

void ChangeStream::Start(const proto::PostgresPosition& position) {
  const PostgresResult slot = session_.Run(
      "SELECT confirmed_flush_lsn, pg_current_wal_flush_lsn() FROM pg_replication_slots WHERE slot_name = $1",
      {settings_.slot()});
  if (slot.rows() == 0 || !slot.At(0, 0) || ParseLsn(slot.Text(0, 0)) > position.lsn()) {
    Throw(Fault::kPermanent,
          "the slot {} is gone, or has moved past where the job is, so changes are lost; to read the table anew, add "
          "--fresh",
          settings_.slot());
  }
  lsn_ = position.lsn();
  log_end_ = ParseLsn(slot.Text(0, 1));
  records_to_skip_ = position.records_after_lsn();
  FreeSlot();
  // This language has no E'' strings, and the name has only plain characters.
  replication_.Run(
      fmt::format("START_REPLICATION SLOT {} LOGICAL {:X}/{:X} (proto_version '1', publication_names '{}')",
                  session_.Identifier(settings_.slot()), lsn_ >> 32, lsn_ & UINT32_MAX,
                  session_.Identifier(settings_.publication())));
}

bool ChangeStream::Receive(int wait_millis, std::vector<Change>& changes) {
  char* bytes = nullptr;
  int size = PQgetCopyData(replication_.get(), &bytes, 1);
  if (size == 0) {
    pollfd socket{PQsocket(replication_.get()), POLLIN, 0};
    if (poll(&socket, 1, wait_millis) <= 0) return false;
    if (PQconsumeInput(replication_.get()) == 0) replication_.FailConnection();
    return true;
  }
  if (size == -1) replication_.Check(PostgresResult(PQgetResult(replication_.get())));
  if (size < 0) replication_.FailConnection();
  const std::unique_ptr<char, decltype(&PQfreemem)> owned(bytes, PQfreemem);
  ByteReader in({bytes, static_cast<std::size_t>(size)});
  const bool is_heartbeat = in.Read<char>() == 'k';
  const auto sent_up_to = ReadBig<std::uint64_t>(in);
  if (is_heartbeat) {
    if (!in_transaction_ && records_to_skip_ == 0) lsn_ = std::max(lsn_, sent_up_to);
    in.Take(sizeof(Micros));
    if (in.Read<char>() != 0) Confirm(confirmed_);
    return true;
  }
  in.Take(sizeof(std::uint64_t) + sizeof(Micros));
  Decode(in, changes);
  return true;
}

void ChangeStream::Confirm(std::uint64_t lsn) {
  confirmed_ = std::max(confirmed_, lsn);
  std::string status = "r";
  // What is received, flushed and applied, and the time.
  for (const std::uint64_t field : {lsn_, confirmed_, confirmed_, static_cast<std::uint64_t>(SystemTime() - kEpoch)})
    AppendRaw(status, __builtin_bswap64(field));
  status.push_back('\0');
  if (PQputCopyData(replication_.get(), status.data(), static_cast<int>(status.size())) < 0 ||
      PQflush(replication_.get()) < 0)
    replication_.FailConnection();
}

void ChangeStream::Decode(ByteReader& in, std::vector<Change>& changes) {
  const char kind = in.Read<char>();
  const auto is_own_table = [&] { return std::to_string(ReadBig<std::uint32_t>(in)) == table_.oid; };
  if (kind == 'B') {
    in.Take(sizeof(std::uint64_t));
    commit_time_ = ReadBig<Micros>(in) + kEpoch;
    in_transaction_ = true;
    records_in_transaction_ = 0;
  } else if (kind == 'C') {
    in.Take(1 + sizeof(std::uint64_t));
    lsn_ = ReadBig<std::uint64_t>(in);
    in_transaction_ = false;
    records_to_skip_ = 0;
  } else if (kind == 'T') {
    auto tables = ReadBig<std::uint32_t>(in);
    for (in.Take(1); tables > 0; --tables) {
      if (is_own_table())
        Add({.row = "{}", .flaw = "the table was truncated, which does not say what rows it had"}, changes);
    }
  } else if (std::string_view("RIUD").find(kind) != std::string_view::npos && is_own_table()) {
    kind == 'R' ? ReadRelation(in) : ReadRowChange(kind, in, changes);
  }
}

// It comes before a table's first change, and again when its columns change. One that it lacks is NULL.
void ChangeStream::ReadRelation(ByteReader& in) {
  ReadName(in);
  ReadName(in);
  in.Take(1);
  Words names(ReadBig<std::uint16_t>(in));
  for (std::string& name : names) {
    in.Take(1);
    name = ReadName(in);
    in.Take(2 * sizeof(std::uint32_t));
  }
  places_.clear();
  key_places_.clear();
  for (const TableFacts::Column& column : rows_.columns())
    places_.push_back(std::ranges::find(names, column.name) - names.begin());
  for (const std::string& name : key_) key_places_.push_back(std::ranges::find(names, name) - names.begin());
}

void ChangeStream::ReadRowChange(char kind, ByteReader& in, std::vector<Change>& changes) {
  Tuple old;
  Tuple now;
  while (!in.empty()) {
    Tuple& tuple = in.Read<char>() == 'N' ? now : old;
    tuple.resize(ReadBig<std::uint16_t>(in));
    for (Value& value : tuple) {
      value.kind = in.Read<char>();
      if (value.kind == 't') value.text = in.Take(ReadBig<std::uint32_t>(in));
    }
  }
  const auto differs = [&](std::size_t place) {
    return place < old.size() && now[place].kind != 'u' && old[place].text != now[place].text;
  };
  if (kind == 'D' || std::ranges::any_of(key_places_, differs)) Add(ChangeOf(old, {}, true), changes);
  if (kind != 'D') Add(ChangeOf(now, old, false), changes);
}

ChangeStream::Change ChangeStream::ChangeOf(const Tuple& tuple, const Tuple& old, bool deletes) const {
  Change change{.deletes = deletes};
  change.row = rows_.ToJson([&](std::size_t column) -> std::optional<std::string_view> {
    const std::size_t place = places_[column];
    Value value = place < tuple.size() ? tuple[place] : Value();
    if (value.kind == 'u' && place < old.size() && old[place].kind == 't') value = old[place];
    if (value.kind == 'u') {
      change.flaw = fmt::format(
          "the log leaves out the large value of {}, which did not change; run ALTER TABLE {} REPLICA IDENTITY FULL",
          Quote(rows_.columns()[column].name), table_.quoted);
    }
    return value.kind == 't' ? std::optional(value.text) : std::nullopt;
  });
  return change;
}

void ChangeStream::Add(Change change, std::vector<Change>& changes) {
  if (++records_in_transaction_ <= records_to_skip_) return;
  change.time = commit_time_;
  change.lsn = lsn_;
  change.records_after_lsn = records_in_transaction_;
  changes.push_back(std::move(change));
}

}  // namespace weir

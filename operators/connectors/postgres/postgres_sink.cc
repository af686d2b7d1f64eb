#include <algorithm>

#include "operators/connectors/postgres/postgres_rows.h"
#include "operators/registry.h"
#include "operators/sink/destination.h"
#include "operators/sink/sink_plan.h"
#include "runtime/base/text.h"

namespace weir {
namespace {

constexpr std::size_t kRowsInAStatement = 8192;

// The statements that put a sink's rows into its table.
class Statements {
 public:
  Statements(const proto::Sink& sink, const TableFacts& table)
      : key_(sink.key().begin(), sink.key().end()),
        rows_(Bind(sink, table, RowRange(0, sink.fields_size()))),
        keys_(Bind(sink, table, key_)) {
    Words names;
    Words updates;
    Words key_names;
    for (std::uint32_t i = 0; i < rows_.targets().size(); ++i) {
      const std::string& name = names.emplace_back(rows_.targets()[i].quoted);
      std::ranges::find(key_, i) != key_.end() ? key_names.push_back(name)
                                               : updates.push_back(fmt::format("{0} = excluded.{0}", name));
    }
    insert_ = fmt::format("INSERT INTO {} ({}) SELECT {} FROM {}", table.quoted, Join(names), Join(rows_.values()),
                          rows_.from());
    if (key_.empty()) return;
    insert_ += fmt::format(" ON CONFLICT ({}) DO {}", Join(key_names),
                           updates.empty() ? "NOTHING" : "UPDATE SET " + Join(updates));
    delete_ = fmt::format("DELETE FROM {} t USING {} WHERE {}", table.quoted, keys_.from(), keys_.Condition());
  }

  void Apply(PostgresConnection& connection, const Batch& batch, Rows rows) const {
    Selection added;
    Selection removed;
    for (const std::uint32_t row :
         key_.empty() ? Selection(rows.begin(), rows.end()) : LastOfEachKey(batch, rows, key_)) {
      if (std::ranges::any_of(key_, [&](std::uint32_t column) { return batch.columns[column]->IsNull(row); }))
        throw BadValues("its key is NULL");
      (IsRetraction(batch.KindAt(row)) ? removed : added).push_back(row);
    }
    if (!removed.empty()) connection.Run(delete_, {keys_.ToJson(batch, removed)});
    if (!added.empty()) connection.Run(insert_, {rows_.ToJson(batch, added)});
  }

  // Planning finds a missing right, and a key that no index has.
  void Try(PostgresConnection& connection) const {
    connection.Run("EXPLAIN " + insert_, {"[]"});
    if (!key_.empty()) connection.Run("EXPLAIN " + delete_, {"[]"});
  }

 private:
  static RowsToTable Bind(const proto::Sink& sink, const TableFacts& table, const Selection& columns) {
    const Schema schema = ToSchema(sink.fields());
    std::vector<TableFacts::Column> targets;
    for (const std::uint32_t column : columns) targets.push_back(table.Named(schema[column].name));
    return {schema, columns, targets};
  }

  Selection key_;
  RowsToTable rows_;
  RowsToTable keys_;
  std::string insert_;
  std::string delete_;
};

// The mark is a row of a table beside the sink's own. Its lock is what an earlier writer is waited for by.
class PostgresDestination final : public TransactionalDestination {
 public:
  explicit PostgresDestination(SinkIdentity identity) : identity_(std::move(identity)) {}

  RowErrors Write(const Batch& batch) override {
    if (!identity_.sink.exactly_once()) connection_.Run(kBegin);
    RowErrors errors;
    for (std::size_t first = 0; first < batch.rows; first += kRowsInAStatement)
      Bisect(
          RowRange(first, std::min(kRowsInAStatement, batch.rows - first)), [&](Rows rows) { Attempt(batch, rows); },
          errors);
    if (!identity_.sink.exactly_once()) connection_.Run("COMMIT");
    return errors;
  }

  Mark Peek() override {
    if (!HasMarks()) return std::nullopt;
    return MarkIn(
        connection_.Run("SELECT run, checkpoint FROM " + marks_ + " WHERE job = $1 AND target = $2", Owner()));
  }

  Mark Begin() override {
    if (!std::exchange(has_begun_, true) && !HasMarks()) CreateMarks();
    connection_.Run(kBegin);
    return MarkIn(
        connection_.Run("INSERT INTO " + marks_ +
                            " VALUES ($1, $2, '', 0) ON CONFLICT (job, target) DO UPDATE SET job = excluded.job "
                            "RETURNING run, checkpoint",
                        Owner()));
  }

  void Commit(const proto::CheckpointName& mark) override {
    connection_.Run("UPDATE " + marks_ + " SET run = $3, checkpoint = $4 WHERE job = $1 AND target = $2",
                    Owner() + Words{mark.run(), std::to_string(mark.id())});
    connection_.Run("COMMIT");
  }

  void Abort() override { connection_.Run("ROLLBACK"); }

  void Try() {
    statements_.Try(connection_);
    if (!identity_.sink.exactly_once() || HasMarks()) return;
    connection_.Run("BEGIN");
    CreateMarks();
    Abort();
  }

 private:
  // A writer that stands still must not hold the mark for good. And a commit must outlast the server's crash.
  static constexpr const char* kBegin =
      "BEGIN ISOLATION LEVEL READ COMMITTED; SET CONSTRAINTS ALL IMMEDIATE; "
      "SET LOCAL idle_in_transaction_session_timeout = '60s'; "
      "SELECT set_config('synchronous_commit', 'local', true) WHERE current_setting('synchronous_commit') = 'off'";

  Words Owner() const { return {identity_.job, identity_.node + " to " + table_.quoted}; }
  bool HasMarks() { return connection_.Run("SELECT to_regclass($1)", {marks_}).At(0, 0).has_value(); }

  void CreateMarks() try {
    connection_.Run(
        "CREATE TABLE IF NOT EXISTS " + marks_ +
        " (job text, target text, run text NOT NULL, checkpoint bigint NOT NULL, PRIMARY KEY (job, target))");
  } catch (const BadValues& error) {
    throw Error(Fault::kOutage, error.what());  // Another sink has just made it.
  } catch (const Error& error) {
    Throw(error.fault(), "exactly-once delivery needs the table {}: {}", marks_, error.what());
  }

  static Mark MarkIn(const PostgresResult& result) {
    if (result.rows() == 0 || result.Text(0, 0).empty()) return std::nullopt;
    proto::CheckpointName mark;
    mark.set_run(result.Text(0, 0));
    mark.set_id(std::stoull(result.Text(0, 1)));
    return mark;
  }

  void Attempt(const Batch& batch, Rows rows) {
    connection_.Run("SAVEPOINT attempt");
    try {
      statements_.Apply(connection_, batch, rows);
    } catch (const BadValues&) {
      connection_.Run("ROLLBACK TO attempt; RELEASE attempt");
      throw;
    }
    connection_.Run("RELEASE attempt");
  }

  const SinkIdentity identity_;
  const proto::PostgresTable settings_ = Unpack<proto::PostgresTable>(identity_.sink.connector());
  PostgresConnection connection_{settings_};
  const TableFacts table_ = connection_.Describe(settings_.table());
  const Statements statements_{identity_.sink, table_};
  const std::string marks_ = table_.quoted_schema + ".weir_commits";
  bool has_begun_ = false;
};

NodeDraft PlanPostgres(const NodeRequest& request) {
  request.node.AllowOnly(SinkKeys() + PostgresKeys());
  proto::Sink sink = ReadServiceSinkSettings(request, true);
  RequireKeyForRevisions(request, sink);
  const proto::PostgresTable table = ReadPostgresTable(request.node, request.job);
  sink.set_connector(table.SerializeAsString());
  return PlanServiceSink(request, sink, fmt::format("write to the table {} of PostgreSQL", table.table()));
}

std::unique_ptr<Operator> MakeSink(OperatorContext& context) {
  return MakeServiceSink(context, ConnectTo<PostgresDestination>);
}

std::unique_ptr<Committer> MakeCommitter(const proto::Node& node, const SinkRun& run) {
  return MakeWriteAheadCommitter(node, run, "the table " + SinkConnectorOf<proto::PostgresTable>(node).table(),
                                 ConnectTo<PostgresDestination>);
}

}  // namespace

NodeKind PostgresSinkKind() {
  return {.name = "postgres sink",
          .role = NodeKind::Role::kSink,
          .word = "postgres",
          .plan = PlanPostgres,
          .make = MakeSink,
          .make_committer = MakeCommitter,
          .try_connection = TryDestination<PostgresDestination>};
}

}  // namespace weir

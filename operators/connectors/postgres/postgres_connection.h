#pragma once

#include <libpq-fe.h>

#include <memory>
#include <optional>

#include "operators/connectors/postgres/postgres.pb.h"
#include "operators/node_draft.h"

namespace weir {

/// The server refused a statement for the values in it.
class BadValues : public Error {
 public:
  explicit BadValues(const std::string& message) : Error(Fault::kPermanent, message) {}
};

class PostgresResult {
 public:
  explicit PostgresResult(PGresult* result) : result_(result, PQclear) {}

  int rows() const { return PQntuples(result_.get()); }
  std::optional<std::string_view> At(int row, int column) const;
  /// Empty for NULL.
  std::string Text(int row, int column) const { return std::string(At(row, column).value_or("")); }
  PGresult* get() const { return result_.get(); }

 private:
  std::unique_ptr<PGresult, decltype(&PQclear)> result_;
};

/// A table, as the catalog has it.
struct TableFacts {
  struct Column {
    std::string name;
    /// These two are for SQL. The type has no length, so that a cast to it cuts nothing off.
    std::string quoted;
    std::string type;
    bool is_generated = false;
  };

  std::string oid;
  /// Quoted, and with its schema.
  std::string quoted;
  std::string quoted_schema;
  std::vector<Column> columns;
  std::vector<Column> primary_key;
  bool logs_whole_rows = false;

  /// In any case, if none has just that name. Throws a permanent error if there is none.
  const Column& Named(const std::string& name) const;
};

/// A session in UTC. Calls block, and come one at a time. They throw an outage error where another session may fare
/// better.
class PostgresConnection {
 public:
  explicit PostgresConnection(const proto::PostgresTable& table, bool replicates = false);

  /// With no `values`, it may be several statements.
  PostgresResult Run(const std::string& sql, const Words& values = {});
  TableFacts Describe(const std::string& table);

  std::string Identifier(std::string_view name) const;
  std::string Literal(std::string_view text) const;

  PGconn* get() const { return connection_.get(); }
  /// Throws the connection's last error, as an outage.
  [[noreturn]] void FailConnection() const;
  void Check(const PostgresResult& result) const;

 private:
  std::unique_ptr<PGconn, decltype(&PQfinish)> connection_{nullptr, PQfinish};
};

Words PostgresKeys();
proto::PostgresTable ReadPostgresTable(const Setting& map, const JobOptions& job);

}  // namespace weir

#include "operators/connectors/postgres/postgres_connection.h"

#include <algorithm>
#include <set>

#include "runtime/base/confinement.h"
#include "runtime/base/secret.h"
#include "runtime/base/text.h"

namespace weir {
namespace {

// Text values then have one spelling, and a lock that is never given up ends as an outage.
constexpr const char* kSessionSettings =
    "SET TimeZone = 'UTC'; SET DateStyle = 'ISO'; SET bytea_output = 'hex'; SET extra_float_digits = 3; "
    "SET lock_timeout = '10s'; SET client_min_messages = 'error'";

std::string WithoutJdbc(const std::string& url) { return url.starts_with("jdbc:") ? url.substr(5) : url; }

std::string FirstLine(std::string_view message) { return RepairUtf8(Trim(message.substr(0, message.find('\n')))); }

std::string FieldOf(const PostgresResult& result, int field) {
  const char* text = PQresultErrorField(result.get(), field);
  return text != nullptr ? RepairUtf8(text) : "";
}

std::string Escaped(char* escaped) {
  const std::unique_ptr<char, decltype(&PQfreemem)> owned(escaped, PQfreemem);
  if (!owned) Throw(Fault::kPermanent, "a name cannot be given to PostgreSQL");
  return owned.get();
}

// Null if it is malformed.
std::unique_ptr<PQconninfoOption, decltype(&PQconninfoFree)> OptionsIn(const std::string& url) {
  return {PQconninfoParse(url.c_str(), nullptr), PQconninfoFree};
}

// libpq reads the files that a URL names.
void CheckFilesAreAllowed(const std::string& url) {
  const std::set<std::string_view> file_options{"passfile", "sslcert", "sslkey", "sslrootcert", "sslcrl", "sslcrldir"};
  const auto options = OptionsIn(url);
  for (const PQconninfoOption* option = options.get(); option != nullptr && option->keyword != nullptr; ++option) {
    if (option->val != nullptr && file_options.contains(option->keyword)) CheckPathIsAllowed(option->val);
  }
}

}  // namespace

std::optional<std::string_view> PostgresResult::At(int row, int column) const {
  if (PQgetisnull(get(), row, column) != 0) return std::nullopt;
  return std::string_view(PQgetvalue(get(), row, column), PQgetlength(get(), row, column));
}

const TableFacts::Column& TableFacts::Named(const std::string& name) const {
  auto found = std::ranges::find(columns, name, &Column::name);
  if (found == columns.end())
    found = std::ranges::find_if(columns, [&](const Column& column) { return EqualsIgnoringCase(column.name, name); });
  if (found != columns.end()) return *found;
  Words names;
  for (const Column& column : columns) names.push_back(column.name);
  Throw(Fault::kPermanent, "the table {} has no column {}{}", quoted, Quote(name), Suggest(name, names));
}

PostgresConnection::PostgresConnection(const proto::PostgresTable& table, bool replicates) {
  const std::string url = WithoutJdbc(Reveal(table.url()));
  CheckFilesAreAllowed(url);
  const std::string user = Reveal(table.user());
  const std::string password = Reveal(table.password());
  // The URL overrides those before it, and those after it override the URL unless they are empty.
  const std::vector<std::pair<const char*, const char*>> settings{{"connect_timeout", "5"},
                                                                  {"keepalives_idle", "10"},
                                                                  {"keepalives_interval", "5"},
                                                                  {"tcp_user_timeout", "30000"},
                                                                  {"application_name", "weir"},
                                                                  {"dbname", url.c_str()},
                                                                  {"user", user.c_str()},
                                                                  {"password", password.c_str()},
                                                                  {"client_encoding", "UTF8"},
                                                                  {"replication", replicates ? "database" : ""},
                                                                  {nullptr, nullptr}};
  std::vector<const char*> names;
  std::vector<const char*> values;
  for (const auto& [name, value] : settings) {
    names.push_back(name);
    values.push_back(value);
  }
  connection_.reset(PQconnectdbParams(names.data(), values.data(), 1));
  if (PQstatus(get()) != CONNECTION_OK) {
    // libpq gives no code here. A server that is ready and not full has refused the user or the database.
    const std::string cause = FirstLine(PQerrorMessage(get()));
    const bool is_refused =
        (PQconnectionNeedsPassword(get()) != 0 || cause.find("authentication") != std::string::npos ||
         cause.find("does not exist") != std::string::npos || cause.find("pg_hba") != std::string::npos);
    Throw(is_refused ? Fault::kPermanent : Fault::kOutage, "cannot connect to PostgreSQL: {}", cause);
  }
  PQsetNoticeProcessor(get(), [](void*, const char*) {}, nullptr);
  Run(kSessionSettings);
}

PostgresResult PostgresConnection::Run(const std::string& sql, const Words& values) {
  std::vector<const char*> pointers;
  for (const std::string& value : values) pointers.push_back(value.c_str());
  PostgresResult result(values.empty() ? PQexec(get(), sql.c_str())
                                       : PQexecParams(get(), sql.c_str(), static_cast<int>(values.size()), nullptr,
                                                      pointers.data(), nullptr, nullptr, 0));
  Check(result);
  return result;
}

void PostgresConnection::Check(const PostgresResult& result) const {
  if (PQresultStatus(result.get()) != PGRES_FATAL_ERROR) return;
  const std::string state = FieldOf(result, PG_DIAG_SQLSTATE);
  if (state.empty()) FailConnection();
  const std::string detail = FieldOf(result, PG_DIAG_MESSAGE_DETAIL);
  const std::string cause = "PostgreSQL says: " + FieldOf(result, PG_DIAG_MESSAGE_PRIMARY) +
                            (detail.empty() || detail.starts_with("Failing row") ? "" : " (" + FirstLine(detail) + ")");
  const auto is_among = [&](std::initializer_list<std::string_view> classes) {
    return std::ranges::any_of(classes, [&](std::string_view prefix) { return state.starts_with(prefix); });
  };
  // Data, constraints, views' checks, limits of size, and what triggers raise.
  if (is_among({"21", "22", "23", "44", "54", "P0"})) throw BadValues(cause);
  // Connections, a standby, deadlocks, resources, locks, shutdowns and the disk.
  throw Error(
      is_among({"08", "25006", "25P03", "40", "53", "55006", "55P03", "57", "58"}) ? Fault::kOutage : Fault::kPermanent,
      cause);
}

void PostgresConnection::FailConnection() const {
  Throw(Fault::kOutage, "lost PostgreSQL at {}:{}: {}", PQhost(get()), PQport(get()), FirstLine(PQerrorMessage(get())));
}

TableFacts PostgresConnection::Describe(const std::string& table) {
  const PostgresResult found =
      Run("SELECT c.oid, quote_ident(n.nspname), quote_ident(c.relname), c.relreplident FROM pg_class c "
          "JOIN pg_namespace n ON n.oid = c.relnamespace WHERE c.oid = to_regclass($1)",
          {table});
  if (found.rows() == 0) Throw(Fault::kPermanent, "PostgreSQL has no table {}", Quote(table));
  TableFacts facts{.oid = found.Text(0, 0),
                   .quoted = found.Text(0, 1) + "." + found.Text(0, 2),
                   .quoted_schema = found.Text(0, 1),
                   .logs_whole_rows = found.Text(0, 3) == "f"};
  const PostgresResult columns =
      Run("SELECT a.attname, format_type(a.atttypid, -1), "
          "array_position((i.indkey::int2[])[0:i.indnkeyatts - 1], a.attnum) AS place, a.attgenerated <> '' "
          "FROM pg_attribute a "
          "LEFT JOIN pg_index i ON i.indrelid = a.attrelid AND i.indisprimary "
          "WHERE a.attrelid = $1 AND a.attnum > 0 AND NOT a.attisdropped ORDER BY place, a.attnum",
          {facts.oid});
  for (int row = 0; row < columns.rows(); ++row) {
    facts.columns.push_back(
        {columns.Text(row, 0), Identifier(columns.Text(row, 0)), columns.Text(row, 1), columns.Text(row, 3) == "t"});
    if (columns.At(row, 2)) facts.primary_key.push_back(facts.columns.back());
  }
  return facts;
}

std::string PostgresConnection::Identifier(std::string_view name) const {
  return Escaped(PQescapeIdentifier(get(), name.data(), name.size()));
}

std::string PostgresConnection::Literal(std::string_view text) const {
  return Escaped(PQescapeLiteral(get(), text.data(), text.size()));
}

Words PostgresKeys() { return {"url", "table", "user", "password"}; }

proto::PostgresTable ReadPostgresTable(const Setting& map, const JobOptions& job) {
  proto::PostgresTable table;
  const Setting& url = map.Get("url");
  table.set_url(job.SecretText(map, "url"));
  if (!HasSecret(table.url())) {
    const std::string plain = WithoutJdbc(table.url());
    if (!OptionsIn(plain) || !plain.starts_with("postgres"))
      url.Fail("expected postgresql://host:port/database, with only libpq's parameters after it");
  }
  table.set_user(job.SecretText(map, "user"));
  table.set_password(job.SecretText(map, "password"));
  table.set_table(map.Get("table").AsText());
  return table;
}

}  // namespace weir

#pragma once

#include "operators/connectors/postgres/postgres_rows.h"
#include "operators/connectors/postgres/slot_claim.h"

namespace weir {

/// One table's changes from a slot of logical replication, as the plugin pgoutput gives them. Calls block.
class ChangeStream {
 public:
  struct Change {
    /// As JSON. For a delete, it may have only the key.
    std::string row;
    bool deletes = false;
    Micros time = 0;
    /// Why it cannot be applied, if so.
    std::string flaw;
    /// Where to go on after it.
    std::uint64_t lsn = 0;
    std::int64_t records_after_lsn = 0;
  };

  ChangeStream(const proto::Source& source, const proto::PostgresSource& settings, PostgresConnection& session,
               const TableFacts& table, const SlotClaim& claim);

  /// Throws a permanent error if the server or the table is not set up for it.
  static void CheckReady(const proto::Source& source, const proto::PostgresSource& settings,
                         PostgresConnection& session, const TableFacts& table);

  /// Makes the slot anew, and begins a transaction in the session that sees the table as of its start. Returns that
  /// LSN.
  std::uint64_t CreateSlot();

  void Start(const proto::PostgresPosition& position);

  /// Adds the changes of the next message. False if none has come within `wait_millis`.
  bool Receive(int wait_millis, std::vector<Change>& changes);

  /// Lets the server drop the log before `lsn`.
  void Confirm(std::uint64_t lsn);

  std::uint64_t lsn() const { return lsn_; }
  /// Whether the server is known to have more.
  bool IsBehind() const { return in_transaction_ || lsn_ < log_end_; }
  bool in_transaction() const { return in_transaction_; }

 private:
  struct Value {
    char kind = 'n';
    std::string_view text;
  };
  using Tuple = std::vector<Value>;

  void FreeSlot();
  void Decode(ByteReader& in, std::vector<Change>& changes);
  void ReadRelation(ByteReader& in);
  void ReadRowChange(char kind, ByteReader& in, std::vector<Change>& changes);
  Change ChangeOf(const Tuple& tuple, const Tuple& old, bool deletes) const;
  void Add(Change change, std::vector<Change>& changes);

  const proto::PostgresSource& settings_;
  PostgresConnection& session_;
  const TableFacts& table_;
  const RowsFromTable rows_;
  Words key_;
  PostgresConnection replication_;
  // For each of the rows' columns, and of the key's, its place in a tuple.
  std::vector<std::size_t> places_;
  std::vector<std::size_t> key_places_;
  std::uint64_t lsn_ = 0;
  std::uint64_t log_end_ = 0;
  std::uint64_t confirmed_ = 0;
  bool in_transaction_ = false;
  Micros commit_time_ = 0;
  std::int64_t records_in_transaction_ = 0;
  std::int64_t records_to_skip_ = 0;
};

}  // namespace weir

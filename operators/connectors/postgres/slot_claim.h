#pragma once

#include "operators/connectors/postgres/postgres_connection.h"

namespace weir {

/// One attempt's right to a replication slot. A reader can outlive its attempt, as it retries or as its worker is
/// paused, and must then leave the slot to its successor. Calls block.
class SlotClaim {
 public:
  /// `task` expires as the attempt ends in this process.
  SlotClaim(const std::string& slot, const std::string& run, std::uint64_t epoch, std::weak_ptr<void> task);

  /// Comes before a connection touches the slot. It throws a transient error if a later attempt has begun, and ends
  /// the connections of earlier ones.
  void Assert(PostgresConnection& connection) const;

 private:
  std::string slot_;
  // The two halves of an advisory lock's key.
  std::uint64_t slot_of_run_;
  std::uint64_t epoch_;
  std::weak_ptr<void> task_;
};

}  // namespace weir

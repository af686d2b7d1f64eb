#include "operators/connectors/postgres/slot_claim.h"

#include "runtime/base/hash.h"

namespace weir {

SlotClaim::SlotClaim(const std::string& slot, const std::string& run, std::uint64_t epoch, std::weak_ptr<void> task)
    : slot_(slot),
      slot_of_run_(Hash(slot + " " + run) & INT32_MAX),
      epoch_(epoch & INT32_MAX),
      task_(std::move(task)) {}

// The lock only shows who is there. Each takes its own before it looks, so of two attempts at least one sees the other.
void SlotClaim::Assert(PostgresConnection& connection) const {
  connection.Run(fmt::format("SELECT pg_advisory_lock_shared({}, {})", slot_of_run_, epoch_));
  const auto claims = [&](char relation) {
    return fmt::format("FROM pg_locks WHERE locktype = 'advisory' AND objsubid = 2 AND classid = {} AND objid {} {}",
                       slot_of_run_, relation, epoch_);
  };
  if (connection.Run("SELECT " + claims('>')).rows() > 0 || task_.expired())
    Throw(Fault::kTransient, "a later attempt has taken the slot {}", slot_);
  connection.Run("SELECT pg_terminate_backend(pid) " + claims('<'));
}

}  // namespace weir

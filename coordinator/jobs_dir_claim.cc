#include "coordinator/jobs_dir_claim.h"

#include "runtime/base/error.h"
#include "runtime/base/text.h"

namespace weir {
namespace {

// No job's name starts with a dot.
std::string ElectionPath(const std::string& jobs_dir) { return jobs_dir + "/.election"; }

[[noreturn]] void RefuseAsElected(Storage& storage, const std::string& jobs_dir) {
  Throw(Fault::kInvalid,
        "{} belongs to coordinators that are elected as {}; give the same --election and --election-name, or stop "
        "them all and remove {}",
        jobs_dir, Quote(storage.Read(ElectionPath(jobs_dir))), ElectionPath(jobs_dir));
}

}  // namespace

void ClaimForElection(Storage& storage, const std::string& jobs_dir, const std::string& election) {
  if (!IsClaimedForElection(storage, jobs_dir)) {
    const std::shared_ptr<void> lock = ClaimAlone(storage, jobs_dir);
    storage.WriteAtomically(ElectionPath(jobs_dir), election);
  }
  if (storage.Read(ElectionPath(jobs_dir)) != election) RefuseAsElected(storage, jobs_dir);
}

bool IsClaimedForElection(Storage& storage, const std::string& jobs_dir) {
  return storage.Exists(ElectionPath(jobs_dir));
}

void CheckNotElected(Storage& storage, const std::string& jobs_dir) {
  if (IsClaimedForElection(storage, jobs_dir)) RefuseAsElected(storage, jobs_dir);
}

std::shared_ptr<void> ClaimAlone(Storage& storage, const std::string& jobs_dir) {
  std::shared_ptr<void> lock = storage.TryLock(jobs_dir + "/.lock");
  if (!lock)
    Throw(Fault::kInvalid, "another coordinator uses {}; give both --election, or each its own --jobs-dir", jobs_dir);
  CheckNotElected(storage, jobs_dir);
  return lock;
}

}  // namespace weir

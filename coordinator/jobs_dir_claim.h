#pragma once

#include "runtime/storage/storage.h"

namespace weir {

// Two coordinators that lead at once on one --jobs-dir would run each job twice. So an election leaves its name there,
// and a coordinator without one locks it. These block, and throw an invalid-input error if it is another's.

/// `election` is the service's kind and the cluster's name there.
void ClaimForElection(Storage& storage, const std::string& jobs_dir, const std::string& election);
bool IsClaimedForElection(Storage& storage, const std::string& jobs_dir);

/// For the processes of a state directory, which share its jobs and lock each by itself.
void CheckNotElected(Storage& storage, const std::string& jobs_dir);

/// The claim lasts as long as the result.
std::shared_ptr<void> ClaimAlone(Storage& storage, const std::string& jobs_dir);

}  // namespace weir

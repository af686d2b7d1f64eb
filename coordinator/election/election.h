#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>

#include "coordinator/election/lease.h"

namespace weir {

/// Campaigns for a lease on a thread of its own, and keeps the process's write permit to that of the lease.
/// A process leads at most once: when its permit has run out, it must start anew.
class Election {
 public:
  /// `changed` is called on that thread, with a Leader that has no URL while none is known.
  Election(std::unique_ptr<Lease> lease, const LeaseSettings& settings, std::function<void(const Leader&)> changed);

  /// Ends the permit, and lets another lead at once if the service can be reached.
  void Resign();

 private:
  void Campaign(const std::stop_token& stop);
  void Claim();

  std::unique_ptr<Lease> lease_;
  Duration length_;
  Duration step_;
  std::function<void(const Leader&)> changed_;
  Leader leader_;
  bool failing_ = false;
  std::jthread thread_;
};

}  // namespace weir

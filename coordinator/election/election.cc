#include "coordinator/election/election.h"

#include "runtime/base/log.h"
#include "runtime/base/write_permit.h"

namespace weir {
namespace {

constexpr Duration kPollInterval(250 * kMillisecond);

}  // namespace

Election::Election(std::unique_ptr<Lease> lease, const LeaseSettings& settings,
                   std::function<void(const Leader&)> changed)
    : lease_(std::move(lease)),
      length_(settings.length),
      step_(settings.step()),
      changed_(std::move(changed)),
      thread_([this](const std::stop_token& stop) { Campaign(stop); }) {}

void Election::Campaign(const std::stop_token& stop) {
  std::mutex mutex;
  std::condition_variable_any stopped;
  for (std::unique_lock lock(mutex); !stop.stop_requested() && HasWritePermit();) {
    Claim();
    stopped.wait_for(lock, stop, leader_.is_self && !failing_ ? step_ : kPollInterval, [] { return false; });
  }
}

void Election::Claim() {
  const std::chrono::nanoseconds begun = TimeSinceBoot();
  Leader found;
  try {
    found = lease_->Claim();
    if (std::exchange(failing_, false)) LogInfo("the election answers again");
  } catch (const std::exception& error) {
    if (!std::exchange(failing_, true)) LogWarning("the election does not answer: {}; trying again", error.what());
    return;
  }
  if (leader_.is_self && found != leader_) return PermitWritesUntil({});
  if (found.is_self) PermitWritesUntil(begun + length_ - step_);
  if (std::exchange(leader_, found) != found) changed_(found);
}

void Election::Resign() {
  PermitWritesUntil({});
  thread_ = {};
  try {
    lease_->Release();
  } catch (const std::exception& error) {
    LogWarning("the lease is left to run out: {}", error.what());
  }
}

}  // namespace weir

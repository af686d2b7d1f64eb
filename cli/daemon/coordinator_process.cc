#include "cli/daemon/coordinator_process.h"

#include <unistd.h>

#include <fstream>

#include "cli/options.h"
#include "coordinator/jobs_dir_claim.h"
#include "runtime/base/write_permit.h"

namespace weir {
namespace {

using namespace std::chrono_literals;

constexpr Duration kPermitCheckInterval = 100ms;
// Long enough for another to take the lease, in case the trouble is this host's.
constexpr Duration kPauseAfterResigning = 500ms;
constexpr Duration kTimeToClaimJobsDir = 3s;

[[noreturn]] void RunOwnCommandAgain() {
  Words arguments;
  std::ifstream own("/proc/self/cmdline");
  for (std::string argument; std::getline(own, argument, '\0');) arguments.push_back(argument);
  std::vector<char*> argv;
  for (std::string& argument : arguments) argv.push_back(argument.data());
  argv.push_back(nullptr);
  close_range(STDERR_FILENO + 1, ~0U, CLOSE_RANGE_CLOEXEC);
  execv("/proc/self/exe", argv.data());
  _exit(kExitFailed);
}

}  // namespace

CoordinatorProcess::CoordinatorProcess(std::shared_ptr<Executor> control, CoordinatorOptions options, Access access,
                                       ApiOptions api, const std::string& ca_file)
    : scope_(std::move(control), [this](const Error& error) { Fail(error); }),
      options_(std::move(options)),
      access_(std::move(access)),
      api_options_(std::move(api)),
      standby_(scope_.executor(), access_, api_options_.version, ca_file) {}

void CoordinatorProcess::LeadAlone() {
  if (api_options_.supervisor == 0) {
    lone_claim_ = ClaimAlone(*storage_, options_.jobs_dir);
  } else {
    CheckNotElected(*storage_, options_.jobs_dir);
  }
  Lead(options_.standalone ? std::vector<StoredJob>() : JobFolder::ReadAll(storage_, options_.jobs_dir));
}

void CoordinatorProcess::Campaign(const std::string& service, const LeaseSettings& settings) {
  election_name_ = service + "/" + settings.name;
  std::unique_ptr<Lease> lease = service == "etcd" ? EtcdLease(settings) : KubernetesLease(settings);
  election_.emplace(std::move(lease), settings, [this, mailbox = scope_.mailbox()](const Leader& leader) {
    mailbox.Post([this, leader] { Learn(leader); });
  });
  WatchPermit();
}

void CoordinatorProcess::Learn(const Leader& leader) {
  standby_.Follow(leader.is_self ? "" : leader.url);
  if (leader.url.empty()) return;
  if (!leader.is_self) {
    LogInfo("standing by for the leader at {}", leader.url);
    return scope_.After(kTimeToClaimJobsDir, [this] { CompareJobsDir(); });
  }
  LogInfo("elected, for the term {}", leader.term);
  options_.term = leader.term;
  scope_.Compute(
      Lane::kBlocking,
      [storage = storage_, jobs_dir = options_.jobs_dir, election = election_name_] {
        ClaimForElection(*storage, jobs_dir, election);
        return JobFolder::ReadAll(storage, jobs_dir);
      },
      [this](std::vector<StoredJob> jobs) { Lead(std::move(jobs)); });
}

void CoordinatorProcess::Lead(std::vector<StoredJob> jobs) {
  coordinator_.emplace(scope_.executor(), storage_, options_).Adopt(std::move(jobs));
  api_.emplace(*coordinator_, scope_.executor(), access_, api_options_);
}

void CoordinatorProcess::CompareJobsDir() {
  scope_.executor()->RunAside(Lane::kBlocking, [storage = storage_, jobs_dir = options_.jobs_dir] {
    try {
      if (!IsClaimedForElection(*storage, jobs_dir))
        LogWarning("the leader does not use {}; with another --jobs-dir, this one would take over no jobs", jobs_dir);
    } catch (const Error& error) {
      LogWarning("cannot read the --jobs-dir: {}", error.what());
    }
  });
}

void CoordinatorProcess::WatchPermit() {
  if (!HasWritePermit()) StandByAnew("its lease has run out");
  scope_.After(kPermitCheckInterval, [this] { WatchPermit(); });
}

void CoordinatorProcess::Resign() {
  if (election_) election_->Resign();
}

void CoordinatorProcess::Fail(const Error& error) {
  if (error.fault() != Fault::kInvalid) StandByAnew(error.what());
  LogWarning("cannot lead: {}", error.what());
  Resign();
  std::quick_exit(kExitWrongCall);
}

void CoordinatorProcess::StandByAnew(const std::string& reason) {
  LogWarning("no longer leading: {}", reason);
  // Resigning could wait for a service that does not answer, while the workers are kept from the next leader.
  if (HasWritePermit()) {
    Resign();
    std::this_thread::sleep_for(kPauseAfterResigning);
  }
  RunOwnCommandAgain();
}

LinkEvents CoordinatorProcess::Accept(std::shared_ptr<Link> link) {
  if (coordinator_) return coordinator_->Accept(std::move(link));
  link->Close();
  return {};
}

}  // namespace weir

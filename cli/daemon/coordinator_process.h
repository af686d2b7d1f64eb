#pragma once

#include "coordinator/election/election.h"
#include "coordinator/http/api.h"
#include "coordinator/http/standby.h"

namespace weir {

/// What a coordinator's port serves: a standby until the process leads, and then the cluster. For the control thread.
class CoordinatorProcess final : public ApiHandler {
 public:
  /// `ca_file` is empty without TLS.
  CoordinatorProcess(std::shared_ptr<Executor> control, CoordinatorOptions options, Access access, ApiOptions api,
                     const std::string& ca_file);

  /// Call one of these. A leader that is deposed runs its command anew, so nothing of its term is left in memory.
  void LeadAlone();
  void Campaign(const std::string& service, const LeaseSettings& settings);

  void Resign();

  /// A LinkAcceptor for workers.
  LinkEvents Accept(std::shared_ptr<Link> link);
  Admission Admit(const ApiRequest& request) const override {
    return api_ ? api_->Admit(request) : standby_.Admit(request);
  }
  void Handle(const ApiRequest& request, const Respond& respond) override {
    api_ ? api_->Handle(request, respond) : standby_.Handle(request, respond);
  }

 private:
  void Learn(const Leader& leader);
  void Lead(std::vector<StoredJob> jobs);
  void CompareJobsDir();
  void WatchPermit();
  [[noreturn]] void Fail(const Error& error);
  [[noreturn]] void StandByAnew(const std::string& reason);

  Scope scope_;
  std::shared_ptr<Storage> storage_ = AnyStorage();
  CoordinatorOptions options_;
  Access access_;
  ApiOptions api_options_;
  Standby standby_;
  std::string election_name_;  // With its service.
  std::shared_ptr<void> lone_claim_;
  std::optional<Coordinator> coordinator_;
  std::optional<Api> api_;
  std::optional<Election> election_;
};

}  // namespace weir

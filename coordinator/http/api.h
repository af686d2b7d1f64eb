#pragma once

#include "coordinator/coordinator.h"
#include "coordinator/http/access.h"
#include "coordinator/http/server.h"
#include "operators/node_draft.h"

namespace weir {

struct ApiOptions {
  std::string version;
  /// It has the coordinator's log, and perhaps its workers'.
  std::string log_folder;
  /// For jobs that come as text.
  JobOptions job;
  /// Whether it serves one `weir run`.
  bool standalone = false;
  /// The process that has started this one and the local workers, or 0.
  int supervisor = 0;
  /// Where others reach it.
  std::string url;
};

/// The routes of docs/openapi.yaml. It runs on the control executor.
class Api final : public ApiHandler {
 public:
  Api(Coordinator& coordinator, std::shared_ptr<Executor> control, Access access, ApiOptions options);

  Admission Admit(const ApiRequest& request) const override;
  void Handle(const ApiRequest& request, const Respond& respond) override;

 private:
  struct Call {
    const ApiRequest& request;
    /// What stands in the path for the route's {...}.
    std::string subject;
    const Respond& respond;
  };

  struct Route {
    enum class Needs { kToken, kCookie, kNothing };

    std::string method;
    std::string path;
    std::function<void(const Call&)> serve;
    Needs needs = Needs::kToken;
  };

  const Route* Find(const ApiRequest& request) const;
  ApiResponse NoRoute(const ApiRequest& request) const;

  void AddPageRoutes();
  void AddClusterRoutes();
  boost::json::object WorkerJson(const proto::WorkerInfo& worker) const;
  bool IsLocal(const proto::WorkerInfo& worker) const;
  ApiResponse Cluster() const;
  ApiResponse KillWorker(const std::string& id) const;

  // These are in api_jobs.cc.
  void AddJobRoutes();
  void AddChangeRoutes();
  /// The route of one job, which is known to be there.
  void AddJobRoute(const std::string& method, const std::string& tail,
                   std::function<void(JobRunner&, const Call&)> serve);
  ApiResponse UnknownJob(const std::string& name) const;
  ApiResponse Show(const JobRunner& job) const;
  Answer ShowingJob(const std::string& name, const Respond& respond) const;
  ApiResponse EndJob(JobRunner& job, void (JobRunner::*end)()) const;
  void WithSubmission(const Call& call, const std::function<void(const proto::Submission&, const Respond&)>& use);
  /// Runs `work` off the control thread, and then what that returns on it. What either throws is the answer.
  using Sequel = std::function<void(const Respond&)>;
  void Aside(const Respond& respond, std::function<Sequel()> work);

  Coordinator& coordinator_;
  std::shared_ptr<Executor> control_;
  Access access_;
  ApiOptions options_;
  std::vector<Route> routes_;
  int aside_ = 0;
};

}  // namespace weir

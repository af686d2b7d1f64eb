#pragma once

#include <map>
#include <set>

#include "runtime/base/hash.h"
#include "worker/coordinator_line.h"
#include "worker/deployment.h"

namespace weir {

struct WorkerOptions {
  std::string id;
  std::vector<std::string> coordinators;
  /// Where other workers reach it.
  std::string address;
  /// Its share of a job's default parallelism.
  std::uint32_t cores = 1;
  std::int64_t pid = 0;
  IdSource new_id = RandomId;
  std::function<std::int64_t()> resident_bytes = [] { return 0; };
};

/// Hosts the tasks that the coordinator sends, and their links to other workers. A state machine on the control
/// executor. When it loses the coordinator it drops them all, and joins again as a stranger.
class Worker {
 public:
  Worker(WorkerOptions options, std::shared_ptr<Executor> control, Network& network, TaskServices services,
         std::function<std::shared_ptr<Executor>()> new_task_executor);
  ~Worker();

  /// A LinkAcceptor for other workers.
  LinkEvents Accept(std::shared_ptr<Link> link);

  /// Has its jobs moved to other workers, at a checkpoint. Calls `done` when they are, or after 25 s.
  void Drain(Action done);

  bool TakesTasks() const { return line_.joined() && !drained_; }

 private:
  struct Job {
    proto::ToWorker order;
    /// Null until there is a link to each of its other workers.
    std::unique_ptr<Deployment> deployment;
    /// The workers that have yet to call.
    std::set<std::string> awaited;
  };

  struct Peer {
    std::shared_ptr<Link> link;
    /// Empty until a caller has said who it is.
    std::string incarnation;
  };

  proto::WorkerInfo Introduce() const;
  void DropEverything();
  void HearCoordinator(const proto::ToWorker& message);

  LinkEvents EventsOfPeer(std::uint64_t peer);
  void HearPeer(std::uint64_t peer, const std::string& header, std::string_view body);
  void LosePeer(std::uint64_t peer, const std::string& reason);
  std::shared_ptr<Link> LinkTo(const proto::WorkerInfo& other);

  void DeployIfLinked(Job& job);
  Job* FindJob(const proto::Attempt& attempt);
  void ReportFailure(const Job& job, const Error& error, const std::string& lost_peer = "") const;

  WorkerOptions options_;
  Scope scope_;
  Network& network_;
  TaskServices services_;
  std::function<std::shared_ptr<Executor>()> new_task_executor_;

  std::map<std::uint64_t, Peer> peers_;
  std::map<std::string, std::uint64_t> peer_of_incarnation_;
  std::uint64_t next_peer_ = 0;
  std::map<std::string, Job> jobs_;
  Action drained_;
  CoordinatorLine line_;
};

}  // namespace weir

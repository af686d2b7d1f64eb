#pragma once

#include <map>
#include <set>

#include "runtime/base/hash.h"
#include "worker/deployment.h"

namespace weir {

struct WorkerOptions {
  std::string id;
  std::string coordinator;
  /// Where to listen for other workers.
  std::string listen;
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
  Worker(const WorkerOptions& options, std::shared_ptr<Executor> control, Network& network, TaskServices services,
         std::function<std::shared_ptr<Executor>()> new_task_executor);
  ~Worker();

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

  void Join();
  void Leave(const std::string& reason);
  void DropEverything();
  void Beat();
  void HearCoordinator(const std::string& header);

  LinkEvents EventsOfPeer(std::uint64_t peer);
  void HearPeer(std::uint64_t peer, const std::string& header, std::string_view body);
  void LosePeer(std::uint64_t peer, const std::string& reason);
  std::shared_ptr<Link> LinkTo(const proto::WorkerInfo& other);

  void DeployIfLinked(Job& job);
  Job* FindJob(const proto::Attempt& attempt);
  void ReportFailure(const Job& job, const Error& error, bool peer_lost) const;

  proto::WorkerInfo info_;
  std::string coordinator_address_;
  IdSource new_id_;
  std::function<std::int64_t()> resident_bytes_;
  Scope scope_;
  Network& network_;
  TaskServices services_;
  std::function<std::shared_ptr<Executor>()> new_task_executor_;

  std::shared_ptr<Link> coordinator_;
  int silent_beats_ = 0;
  int failed_joins_ = 0;
  std::map<std::uint64_t, Peer> peers_;
  std::map<std::string, std::uint64_t> peer_of_incarnation_;
  std::uint64_t next_peer_ = 0;
  std::map<std::string, Job> jobs_;
};

}  // namespace weir

#pragma once

#include <map>

#include "coordinator/cut_links.h"
#include "coordinator/job_runner.h"
#include "runtime/net/link.h"

namespace weir {

/// Knows a cluster's workers and jobs. A state machine on the control executor.
class Coordinator {
 public:
  Coordinator(const std::shared_ptr<Executor>& executor, std::shared_ptr<Storage> storage, CoordinatorOptions options);
  ~Coordinator();

  /// Takes up the jobs of an earlier coordinator. Those that had not ended go on.
  void Adopt(std::vector<StoredJob> jobs);

  /// A LinkAcceptor for workers.
  LinkEvents Accept(std::shared_ptr<Link> link);

  /// Calls `answer` once the job is stored, or with the reason why it cannot run.
  void Submit(const proto::Submission& submission, const Answer& answer);

  /// Throws unless the plan is sound, and no other job that runs here writes where it does.
  void CheckPlan(const proto::Plan& plan) const;

  /// Null if there is none.
  JobRunner* FindJob(const std::string& name) const;
  /// By name.
  std::vector<const JobRunner*> Jobs() const;
  std::vector<proto::WorkerInfo> Workers() const;

 private:
  struct Member {
    std::shared_ptr<Link> link;
    std::optional<proto::WorkerInfo> info;
    int silent_beats = 0;
  };

  void Hear(std::uint64_t member, const std::string& header);
  void Lose(std::uint64_t member, const std::string& reason);
  void NoteCut(const proto::WorkerInfo& reporter, const std::string& peer);
  void ReleaseIfUnused(const Member& member) const;
  std::vector<proto::WorkerInfo> WorkersForJobs() const;
  void Beat();
  void Send(const std::string& incarnation, const proto::ToWorker& message) const;

  Scope scope_;
  JobServices services_;
  std::map<std::uint64_t, Member> members_;
  std::map<std::string, std::shared_ptr<Link>> links_;  // Of those that have joined, by incarnation.
  std::uint64_t next_member_ = 0;
  CutLinks cuts_;
  std::map<std::string, std::unique_ptr<JobRunner>> jobs_;
  /// Until it is known that they may run, the earlier jobs of their names stand.
  std::map<std::string, std::unique_ptr<JobRunner>> opening_;
};

}  // namespace weir

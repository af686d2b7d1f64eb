#include "coordinator/coordinator.h"

#include <algorithm>

#include "runtime/base/log.h"
#include "runtime/net/heartbeat.h"
#include "runtime/task/job_name.h"

namespace weir {
namespace {

constexpr std::size_t kMaxRunningJobs = 1000;

std::string Heartbeat() {
  proto::ToWorker message;
  message.mutable_heartbeat();
  return message.SerializeAsString();
}

StoredJob Unopened(const proto::Plan& plan) {
  StoredJob job;
  *job.record.mutable_plan() = plan;
  return job;
}

}  // namespace

Coordinator::Coordinator(const std::shared_ptr<Executor>& executor, std::shared_ptr<Storage> storage,
                         CoordinatorOptions options)
    : scope_(executor, [](const Error& error) { LogWarning("{}", error.what()); }),
      services_{
          executor, std::move(storage), std::move(options), [this] { return WorkersForJobs(); },
          [this](const std::string& incarnation, const proto::ToWorker& message) { Send(incarnation, message); }} {
  Beat();
}

Coordinator::~Coordinator() {
  for (const auto& member : members_) member.second.link->Close();
  members_.clear();
  links_.clear();
}

void Coordinator::Adopt(std::vector<StoredJob> jobs) {
  for (StoredJob& job : jobs) {
    const std::string name = job.record.plan().name();
    const bool goes_on = !HasEnded(job.record.state());
    if (goes_on && job.record.standalone()) continue;
    jobs_[name] = std::make_unique<JobRunner>(services_, std::move(job));
    if (goes_on) jobs_[name]->Recover();
  }
}

LinkEvents Coordinator::Accept(std::shared_ptr<Link> link) {
  const std::uint64_t member = next_member_++;
  members_[member].link = std::move(link);
  return {[this, member](const std::string& header, std::string_view) { scope_.Run([&] { Hear(member, header); }); },
          [this, member](const std::string& reason) { scope_.Run([&] { Lose(member, reason); }); }};
}

void Coordinator::CheckPlan(const proto::Plan& plan) const {
  CheckJobName(plan.name());
  const PlanView checked(plan, std::max(plan.parallelism(), 1U));
  if (plan.checkpoint().keep() == 0) throw Error(Fault::kInvalid, "the job's plan keeps no checkpoint");
  CheckScaling(plan, plan.parallelism());
  const std::set<std::string> targets = SinkSet(plan, {}).Targets();
  for (const auto* jobs : {&jobs_, &opening_}) {
    for (const auto& [name, job] : *jobs) {
      if (name == plan.name() || HasEnded(job->state())) continue;
      for (const std::string& target : SinkSet(job->plan(), {}).Targets()) {
        if (targets.contains(target))
          Throw(Fault::kInvalid, "the job {} is writing to {}; stop it, or choose another path", name, target);
      }
    }
  }
}

void Coordinator::Submit(const proto::Submission& submission, const Answer& answer) {
  const std::string name = submission.plan().name();
  try {
    CheckPlan(submission.plan());
    if (const JobRunner* earlier = FindJob(name);
        opening_.contains(name) || (earlier != nullptr && !HasEnded(earlier->state()))) {
      Throw(Fault::kPermanent, "the job {} is running already; cancel it, or choose another --name", name);
    }
    const std::size_t running =
        std::ranges::count_if(jobs_, [](const auto& job) { return !HasEnded(job.second->state()); });
    if (running + opening_.size() >= kMaxRunningJobs)
      Throw(Fault::kPermanent, "a cluster runs at most {} jobs at once", kMaxRunningJobs);
  } catch (const Error& error) {
    return answer(error);
  }
  JobRunner& runner = *(opening_[name] = std::make_unique<JobRunner>(services_, Unopened(submission.plan())));
  runner.Open(submission, [this, name, answer](const std::optional<Error>& error) {
    // A runner must not be destroyed in its own call.
    const std::shared_ptr<JobRunner> outgoing =
        error ? std::move(opening_[name]) : std::exchange(jobs_[name], std::move(opening_[name]));
    opening_.erase(name);
    scope_.Post([outgoing] {});
    answer(error);
  });
}

JobRunner* Coordinator::FindJob(const std::string& name) const {
  const auto found = jobs_.find(name);
  return found == jobs_.end() ? nullptr : found->second.get();
}

std::vector<const JobRunner*> Coordinator::Jobs() const {
  std::vector<const JobRunner*> jobs;
  jobs.reserve(jobs_.size());
  for (const auto& job : jobs_) jobs.push_back(job.second.get());
  return jobs;
}

std::vector<proto::WorkerInfo> Coordinator::Workers() const {
  std::vector<proto::WorkerInfo> workers;
  for (const auto& member : members_) {
    if (member.second.info) workers.push_back(*member.second.info);
  }
  std::ranges::stable_sort(workers, {},
                           [](const proto::WorkerInfo& worker) { return std::pair(worker.id().size(), worker.id()); });
  return workers;
}

std::vector<proto::WorkerInfo> Coordinator::WorkersForJobs() const {
  std::vector<proto::WorkerInfo> workers = Workers();
  const std::set<std::string> cut_off = cuts_.ToLeaveOut(scope_.Now());
  std::erase_if(workers,
                [&](const proto::WorkerInfo& each) { return each.leaving() || cut_off.contains(each.incarnation()); });
  return workers;
}

void Coordinator::Hear(std::uint64_t member, const std::string& header) {
  proto::ToCoordinator message;
  if (!message.ParseFromString(header)) return Lose(member, "it sent a damaged message");
  Member& sender = members_.at(member);
  sender.silent_beats = 0;
  if (message.has_join()) {
    for (const proto::WorkerInfo& other : Workers()) {
      if (other.id() == message.join().id() && other.address() != message.join().address())
        LogWarning("the worker at {} has the --id {} too", other.address(), other.id());
    }
    sender.info = message.join();
    links_[sender.info->incarnation()] = sender.link;
    LogInfo("the worker {} joined from {}", sender.info->id(), sender.info->address());
    sender.link->Send(Heartbeat(), {});
    for (const auto& job : jobs_) job.second->WorkerJoined();
  } else if (message.has_heartbeat() && sender.info) {
    sender.info->set_resident_bytes(message.heartbeat().resident_bytes());
  } else if (message.has_leaving() && sender.info) {
    LogInfo("the worker {} is leaving", sender.info->id());
    sender.info->set_leaving(true);
    for (const auto& job : jobs_) job.second->WorkerLeaving(*sender.info);
    ReleaseIfUnused(sender);
  } else if (JobRunner* job = FindJob(message.attempt().job())) {
    if (message.failure().peer_lost() && sender.info) NoteCut(*sender.info, message.failure().peer());
    job->Hear(message);
  }
}

void Coordinator::NoteCut(const proto::WorkerInfo& reporter, const std::string& peer) {
  for (const proto::WorkerInfo& other : Workers()) {
    if (other.incarnation() != peer || !cuts_.Report(reporter.incarnation(), peer, scope_.Now())) continue;
    LogWarning("{} at {} and {} at {} cannot reach each other, so jobs do without one of them for five minutes",
               reporter.id(), reporter.address(), other.id(), other.address());
  }
}

void Coordinator::ReleaseIfUnused(const Member& member) const {
  if (!member.info || !member.info->leaving()) return;
  if (std::ranges::any_of(jobs_, [&](const auto& job) { return job.second->Uses(*member.info); })) return;
  proto::ToWorker message;
  message.mutable_released();
  member.link->Send(message.SerializeAsString(), {});
}

void Coordinator::Lose(std::uint64_t member, const std::string& reason) {
  const Member lost = std::move(members_.extract(member).mapped());
  lost.link->Close();
  if (!lost.info) return;
  links_.erase(lost.info->incarnation());
  cuts_.Forget(lost.info->incarnation());
  lost.info->leaving() ? LogInfo("the worker {} has left", lost.info->id())
                       : LogWarning("lost the worker {}: {}", lost.info->id(), reason);
  for (const auto& job : jobs_) job.second->WorkerLost(*lost.info, reason);
}

void Coordinator::Beat() {
  scope_.After(kHeartbeatInterval, [this] { Beat(); });
  for (auto next = members_.begin(); next != members_.end();) {
    auto& [id, member] = *next++;
    ReleaseIfUnused(member);
    if (++member.silent_beats > kBeatsUntilWorkerIsLost) {
      const Duration silence = kHeartbeatInterval * kBeatsUntilWorkerIsLost;
      Lose(std::uint64_t{id}, fmt::format("it has been silent for {} s", silence.count() / kSecond));
    } else {
      member.link->Send(Heartbeat(), {});
    }
  }
}

void Coordinator::Send(const std::string& incarnation, const proto::ToWorker& message) const {
  if (const auto found = links_.find(incarnation); found != links_.end())
    found->second->Send(message.SerializeAsString(), {});
}

}  // namespace weir

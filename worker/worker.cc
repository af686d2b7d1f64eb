#include "worker/worker.h"

#include <algorithm>

#include "runtime/base/log.h"
#include "runtime/base/text.h"

namespace weir {
namespace {

// Kubernetes kills after 30 s, unless it is told otherwise.
constexpr Duration kLongestDrain(25 * kSecond);

}  // namespace

Worker::Worker(WorkerOptions options, std::shared_ptr<Executor> control, Network& network, TaskServices services,
               std::function<std::shared_ptr<Executor>()> new_task_executor)
    : options_(std::move(options)),
      scope_(control, [this](const Error& error) { line_.joined() ? line_.Drop(error.what()) : DropEverything(); }),
      network_(network),
      services_(std::move(services)),
      new_task_executor_(std::move(new_task_executor)),
      line_(options_.coordinators, std::move(control), network,
            {[this] { return Introduce(); },
             [this](const proto::ToWorker& message) { scope_.Run([&] { HearCoordinator(message); }); },
             [this] {
               DropEverything();
               if (drained_) drained_();
             },
             options_.resident_bytes}) {}

Worker::~Worker() { DropEverything(); }

proto::WorkerInfo Worker::Introduce() const {
  proto::WorkerInfo info;
  info.set_id(options_.id);
  info.set_cores(options_.cores);
  info.set_pid(options_.pid);
  info.set_address(options_.address);
  info.set_incarnation(options_.new_id());
  info.set_resident_bytes(options_.resident_bytes());
  return info;
}

LinkEvents Worker::Accept(std::shared_ptr<Link> link) {
  peers_[next_peer_].link = std::move(link);
  return EventsOfPeer(next_peer_++);
}

void Worker::Drain(Action done) {
  if (!TakesTasks()) return done();
  LogInfo("leaving, once its jobs have moved");
  drained_ = std::move(done);
  proto::ToCoordinator message;
  message.mutable_leaving();
  line_.link()->Send(message.SerializeAsString(), {});
  scope_.After(kLongestDrain, [this] {
    LogWarning("its jobs have not moved in 25 s; they restart from their last checkpoints");
    drained_();
  });
}

void Worker::DropEverything() {
  for (const auto& [name, job] : jobs_)
    JobLog{name}.Warning("attempt {}: dropped with the link to the coordinator", job.order.attempt().epoch());
  jobs_.clear();
  for (const auto& peer : peers_) peer.second.link->Close();
  peers_.clear();
  peer_of_incarnation_.clear();
}

void Worker::HearCoordinator(const proto::ToWorker& message) {
  if (message.has_released() && drained_) return drained_();
  if (message.has_deploy()) return DeployIfLinked(jobs_[message.attempt().job()] = {message});
  Job* job = FindJob(message.attempt());
  if (job == nullptr) return;
  if (message.has_cancel()) {
    jobs_.erase(message.attempt().job());
  } else if (job->deployment) {
    job->deployment->Hear(message);
  }
}

LinkEvents Worker::EventsOfPeer(std::uint64_t peer) {
  return {[this, peer](const std::string& header, std::string_view body) {
            scope_.Run([&] { HearPeer(peer, header, body); });
          },
          [this, peer](const std::string& reason) { LosePeer(peer, reason); }};
}

void Worker::HearPeer(std::uint64_t peer, const std::string& header, std::string_view body) {
  const auto message = Unpack<proto::ToPeer>(header);
  if (!message.has_hello()) {
    if (Job* job = FindJob(message.attempt()); job != nullptr && job->deployment) job->deployment->Hear(message, body);
    return;
  }
  if (const auto earlier = peer_of_incarnation_.find(message.hello()); earlier != peer_of_incarnation_.end())
    LosePeer(std::uint64_t{earlier->second}, "it called again");
  peers_.at(peer).incarnation = message.hello();
  peer_of_incarnation_[message.hello()] = peer;
  for (auto& job : jobs_) {
    if (job.second.awaited.erase(message.hello()) > 0) DeployIfLinked(job.second);
  }
}

void Worker::LosePeer(std::uint64_t peer, const std::string& reason) {
  const Peer lost = std::move(peers_.extract(peer).mapped());
  lost.link->Close();
  peer_of_incarnation_.erase(lost.incarnation);
  for (const auto& [name, job] : jobs_) {
    for (const proto::WorkerInfo& other : job.order.deploy().workers()) {
      if (other.incarnation() == lost.incarnation)
        ReportFailure(job, {Fault::kTransient, fmt::format("lost the worker {}: {}", other.id(), reason)},
                      lost.incarnation);
    }
  }
}

// Of two workers one calls the other, so that they share one link.
std::shared_ptr<Link> Worker::LinkTo(const proto::WorkerInfo& other) {
  if (const auto known = peer_of_incarnation_.find(other.incarnation()); known != peer_of_incarnation_.end())
    return peers_.at(known->second).link;
  if (std::tie(options_.address, line_.incarnation()) > std::tie(other.address(), other.incarnation())) return nullptr;
  const std::uint64_t peer = next_peer_++;
  std::shared_ptr<Link> link = network_.Connect(other.address(), EventsOfPeer(peer));
  peers_[peer] = {link, other.incarnation()};
  peer_of_incarnation_[other.incarnation()] = peer;
  proto::ToPeer hello;
  hello.set_hello(line_.incarnation());
  link->Send(hello.SerializeAsString(), {});
  return link;
}

void Worker::DeployIfLinked(Job& job) {
  if (job.deployment || !job.awaited.empty()) return;
  try {
    std::vector<std::shared_ptr<Link>> links;
    for (const proto::WorkerInfo& other : job.order.deploy().workers()) {
      const bool is_self = other.incarnation() == line_.incarnation();
      if (!links.emplace_back(is_self ? nullptr : LinkTo(other)) && !is_self) job.awaited.insert(other.incarnation());
    }
    if (!job.awaited.empty()) return;
    job.deployment = std::make_unique<Deployment>(job.order.attempt(), job.order.deploy(), links, line_.link(),
                                                  services_, new_task_executor_);
    JobLog{job.order.attempt().job()}.Info("attempt {}: {} here", job.order.attempt().epoch(),
                                           Plural(job.deployment->task_count(), "task"));
  } catch (...) {
    ReportFailure(job, Error::From(std::current_exception()));
  }
}

Worker::Job* Worker::FindJob(const proto::Attempt& attempt) {
  const auto found = jobs_.find(attempt.job());
  if (found == jobs_.end()) return nullptr;
  const proto::Attempt& own = found->second.order.attempt();
  return own.epoch() == attempt.epoch() && own.run() == attempt.run() ? &found->second : nullptr;
}

void Worker::ReportFailure(const Job& job, const Error& error, const std::string& lost_peer) const {
  proto::ToCoordinator message;
  *message.mutable_attempt() = job.order.attempt();
  *message.mutable_failure() = ToFailure(error);
  message.mutable_failure()->set_peer_lost(!lost_peer.empty());
  message.mutable_failure()->set_peer(lost_peer);
  line_.link()->Send(message.SerializeAsString(), {});
}

}  // namespace weir

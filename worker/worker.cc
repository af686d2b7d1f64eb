#include "worker/worker.h"

#include <algorithm>

#include "runtime/base/log.h"
#include "runtime/base/text.h"
#include "runtime/net/heartbeat.h"

namespace weir {
namespace {

constexpr Duration kFirstRetry(10 * kMillisecond);
constexpr int kMostDoublings = 7;

}  // namespace

Worker::Worker(const WorkerOptions& options, std::shared_ptr<Executor> control, Network& network, TaskServices services,
               std::function<std::shared_ptr<Executor>()> new_task_executor)
    : coordinator_address_(options.coordinator),
      new_id_(options.new_id),
      resident_bytes_(options.resident_bytes),
      scope_(std::move(control), [this](const Error& error) { Leave(error.what()); }),
      network_(network),
      services_(std::move(services)),
      new_task_executor_(std::move(new_task_executor)) {
  info_.set_id(options.id);
  info_.set_cores(options.cores);
  info_.set_pid(options.pid);
  info_.set_address(network_.Listen(options.listen, [this](std::shared_ptr<Link> link) {
    peers_[next_peer_].link = std::move(link);
    return EventsOfPeer(next_peer_++);
  }));
  Join();
  Beat();
}

Worker::~Worker() { DropEverything(); }

void Worker::Join() {
  info_.set_incarnation(new_id_());
  info_.set_resident_bytes(resident_bytes_());
  silent_beats_ = 0;
  coordinator_ = network_.Connect(coordinator_address_, {[this](const std::string& header, std::string_view) {
                                                           scope_.Run([&] { HearCoordinator(header); });
                                                         },
                                                         [this](const std::string& reason) { Leave(reason); }});
  proto::ToCoordinator message;
  *message.mutable_join() = info_;
  coordinator_->Send(message.SerializeAsString(), {});
}

void Worker::Leave(const std::string& reason) {
  if (!coordinator_) return;
  if (failed_joins_ == 0)
    LogWarning("no link to the coordinator at {}: {}; trying again until there is", coordinator_address_, reason);
  DropEverything();
  scope_.After(kFirstRetry * (1 << failed_joins_), [this] { Join(); });
  failed_joins_ = std::min(failed_joins_ + 1, kMostDoublings);
}

void Worker::DropEverything() {
  for (const auto& [name, job] : jobs_)
    JobLog{name}.Warning("attempt {}: dropped with the link to the coordinator", job.order.attempt().epoch());
  jobs_.clear();
  for (const auto& peer : peers_) peer.second.link->Close();
  peers_.clear();
  peer_of_incarnation_.clear();
  if (coordinator_) std::exchange(coordinator_, nullptr)->Close();
}

void Worker::Beat() {
  scope_.After(kHeartbeatInterval, [this] { Beat(); });
  if (!coordinator_) return;
  if (++silent_beats_ > kBeatsUntilCoordinatorIsLost) return Leave("it has been silent for 10 s");
  proto::ToCoordinator message;
  message.mutable_heartbeat()->set_resident_bytes(resident_bytes_());
  coordinator_->Send(message.SerializeAsString(), {});
}

void Worker::HearCoordinator(const std::string& header) {
  const auto message = Unpack<proto::ToWorker>(header);
  silent_beats_ = failed_joins_ = 0;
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
        ReportFailure(job, {Fault::kTransient, fmt::format("lost the worker {}: {}", other.id(), reason)}, true);
    }
  }
}

// Of two workers one calls the other, so that they share one link.
std::shared_ptr<Link> Worker::LinkTo(const proto::WorkerInfo& other) {
  if (const auto known = peer_of_incarnation_.find(other.incarnation()); known != peer_of_incarnation_.end())
    return peers_.at(known->second).link;
  if (std::tie(info_.address(), info_.incarnation()) > std::tie(other.address(), other.incarnation())) return nullptr;
  const std::uint64_t peer = next_peer_++;
  std::shared_ptr<Link> link = network_.Connect(other.address(), EventsOfPeer(peer));
  peers_[peer] = {link, other.incarnation()};
  peer_of_incarnation_[other.incarnation()] = peer;
  proto::ToPeer hello;
  hello.set_hello(info_.incarnation());
  link->Send(hello.SerializeAsString(), {});
  return link;
}

void Worker::DeployIfLinked(Job& job) {
  if (job.deployment || !job.awaited.empty()) return;
  try {
    std::vector<std::shared_ptr<Link>> links;
    for (const proto::WorkerInfo& other : job.order.deploy().workers()) {
      const bool is_self = other.incarnation() == info_.incarnation();
      if (!links.emplace_back(is_self ? nullptr : LinkTo(other)) && !is_self) job.awaited.insert(other.incarnation());
    }
    if (!job.awaited.empty()) return;
    job.deployment = std::make_unique<Deployment>(job.order.attempt(), job.order.deploy(), links, coordinator_,
                                                  services_, new_task_executor_);
    JobLog{job.order.attempt().job()}.Info("attempt {}: {} here", job.order.attempt().epoch(),
                                           Plural(job.deployment->task_count(), "task"));
  } catch (...) {
    ReportFailure(job, Error::From(std::current_exception()), false);
  }
}

Worker::Job* Worker::FindJob(const proto::Attempt& attempt) {
  const auto found = jobs_.find(attempt.job());
  if (found == jobs_.end()) return nullptr;
  const proto::Attempt& own = found->second.order.attempt();
  return own.epoch() == attempt.epoch() && own.run() == attempt.run() ? &found->second : nullptr;
}

void Worker::ReportFailure(const Job& job, const Error& error, bool peer_lost) const {
  proto::ToCoordinator message;
  *message.mutable_attempt() = job.order.attempt();
  *message.mutable_failure() = ToFailure(error);
  message.mutable_failure()->set_peer_lost(peer_lost);
  coordinator_->Send(message.SerializeAsString(), {});
}

}  // namespace weir

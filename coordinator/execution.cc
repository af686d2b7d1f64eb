#include "coordinator/execution.h"

#include <algorithm>

#include "coordinator/state_fit.h"
#include "runtime/base/hash.h"

namespace weir {
namespace {

// A savepoint from further back is taken for that of a stranger, and needs --allow-duplicates.
constexpr int kMaxAncestors = 1000;

template <typename Part>
bool Overlaps(const Part& part, KeyGroupRange groups) {
  return groups.Overlaps({part.first_group(), part.end_group()});
}

proto::Checkpoint BaseOfCheckpoints(const StoredJob& job, std::uint32_t parallelism) {
  proto::Checkpoint base;
  base.set_id(FirstCheckpointId(job.record.epoch()) - 1);
  base.set_run(job.record.run());
  base.set_parallelism(parallelism);
  *base.mutable_plan() = job.record.plan();
  if (!job.checkpoint) return base;
  base.set_completed(job.checkpoint->completed());
  *base.mutable_ledger() = job.checkpoint->ledger();
  *base.mutable_ancestors() = job.checkpoint->ancestors();
  if (job.checkpoint->run() != base.run()) {
    if (base.ancestors_size() == kMaxAncestors) base.mutable_ancestors()->DeleteSubrange(0, 1);
    proto::CheckpointName& parent = *base.add_ancestors();
    parent.set_run(job.checkpoint->run());
    parent.set_id(job.checkpoint->id());
  }
  return base;
}

}  // namespace

// Tasks of one number share a worker, so that only shuffles cross the network.
Execution::Execution(const JobStore::Attempt& attempt, std::uint32_t parallelism,
                     std::vector<proto::WorkerInfo> workers, Sender send)
    : plan_(attempt.job.record.plan(), parallelism),
      workers_(std::move(workers)),
      send_(std::move(send)),
      base_(BaseOfCheckpoints(attempt.job, parallelism)),
      restored_rejections_(attempt.rejections),
      was_drained_(attempt.job.checkpoint && attempt.job.checkpoint->drained()) {
  id_.set_job(plan_.plan().name());
  id_.set_run(attempt.job.record.run());
  id_.set_epoch(attempt.job.record.epoch());
  // Jobs with few tasks are spread over the cluster by their names.
  std::ranges::rotate(workers_, workers_.begin() + static_cast<std::ptrdiff_t>(Hash(id_.job()) % workers_.size()));
  workers_.resize(std::min<std::size_t>(workers_.size(), parallelism));

  std::vector<proto::TaskAssignment> tasks;
  for (std::uint32_t stage = 0; stage < plan_.stages(); ++stage)
    std::ranges::move(AssignStage(stage, attempt), std::back_inserter(tasks));
  task_count_ = tasks.size();
  for (std::uint32_t worker = 0; worker < workers_.size(); ++worker) {
    proto::ToWorker message = NewMessage();
    proto::Deploy& deploy = *message.mutable_deploy();
    *deploy.mutable_plan() = plan_.plan();
    deploy.set_parallelism(parallelism);
    deploy.set_shared_dir(attempt.shared_dir);
    AttachCode(deploy);
    deploy.mutable_workers()->Assign(workers_.begin(), workers_.end());
    for (const proto::TaskAssignment& task : tasks) {
      proto::TaskAssignment& sent = *deploy.add_tasks();
      if (task.worker() == worker) sent = task;
      *sent.mutable_id() = task.id();
      sent.set_worker(task.worker());
    }
    send_(workers_[worker].incarnation(), message);
  }
}

Execution::~Execution() {
  proto::ToWorker message = NewMessage();
  message.mutable_cancel();
  Broadcast(message);
}

std::vector<proto::TaskAssignment> Execution::AssignStage(std::uint32_t stage, const JobStore::Attempt& attempt) {
  std::set<std::string> names;
  for (const std::uint32_t node : plan_.NodesOf(stage)) names.insert(plan_.node(node).name());
  const proto::Checkpoint& restored =
      attempt.job.checkpoint ? *attempt.job.checkpoint : proto::Checkpoint::default_instance();
  std::vector<proto::TaskAssignment> tasks(plan_.TasksOf(stage));
  for (std::uint32_t index = 0; index < tasks.size(); ++index) {
    proto::TaskAssignment& task = tasks[index];
    task.mutable_id()->set_stage(stage);
    task.mutable_id()->set_index(index);
    task.set_worker(WorkerOf(index));
    activity_.AddTask(stage, workers_[task.worker()].id());
    const KeyGroupRange groups = plan_.GroupsOf(stage, index);
    for (const proto::NodeState& state : restored.nodes()) {
      if (state.has_state() && names.contains(state.node()) && Overlaps(state, groups)) *task.add_restored() = state;
    }
    for (const proto::StoreSnapshot& store : restored.stores()) {
      if (store.node() == plan_.HeadOf(stage).name() && Overlaps(store, groups)) *task.add_stores() = store;
    }
  }
  if (plan_.HeadOf(stage).inputs().empty()) AssignSplits(stage, attempt, tasks);
  return tasks;
}

void Execution::AssignSplits(std::uint32_t stage, const JobStore::Attempt& attempt,
                             std::vector<proto::TaskAssignment>& tasks) {
  const std::string& source = plan_.HeadOf(stage).name();
  std::vector<proto::Split> splits;
  if (attempt.job.checkpoint) splits = SplitsOf(*attempt.job.checkpoint, source);
  std::ranges::sort(splits, {}, &proto::Split::name);
  if (const auto found = attempt.splits.find(source); found != attempt.splits.end())
    splits.insert(splits.end(), found->second.begin(), found->second.end());
  SplitAssigner& assigner = sources_.try_emplace(stage, tasks.size(), sources_.size()).first->second;
  const std::vector<std::vector<proto::Split>> shares = assigner.Assign(splits);
  for (std::size_t index = 0; index < tasks.size(); ++index) {
    tasks[index].mutable_splits()->Assign(shares[index].begin(), shares[index].end());
    assigner.SetReading(index, !std::ranges::all_of(shares[index], &proto::Split::ended));
  }
  for (proto::TaskAssignment& task : tasks) task.set_readers(assigner.readers());
}

bool Execution::Uses(const std::string& incarnation) const {
  return std::ranges::find(workers_, incarnation, &proto::WorkerInfo::incarnation) != workers_.end();
}

bool Execution::Owns(const proto::ToCoordinator& message) const {
  return message.attempt().run() == id_.run() && message.attempt().epoch() == id_.epoch();
}

void Execution::Hear(const proto::ToCoordinator& message, Instant now) {
  const TaskKey task{message.task().stage(), message.task().index()};
  if (message.has_ready() && ready_.insert(task).second && started()) {
    SendRejections(std::exchange(restored_rejections_, {}));
    // The windows are closed, so no source may read another row.
    if (was_drained_) Drain();
    proto::ToWorker start = NewMessage();
    start.mutable_start();
    Broadcast(start);
  }
  if (message.has_drained()) drained_.insert(task);
  if (message.has_checkpoint_wanted()) checkpoint_wanted_ = true;
  if (message.has_metrics()) activity_.Hear(message.task(), message.metrics(), now);
  if (message.has_reading()) {
    SplitAssigner& assigner = sources_.at(task.first);
    const std::uint32_t before = assigner.readers();
    assigner.SetReading(task.second, message.reading());
    if (assigner.readers() != before) UpdateSource(task.first, assigner.Assign({}), true);
  }
  const proto::Acknowledgement& acknowledgement = message.acknowledgement();
  if (!pending_ || acknowledgement.checkpoint() != pending_->id() || !acknowledged_.insert(task).second) return;
  for (const proto::NodeState& state : acknowledgement.nodes()) {
    if (state.has_state() || !state.splits().empty() || !state.transactions().empty()) *pending_->add_nodes() = state;
  }
  if (!acknowledgement.store().files().empty()) *pending_->add_stores() = acknowledgement.store();
  AddLedger(*pending_->mutable_ledger(), acknowledgement.ledger());
  phases_.align = std::max(phases_.align, acknowledgement.times().align_micros());
  phases_.state = std::max(phases_.state, acknowledgement.times().state_micros());
  phases_.sinks = std::max(phases_.sinks, acknowledgement.times().sinks_micros());
}

void Execution::Drain() {
  if (drained() || std::exchange(draining_, true)) return;
  for (const auto& source : sources_)
    UpdateSource(source.first, std::vector<std::vector<proto::Split>>(plan_.TasksOf(source.first)), true);
}

void Execution::BeginCheckpoint(bool last, bool savepoint) {
  acknowledged_.clear();
  phases_ = {};
  checkpoint_wanted_ = false;
  base_.set_id(base_.id() + 1);
  base_.set_completed(base_.completed() + 1);
  pending_ = base_;
  pending_->set_finished(drained() && !draining_);
  pending_->set_drained(draining_);
  proto::ToWorker message = NewMessage();
  message.mutable_barrier()->set_checkpoint(pending_->id());
  message.mutable_barrier()->set_last(last);
  message.mutable_barrier()->set_savepoint(savepoint);
  Broadcast(message);
}

std::optional<proto::Checkpoint> Execution::TakeCheckpoint() {
  return acknowledged_.size() == task_count_ ? std::exchange(pending_, std::nullopt) : std::nullopt;
}

std::vector<std::string> Execution::Laggards() const {
  std::vector<std::string> heads;
  for (std::uint32_t stage = 0; stage < plan_.stages(); ++stage) {
    const auto count = std::distance(acknowledged_.lower_bound({stage, 0}), acknowledged_.lower_bound({stage + 1, 0}));
    if (count < plan_.TasksOf(stage)) heads.push_back(plan_.HeadOf(stage).ledger_name());
  }
  return heads;
}

void Execution::AddSplits(const Listing& listing) {
  for (auto& [stage, assigner] : sources_) {
    if (const auto found = listing.find(plan_.HeadOf(stage).name()); found != listing.end())
      UpdateSource(stage, assigner.Assign(found->second), false);
  }
}

void Execution::Published(const proto::Checkpoint& checkpoint, const std::vector<proto::Rejections>& rejections) {
  SendRejections(rejections);
  std::set<std::string> awaited;
  for (const proto::NodeState& state : checkpoint.nodes()) {
    for (const proto::Split& split : state.splits()) awaited.insert(split.after().begin(), split.after().end());
  }
  if (awaited.empty()) return;
  for (const auto& source : sources_) SendEndedSplits(source.first, checkpoint, awaited);
}

// The first task of a sink shares its worker with the first of each source, so it hears this before the next barrier.
void Execution::SendRejections(const std::vector<proto::Rejections>& rejections) const {
  for (const proto::Rejections& each : rejections) {
    const proto::Node* sink = FindNode(plan_.plan(), each.node());
    WEIR_CHECK(sink != nullptr);
    proto::ToWorker message = NewMessage();
    message.mutable_sink_update()->mutable_task()->set_stage(sink->stage());
    *message.mutable_sink_update()->mutable_rejections() = each;
    send_(workers_[WorkerOf(0)].incarnation(), message);
  }
}

void Execution::SendEndedSplits(std::uint32_t stage, const proto::Checkpoint& checkpoint,
                                const std::set<std::string>& awaited) const {
  const std::string& source = plan_.HeadOf(stage).name();
  proto::ToWorker message = NewMessage();
  proto::SourceUpdate& update = *message.mutable_source_update();
  update.mutable_task()->set_stage(stage);
  for (const proto::Split& split : SplitsOf(checkpoint, source)) {
    if (split.ended() && awaited.contains(split.id())) *update.add_ended() = split;
  }
  for (std::uint32_t index = 0; index < plan_.TasksOf(stage) && !update.ended().empty(); ++index) {
    update.mutable_task()->set_index(index);
    send_(workers_[WorkerOf(index)].incarnation(), message);
  }
}

void Execution::UpdateSource(std::uint32_t stage, const std::vector<std::vector<proto::Split>>& shares,
                             bool all_tasks) {
  for (std::uint32_t index = 0; index < shares.size(); ++index) {
    if (shares[index].empty() && !all_tasks) continue;
    proto::ToWorker message = NewMessage();
    proto::SourceUpdate& update = *message.mutable_source_update();
    update.mutable_task()->set_stage(stage);
    update.mutable_task()->set_index(index);
    update.mutable_splits()->Assign(shares[index].begin(), shares[index].end());
    update.set_readers(sources_.at(stage).readers());
    update.set_drain(draining_);
    send_(workers_[WorkerOf(index)].incarnation(), message);
  }
}

proto::Ledger Execution::LiveLedger() const {
  proto::Ledger ledger = base_.ledger();
  activity_.AddCountsTo(ledger);
  return ledger;
}

void Execution::AskForRows(const proto::SampleRequest& request) const {
  proto::ToWorker message = NewMessage();
  *message.mutable_sample() = request;
  Broadcast(message);
}

proto::ToWorker Execution::NewMessage() const {
  proto::ToWorker message;
  *message.mutable_attempt() = id_;
  return message;
}

void Execution::Broadcast(const proto::ToWorker& message) const {
  for (const proto::WorkerInfo& worker : workers_) send_(worker.incarnation(), message);
}

}  // namespace weir

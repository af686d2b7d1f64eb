#include "worker/deployment.h"

namespace weir {
namespace {

Barrier ToBarrier(const proto::Barrier& barrier) { return {barrier.checkpoint(), barrier.last(), barrier.savepoint()}; }

}  // namespace

// Fixed before any task runs, and then read by all of them.
class Deployment::Routes final : public Channels {
 public:
  // A local task is reached only through its mailbox, which runs nothing once the task is gone.
  struct Route {
    Task* task = nullptr;
    Scope::Mailbox mailbox;
    std::shared_ptr<Link> link;

    template <typename Call>
    void Post(Call call) const {
      if (task != nullptr) mailbox.Post([target = task, call = std::move(call)]() mutable { call(*target); });
    }
  };

  Routes(proto::Attempt attempt, std::shared_ptr<const PlanView> plan)
      : attempt_(std::move(attempt)), plan_(std::move(plan)) {}

  const PlanView& plan() const { return *plan_; }
  std::map<std::pair<std::uint32_t, std::uint32_t>, Route>& all() { return routes_; }
  const Route& To(std::uint32_t stage, std::uint32_t index) const { return routes_.at({stage, index}); }

  void Send(Delivery delivery) override {
    const Route& route = To(plan_->ReceivingStage(delivery.channel), delivery.channel.to);
    if (!route.link)
      return route.Post([delivery = std::move(delivery)](Task& task) mutable { task.Receive(std::move(delivery)); });
    proto::ToPeer header = HeaderFor(delivery.channel);
    header.set_cost(delivery.cost);
    std::string body;
    if (const auto* batch = std::get_if<Batch>(&delivery.message)) {
      header.mutable_batch();
      EncodeBatch(*batch, body);
    } else if (const auto* progress = std::get_if<Progress>(&delivery.message)) {
      header.mutable_progress()->set_watermark(progress->watermark);
      header.mutable_progress()->set_idle(progress->idle);
      header.mutable_progress()->set_backlog(progress->backlog);
    } else {
      header.mutable_barrier()->set_checkpoint(std::get<Barrier>(delivery.message).checkpoint);
      header.mutable_barrier()->set_last(std::get<Barrier>(delivery.message).last);
      header.mutable_barrier()->set_savepoint(std::get<Barrier>(delivery.message).savepoint);
    }
    route.link->Send(header.SerializeAsString(), std::move(body));
  }

  void Grant(const ChannelId& channel, std::int64_t credits) override {
    const Route& route = To(plan_->SendingStage(channel), channel.from);
    if (!route.link) return route.Post([channel, credits](Task& task) { task.Grant(channel, credits); });
    proto::ToPeer header = HeaderFor(channel);
    header.set_credits(credits);
    route.link->Send(header.SerializeAsString(), {});
  }

 private:
  proto::ToPeer HeaderFor(const ChannelId& channel) const {
    proto::ToPeer header;
    *header.mutable_attempt() = attempt_;
    header.set_node(channel.node);
    header.set_input(channel.input);
    header.set_from(channel.from);
    header.set_to(channel.to);
    return header;
  }

  proto::Attempt attempt_;
  std::shared_ptr<const PlanView> plan_;
  std::map<std::pair<std::uint32_t, std::uint32_t>, Route> routes_;
};

Deployment::Deployment(const proto::Attempt& attempt, const proto::Deploy& deploy,
                       const std::vector<std::shared_ptr<Link>>& peers, const std::shared_ptr<Link>& coordinator,
                       const TaskServices& services, const std::function<std::shared_ptr<Executor>()>& new_executor)
    : code_(RegisterAll(deploy.code())) {
  const auto plan = std::make_shared<const PlanView>(deploy.plan(), deploy.parallelism());
  routes_ = std::make_shared<Routes>(attempt, plan);
  for (const proto::TaskAssignment& assignment : deploy.tasks()) {
    Routes::Route& route = routes_->all()[{assignment.id().stage(), assignment.id().index()}];
    route.link = peers.at(assignment.worker());
    if (route.link) continue;
    const auto report = [coordinator, attempt, id = assignment.id()](proto::ToCoordinator message) {
      *message.mutable_attempt() = attempt;
      *message.mutable_task() = id;
      coordinator->Send(message.SerializeAsString(), {});
    };
    tasks_.push_back(std::make_unique<Task>(TaskSpec{plan, attempt, assignment, deploy.shared_dir()}, services,
                                            new_executor(), routes_, report));
    route.task = tasks_.back().get();
    route.mailbox = route.task->scope().mailbox();
  }
  for (const auto& route : routes_->all()) route.second.Post([](Task& task) { task.Prepare(); });
}

Deployment::~Deployment() {
  for (std::unique_ptr<Task>& task : tasks_) {
    const std::shared_ptr<Executor> executor = task->scope().executor();
    executor->Post([owner = std::make_shared<std::unique_ptr<Task>>(std::move(task))] { owner->reset(); });
  }
}

void Deployment::Hear(const proto::ToWorker& message) {
  if (message.has_sink_update()) {
    const proto::SinkUpdate& update = message.sink_update();
    return routes_->To(update.task().stage(), update.task().index()).Post([update](Task& task) {
      task.TakeBack(update.rejections());
    });
  }
  if (message.has_source_update()) {
    const proto::SourceUpdate& update = message.source_update();
    routes_->To(update.task().stage(), update.task().index()).Post([update](Task& task) { task.Update(update); });
    if (!update.drain()) return;
  }
  for (const auto& [id, route] : routes_->all()) {
    if (message.has_start()) route.Post([](Task& task) { task.Start(); });
    if (message.has_sample()) route.Post([request = message.sample()](Task& task) { task.Sample(request); });
    if (message.source_update().drain()) route.Post([](Task& task) { task.Expect(UINT64_MAX); });
    if (!message.has_barrier()) continue;
    const bool is_source = routes_->plan().HeadOf(id.first).inputs().empty();
    route.Post([is_source, barrier = ToBarrier(message.barrier())](Task& task) {
      is_source ? task.InjectBarrier(barrier) : task.Expect(barrier.checkpoint);
    });
  }
}

void Deployment::Hear(const proto::ToPeer& message, std::string_view body) {
  const ChannelId channel{message.node(), message.input(), message.from(), message.to()};
  if (message.has_credits()) return routes_->Grant(channel, message.credits());
  Delivery delivery{.channel = channel, .cost = message.cost()};
  if (message.has_batch()) {
    delivery.message = DecodeBatch(body, routes_->plan().SchemaOf(routes_->plan().input(channel.node, channel.input)));
  } else if (message.has_progress()) {
    delivery.message =
        Progress{message.progress().watermark(), message.progress().idle(), message.progress().backlog()};
  } else {
    delivery.message = ToBarrier(message.barrier());
  }
  routes_->Send(std::move(delivery));
}

}  // namespace weir

#include "tests/sim/fake_world.h"

#include <algorithm>
#include <utility>

namespace weir {

class FakeWorld::Process::FakeExecutor final : public Executor {
 public:
  explicit FakeExecutor(std::shared_ptr<Process> process) : process_(std::move(process)), world_(process_->world_) {}

  Instant Now() const override { return world_.now_; }
  Micros WallClock() const override { return kStart + world_.now_.time_since_epoch().count() - kHour; }

  void Post(Action action) override {
    last_ = std::max(last_, Now() + world_.Jitter(20));
    process_->Schedule(last_, std::move(action));
  }

  void PostAfter(Duration delay, Action action) override {
    process_->Schedule(Now() + std::max(delay, Duration(0)), std::move(action));
  }

  void RunAside(Lane lane, Action work) override {
    process_->Schedule(
        Now() + (lane == Lane::kBlocking ? world_.disk_delay_ + world_.Jitter(1000) : world_.Jitter(100)),
        std::move(work));
  }

 private:
  std::shared_ptr<Process> process_;
  FakeWorld& world_;
  Instant last_;
};

// One end of a link.
class FakeWorld::Process::FakeLink final : public Link, public std::enable_shared_from_this<FakeLink> {
 public:
  explicit FakeLink(std::shared_ptr<Process> process) : process_(std::move(process)) {}

  static void Join(const std::shared_ptr<FakeLink>& a, const std::shared_ptr<FakeLink>& b) {
    a->other_ = b;
    b->other_ = a;
  }

  void SetEvents(LinkEvents events) { events_ = std::move(events); }

  void Send(std::string header, std::string body) override {
    if (!other_) return;
    other_->Arrive([header = std::move(header), body = std::move(body)](FakeLink& end) {
      const LinkEvents events = end.events_;
      events.frame(header, body);
    });
  }

  void Close() override {
    closed_ = true;
    events_ = {};
    if (other_) std::exchange(other_, nullptr)->Break();
  }

  void Break() {
    Arrive([](FakeLink& end) {
      const LinkEvents events = end.events_;
      end.Close();
      events.closed("the connection closed");
    });
  }

  // In the order of the calls.
  void Arrive(std::function<void(FakeLink&)> event) {
    last_ = std::max(last_, process_->world_.now_ + process_->world_.Jitter(300));
    process_->Schedule(last_, [self = shared_from_this(), event = std::move(event)] {
      if (!self->closed_) event(*self);
    });
  }

 private:
  std::shared_ptr<Process> process_;
  std::shared_ptr<FakeLink> other_;
  LinkEvents events_;
  Instant last_;
  bool closed_ = false;
};

std::shared_ptr<Executor> FakeWorld::Process::NewExecutor() {
  return std::make_shared<FakeExecutor>(shared_from_this());
}

std::shared_ptr<Link> FakeWorld::Process::Connect(const std::string& address, LinkEvents events) {
  const auto ours = std::make_shared<FakeLink>(shared_from_this());
  ours->SetEvents(std::move(events));
  links_.push_back(ours);
  const auto listener = world_.listeners_.find(address);
  if (listener == world_.listeners_.end()) {
    ours->Break();
    return ours;
  }
  const auto theirs = std::make_shared<FakeLink>(listener->second.process);
  listener->second.process->links_.push_back(theirs);
  FakeLink::Join(ours, theirs);
  theirs->Arrive([accept = listener->second.accept](FakeLink& end) { end.SetEvents(accept(end.shared_from_this())); });
  return ours;
}

void FakeWorld::Process::Listen(const std::string& address, LinkAcceptor accept) {
  world_.listeners_[address] = {shared_from_this(), std::move(accept)};
}

void FakeWorld::Process::Kill() {
  alive_ = false;
  held_.clear();
  std::erase_if(world_.listeners_, [this](const auto& listener) { return listener.second.process.get() == this; });
  for (const auto& link : links_) {
    if (const auto end = link.lock()) end->Close();
  }
}

void FakeWorld::Process::Resume() {
  paused_ = false;
  // Ahead of all that is still to come, so that each executor and link keeps its order.
  for (; !held_.empty(); held_.pop_back())
    world_.events_.emplace_hint(world_.events_.begin(), world_.now_,
                                Event{shared_from_this(), std::move(held_.back())});
}

void FakeWorld::Process::BreakSomeLink() {
  std::erase_if(links_, [](const auto& link) { return link.expired(); });
  if (!links_.empty()) links_[world_.Below(links_.size())].lock()->Break();
}

void FakeWorld::Process::Schedule(Instant time, Action action) {
  if (alive_) world_.events_.emplace(time, Event{shared_from_this(), std::move(action)});
}

FakeWorld::~FakeWorld() {
  // What an event holds may schedule another as it is let go.
  while (!events_.empty()) events_.extract(events_.begin());
}

bool FakeWorld::RunUntil(const std::function<bool()>& done, Duration limit) {
  const Instant deadline = now_ + limit;
  while (!done()) {
    if (events_.empty() || events_.begin()->first > deadline) {
      now_ = deadline;
      return false;
    }
    auto next = events_.extract(events_.begin());
    now_ = next.key();
    Note(now_.time_since_epoch().count());
    Process& process = *next.mapped().process;
    if (process.alive_)
      process.paused_ ? process.held_.push_back(std::move(next.mapped().action))
                      : runner_(process, next.mapped().action);
  }
  return true;
}

void FakeWorld::RunFor(Duration span) {
  RunUntil([] { return false; }, span);
}

Duration FakeWorld::Jitter(Micros typical) { return Duration(1 + Below(Below(30) == 0 ? 50 * typical : typical)); }

}  // namespace weir

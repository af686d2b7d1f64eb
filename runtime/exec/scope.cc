#include "runtime/exec/scope.h"

namespace weir {

struct Scope::Shared {
  std::shared_ptr<Executor> executor;
  std::function<void(const Error&)> on_error;
  bool open = true;

  void Run(const Action& action) const {
    if (!open) return;
    try {
      action();
    } catch (...) {
      if (open) on_error(Error::From(std::current_exception()));
    }
  }
};

void Scope::Mailbox::Post(Action action) const {
  shared_->executor->Post([shared = shared_, action = std::move(action)] { shared->Run(action); });
}

Scope::Scope(std::shared_ptr<Executor> executor, std::function<void(const Error&)> on_error) {
  mailbox_.shared_ = std::make_shared<Shared>(Shared{std::move(executor), std::move(on_error)});
}

void Scope::Close() { mailbox_.shared_->open = false; }
Instant Scope::Now() const { return executor()->Now(); }
Micros Scope::WallClock() const { return executor()->WallClock(); }
const std::shared_ptr<Executor>& Scope::executor() const { return mailbox_.shared_->executor; }

void Scope::After(Duration delay, Action action) const {
  executor()->PostAfter(delay, [shared = mailbox_.shared_, action = std::move(action)] { shared->Run(action); });
}

void Scope::Run(const Action& action) const {
  // The action may destroy the scope.
  const std::shared_ptr<Shared> shared = mailbox_.shared_;
  shared->Run(action);
}

void Scope::Offload(Lane lane, Action work, Action done) const {
  executor()->RunAside(lane, [mailbox = mailbox_, work = std::move(work), done = std::move(done)]() mutable {
    try {
      work();
    } catch (...) {
      const Error error = Error::From(std::current_exception());
      done = [fault = error.fault(), message = std::string(error.what())] { throw Error(fault, message); };
    }
    // Whatever the work held is let go before its owner hears that it is done.
    work = nullptr;
    mailbox.Post(std::move(done));
  });
}

}  // namespace weir

#pragma once

#include <memory>

#include "runtime/base/error.h"
#include "runtime/exec/executor.h"

namespace weir {

/// Ties actions to the life of their owner: once the scope is closed or destroyed, none of them runs.
/// An exception in any of them goes to `on_error`. Close and destroy it on its executor.
class Scope {
  struct Shared;

 public:
  /// A way for other threads to post to the scope, which may outlive it.
  class Mailbox {
   public:
    void Post(Action action) const;

   private:
    friend class Scope;
    std::shared_ptr<Shared> shared_;
  };

  Scope(std::shared_ptr<Executor> executor, std::function<void(const Error&)> on_error);
  Scope(const Scope&) = delete;
  Scope& operator=(const Scope&) = delete;
  ~Scope() { Close(); }

  void Close();

  Instant Now() const;
  Micros WallClock() const;
  const std::shared_ptr<Executor>& executor() const;
  const Mailbox& mailbox() const { return mailbox_; }

  void Post(Action action) const { mailbox_.Post(std::move(action)); }
  void After(Duration delay, Action action) const;

  /// Runs `action` at once, under the same rules.
  void Run(const Action& action) const;

  /// Runs `work` aside, and then `done` here. `work` may outlive the scope, so it must own all that it uses.
  void Offload(Lane lane, Action work, Action done) const;

  /// The same, where `done` takes what `work` returns.
  template <typename Work, typename Done>
  void Compute(Lane lane, Work work, Done done) const {
    auto result = std::make_shared<std::invoke_result_t<Work>>();
    Offload(
        lane, [result, work = std::move(work)] { *result = work(); },
        [result, done = std::move(done)] { done(std::move(*result)); });
  }

 private:
  Mailbox mailbox_;
};

}  // namespace weir

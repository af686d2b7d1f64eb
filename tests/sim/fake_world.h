#pragma once

#include <deque>
#include <map>
#include <memory>
#include <random>

#include "runtime/exec/executor.h"
#include "runtime/net/link.h"

namespace weir {

/// Clocks, threads and a network for several processes, all in one thread. A seed decides every delay.
class FakeWorld {
 public:
  /// The wall clock starts at 2026-01-01T00:00:00Z.
  static constexpr Micros kStart = 1'767'225'600 * kSecond;

  explicit FakeWorld(std::uint64_t seed) : random_(seed) {}
  ~FakeWorld();

  class Process : public Network, public std::enable_shared_from_this<Process> {
   public:
    explicit Process(FakeWorld& world) : world_(world) {}

    std::shared_ptr<Executor> NewExecutor();
    std::shared_ptr<Link> Connect(const std::string& address, LinkEvents events) override;
    void Listen(const std::string& address, LinkAcceptor accept);

    /// Nothing of it runs again, and its links close.
    void Kill();
    bool alive() const { return alive_; }
    bool paused() const { return paused_; }
    /// As SIGSTOP and SIGCONT.
    void Pause() { paused_ = true; }
    void Resume();
    /// Closes one of its links, at both ends.
    void BreakSomeLink();

   private:
    friend class FakeWorld;
    class FakeExecutor;
    class FakeLink;

    void Schedule(Instant time, Action action);

    FakeWorld& world_;
    bool alive_ = true;
    bool paused_ = false;
    std::deque<Action> held_;
    std::vector<std::weak_ptr<FakeLink>> links_;
  };

  std::shared_ptr<Process> NewProcess() { return std::make_shared<Process>(*this); }

  Instant now() const { return now_; }
  std::uint64_t Below(std::uint64_t bound) { return random_() % bound; }

  /// A hash of when each event has run, and of all that was noted. Two runs with the same one did the same.
  std::uint64_t trace() const { return trace_; }
  void Note(std::uint64_t fact) { trace_ = (trace_ ^ fact) * 0x100000001B3; }

  /// Returns whether `done` came to hold within `limit`.
  bool RunUntil(const std::function<bool()>& done, Duration limit);
  void RunFor(Duration span);

  /// The least time that work on the blocking lane takes.
  void SetDiskDelay(Duration delay) { disk_delay_ = delay; }

  /// Every event is then run through `runner`, which can measure it.
  using Runner = std::function<void(const Process&, const Action& event)>;
  void SetRunner(Runner runner) { runner_ = std::move(runner); }

 private:
  struct Event {
    std::shared_ptr<Process> process;
    Action action;
  };

  struct Listener {
    std::shared_ptr<Process> process;
    LinkAcceptor accept;
  };

  /// Up to `typical`, and now and then up to fifty times as long.
  Duration Jitter(Micros typical);

  std::mt19937_64 random_;
  Instant now_{Duration(kHour)};
  Runner runner_ = [](const Process&, const Action& event) { event(); };
  Duration disk_delay_{};
  std::uint64_t trace_ = 0;
  std::multimap<Instant, Event> events_;
  std::map<std::string, Listener> listeners_;
};

}  // namespace weir

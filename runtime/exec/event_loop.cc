#include "runtime/exec/event_loop.h"

#include <sched.h>

#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/strand.hpp>
#include <list>
#include <mutex>
#include <thread>

namespace weir {

namespace asio = boost::asio;

namespace {

constexpr std::size_t kMaxBlockingThreads = 256;

// Threads that run one context. One is added whenever work is posted and all are taken, up to a limit.
class ThreadPool {
 public:
  ThreadPool(std::size_t least, std::size_t most) : most_(most) {
    while (threads_.size() < least) AddThread();
  }

  void Post(Action work) {
    const std::scoped_lock lock(mutex_);
    if (++unfinished_ > threads_.size() && threads_.size() < most_) AddThread();
    asio::post(context_, [this, work = std::move(work)] {
      work();
      const std::scoped_lock relock(mutex_);
      --unfinished_;
    });
  }

  void Join() {
    std::vector<std::jthread> threads;
    const std::scoped_lock lock(mutex_);
    context_.stop();
    most_ = 0;
    threads.swap(threads_);
  }

  asio::io_context& context() { return context_; }

 private:
  void AddThread() {
    threads_.emplace_back([this] { context_.run(); });
  }

  asio::io_context context_;
  asio::executor_work_guard<asio::io_context::executor_type> keep_running_{context_.get_executor()};
  std::mutex mutex_;
  std::size_t most_;
  std::size_t unfinished_ = 0;
  std::vector<std::jthread> threads_;
};

void AwaitSignals(asio::signal_set& signals, const Action& action) {
  signals.async_wait([&signals, action](const boost::system::error_code& error, int) {
    if (error) return;
    action();
    AwaitSignals(signals, action);
  });
}

}  // namespace

struct EventLoop::Pools {
  explicit Pools(int threads) : compute(threads, threads) {}

  // Work that is dropped may hold executors of the contexts declared before its own.
  ThreadPool compute;
  asio::io_context control{1};
  ThreadPool blocking{0, kMaxBlockingThreads};
  std::list<asio::signal_set> signals;
};

namespace {

template <typename Serial>
class AsioExecutor final : public Executor {
 public:
  AsioExecutor(EventLoop::Pools& pools, Serial serial) : pools_(pools), serial_(std::move(serial)) {}

  Instant Now() const override { return std::chrono::time_point_cast<Duration>(std::chrono::steady_clock::now()); }

  Micros WallClock() const override { return SystemTime(); }

  void Post(Action action) override { asio::post(serial_, std::move(action)); }

  void PostAfter(Duration delay, Action action) override {
    // The clock counts nanoseconds, in which three centuries overflow.
    auto timer = std::make_shared<asio::steady_timer>(serial_, std::min(delay, Duration(36'500 * kDay)));
    timer->async_wait([timer, action = std::move(action)](const boost::system::error_code&) { action(); });
  }

  void RunAside(Lane lane, Action work) override {
    (lane == Lane::kCompute ? pools_.compute : pools_.blocking).Post(std::move(work));
  }

 private:
  EventLoop::Pools& pools_;
  Serial serial_;
};

template <typename Serial>
std::shared_ptr<Executor> MakeExecutor(EventLoop::Pools& pools, Serial serial) {
  return std::make_shared<AsioExecutor<Serial>>(pools, std::move(serial));
}

}  // namespace

EventLoop::EventLoop(int threads) : pools_(std::make_unique<Pools>(threads)) {}

EventLoop::~EventLoop() {
  pools_->compute.Join();
  pools_->blocking.Join();
}

std::shared_ptr<Executor> EventLoop::control() const { return MakeExecutor(*pools_, pools_->control.get_executor()); }
asio::io_context& EventLoop::control_context() const { return pools_->control; }
std::shared_ptr<Executor> EventLoop::NewTaskExecutor() const {
  return MakeExecutor(*pools_, asio::make_strand(pools_->compute.context()));
}

void EventLoop::OnSignal(int signal, const Action& action) {
  AwaitSignals(pools_->signals.emplace_back(pools_->control, signal), action);
}

void EventLoop::Run() {
  const auto keep_running = asio::make_work_guard(pools_->control);
  pools_->control.run();
}

void EventLoop::Stop() { pools_->control.stop(); }

int AvailableCores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

}  // namespace weir

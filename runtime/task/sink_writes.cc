#include "runtime/task/sink_writes.h"

namespace weir {
namespace {

constexpr std::int64_t kLeastQueuedBytes = 1 << 10;
constexpr std::int64_t kMostQueuedBytes = 2 << 20;

}  // namespace

SinkWrites::SinkWrites(const Scope& scope, const TaskMeter& meter, Action wake)
    : scope_(scope), meter_(meter), queue_(scope, [this, wake = std::move(wake)](std::size_t bytes) {
        written_.Add(scope_.Now(), static_cast<std::int64_t>(bytes));
        wake();
      }) {}

void SinkWrites::Push(Action work, Action done, std::size_t bytes) {
  if (work) {
    work = [writer = writer_, node = meter_.node(), write = std::move(work)] {
      *writer = node;
      write();
    };
  }
  queue_.Push(std::move(work), std::move(done), bytes);
}

bool SinkWrites::Full() const {
  return queue_.bytes() > 0 && std::cmp_greater(queue_.bytes(), written_.AmountIn(scope_.Now(), kQueuedWork,
                                                                                  kLeastQueuedBytes, kMostQueuedBytes));
}

}  // namespace weir

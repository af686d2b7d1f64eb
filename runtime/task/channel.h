#pragma once

#include <variant>

#include "runtime/data/batch.h"
#include "runtime/task/plan_view.h"
#include "runtime/time/watermark_merger.h"

namespace weir {

struct Barrier {
  std::uint64_t checkpoint = 0;
  /// Nothing follows it.
  bool last = false;
  /// Sinks close their files, so that it stands for whole ones.
  bool savepoint = false;
};

/// What travels on a channel, in order. A watermark of kEndOfTime ends the rows; barriers still follow.
using Message = std::variant<Batch, Progress, Barrier>;

/// A message, with the credits that sending it took.
struct Delivery {
  ChannelId channel;
  Message message;
  std::int64_t cost = 0;
};

/// A row takes one credit, or more if it is wide. A channel starts with the least, and its receiver gives more as it
/// measures its own rate. A sender may overdraw by one batch.
constexpr std::int64_t kLeastCredits = 32;
constexpr std::int64_t MostCredits(std::size_t senders) {
  return std::max<std::int64_t>(32'768 / static_cast<std::int64_t>(senders), 1024);
}

/// How a task reaches the other ends of its channels, in this process or another. Thread-safe.
class Channels {
 public:
  virtual ~Channels() = default;
  virtual void Send(Delivery delivery) = 0;
  /// Gives credits back to the channel's sender.
  virtual void Grant(const ChannelId& channel, std::int64_t credits) = 0;
};

}  // namespace weir

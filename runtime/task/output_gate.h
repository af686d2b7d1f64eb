#pragma once

#include <list>
#include <optional>

#include "runtime/task/channel.h"

namespace weir {

/// Feeds one input of another stage from one task: it routes rows by key, gathers small batches, and holds what it
/// has no credits for. Not thread-safe.
class OutputGate {
 public:
  OutputGate(const PlanView& plan, const std::vector<ChannelId>& channels, Channels& transport);

  void Push(Batch batch);

  /// It is sent with a flush, so that only the latest of many is.
  void Advance(Progress progress) { progress_ = progress; }
  void SendBarrier(Barrier barrier);

  /// Lets go of the gathered rows, and then the watermark. As that goes to every channel, a gate with many sends it
  /// less often. If it has to wait, this returns until when.
  std::optional<Instant> Flush(Instant now);

  void Grant(std::uint32_t receiver, std::int64_t credits);

  /// Whether anything waits for credits. The task then takes no input, which bounds what waits.
  bool Congested() const { return waiting_ > 0; }

 private:
  struct Channel {
    ChannelId id;
    std::int64_t credits = kLeastCredits;
    std::vector<Batch> gathered;
    std::int64_t gathered_cost = 0;
    std::list<Delivery> waiting;
  };

  void Gather(Channel& channel, Batch batch);
  void SendGathered(Channel& channel);
  void SendProgress();
  void Send(Channel& channel, Message message, std::int64_t cost);
  void SendWaiting(Channel& channel);

  Channels& transport_;
  const proto::Input& input_;
  std::vector<Channel> channels_;
  std::optional<Progress> progress_;
  Instant next_progress_;
  std::size_t waiting_ = 0;
};

}  // namespace weir

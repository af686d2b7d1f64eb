#pragma once

#include <deque>
#include <map>
#include <optional>

#include "runtime/task/channel.h"
#include "runtime/task/flow_meter.h"

namespace weir {

/// Makes one stream of a task's input channels: it merges their watermarks, aligns their barriers, and gives
/// credits back as messages are taken. Not thread-safe.
class InputGate {
 public:
  struct Event {
    /// For a batch, which of the node's inputs it came by.
    std::size_t input;
    Message message;
    /// With progress: all channels of that input have now ended.
    bool ends_input = false;
  };

  InputGate(const PlanView& plan, const std::vector<ChannelId>& channels, Channels& network);

  void Receive(Delivery delivery) { queue_.push_back(std::move(delivery)); }

  /// A barrier comes once every channel has brought it, and before anything that followed it on any of them.
  std::optional<Event> Next(Instant now);

 private:
  struct Channel {
    std::size_t index = 0;
    std::int64_t most_credits = 0;
    /// What the sender has, and what it has spent on messages that are still to be taken.
    std::int64_t credits_out = kLeastCredits;
    FlowMeter taken;
    bool at_barrier = false;
  };

  void Repay(Channel& channel, const Delivery& delivery, Instant now);
  bool Align(Channel& channel);
  std::optional<Progress> Merge(const Channel& channel, Progress progress);

  Channels& network_;
  std::map<ChannelId, Channel> channels_;
  std::deque<Delivery> queue_;
  std::deque<Delivery> after_barrier_;
  std::size_t at_barrier_ = 0;
  std::size_t ended_ = 0;
  std::map<std::uint32_t, std::size_t> open_channels_;  // By input.
  WatermarkMerger merger_;
};

}  // namespace weir

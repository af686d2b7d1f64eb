#pragma once

#include <deque>
#include <map>
#include <optional>

#include "runtime/task/channel.h"
#include "runtime/task/sender_race.h"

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

  InputGate(const PlanView& plan, const std::vector<ChannelId>& channels, Channels& transport);

  void Receive(Delivery delivery) { queue_.push_back(std::move(delivery)); }

  /// A barrier comes once every channel has brought it, and before anything that followed it on any of them.
  std::optional<Event> Next(Instant now);

  /// From now on, a source that runs ahead of another gets no credits. With `across_inputs`, also of another input's.
  void KeepSendersInStep(bool across_inputs);

  /// Decides again which those are. If it returns true, some are, and it must be called within SenderRace::kPatience.
  bool HoldBackLeaders(Instant now, bool short_of_memory);

 private:
  struct Channel {
    std::size_t index = 0;
    std::int64_t most_credits = 0;
    /// What the sender has, and what it has spent on messages that are still to be taken.
    std::int64_t credits_out = kLeastCredits;
    FlowMeter taken;
    bool at_barrier = false;
    bool held = false;
    bool holds_watermark = true;
  };

  void Repay(const ChannelId& id, Channel& channel, Instant now);
  bool Align(Channel& channel);
  std::optional<Progress> Merge(const Channel& channel, Progress progress);

  Channels& transport_;
  std::map<ChannelId, Channel> channels_;
  std::deque<Delivery> queue_;
  std::deque<Delivery> after_barrier_;
  std::size_t at_barrier_ = 0;
  std::size_t ended_ = 0;
  std::map<std::uint32_t, std::size_t> open_channels_;  // By input.
  WatermarkMerger merger_;
  std::optional<SenderRace> race_;
  Instant next_review_;
  bool holds_any_ = false;
};

}  // namespace weir

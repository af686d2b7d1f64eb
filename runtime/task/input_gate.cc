#include "runtime/task/input_gate.h"

namespace weir {
namespace {

constexpr Duration kReviewPausePerChannel(20);

}  // namespace

InputGate::InputGate(const PlanView& plan, const std::vector<ChannelId>& channels, Channels& transport)
    : transport_(transport), merger_(channels.size()) {
  for (std::size_t i = 0; i < channels.size(); ++i) {
    ++open_channels_[channels[i].input];
    channels_[channels[i]] = {.index = i, .most_credits = MostCredits(plan.TasksOf(plan.SendingStage(channels[i])))};
    if (!plan.input(channels[i].node, channels[i].input).holds_no_watermark()) continue;
    channels_[channels[i]].holds_watermark = false;
    std::ignore = merger_.End(i);
  }
}

std::optional<InputGate::Event> InputGate::Next(Instant now) {
  while (!queue_.empty()) {
    Delivery delivery = std::move(queue_.front());
    queue_.pop_front();
    Channel& channel = channels_.at(delivery.channel);
    if (channel.at_barrier) {
      after_barrier_.push_back(std::move(delivery));
      continue;
    }
    channel.taken.Add(now, delivery.cost);
    channel.credits_out -= delivery.cost;
    Repay(delivery.channel, channel, now);
    if (const auto* progress = std::get_if<Progress>(&delivery.message)) {
      const bool ends_input = progress->watermark == kEndOfTime && --open_channels_[delivery.channel.input] == 0;
      if (race_) race_->Advance(channel.index, *progress, now);
      const std::optional<Progress> merged = Merge(channel, *progress);
      if (merged || ends_input) return Event{delivery.channel.input, merged.value_or(merger_.merged()), ends_input};
    } else if (std::holds_alternative<Batch>(delivery.message) || Align(channel)) {
      return Event{delivery.channel.input, std::move(delivery.message)};
    }
  }
  return std::nullopt;
}

void InputGate::KeepSendersInStep(bool across_inputs) {
  std::vector<std::uint32_t> heats(channels_.size());
  for (const auto& [id, channel] : channels_) heats[channel.index] = across_inputs ? 0 : id.input;
  race_.emplace();
  for (const std::uint32_t heat : heats) race_->Enter(heat);
}

bool InputGate::HoldBackLeaders(Instant now, bool short_of_memory) {
  if (!race_ || (now < next_review_ && (!holds_any_ || at_barrier_ == 0))) return holds_any_;
  next_review_ = now + kReviewPausePerChannel * std::ssize(channels_);
  // A barrier waits behind the rows that its sender has no credits for.
  const std::vector<bool> ahead =
      at_barrier_ > 0 ? std::vector<bool>(channels_.size()) : race_->Ahead(now, short_of_memory);
  holds_any_ = false;
  for (auto& [id, channel] : channels_) {
    if (std::exchange(channel.held, ahead[channel.index])) Repay(id, channel, now);
    holds_any_ = holds_any_ || channel.held;
  }
  return holds_any_;
}

void InputGate::Repay(const ChannelId& id, Channel& channel, Instant now) {
  if (channel.held) return;
  const std::int64_t wanted = channel.taken.AmountIn(now, kQueuedWork, kLeastCredits, channel.most_credits);
  if (channel.credits_out <= wanted / 2) transport_.Grant(id, wanted - std::exchange(channel.credits_out, wanted));
}

bool InputGate::Align(Channel& channel) {
  channel.at_barrier = true;
  if (++at_barrier_ < channels_.size()) return false;
  at_barrier_ = 0;
  for (auto& each : channels_) each.second.at_barrier = false;
  queue_.insert(queue_.begin(), std::make_move_iterator(after_barrier_.begin()),
                std::make_move_iterator(after_barrier_.end()));
  after_barrier_.clear();
  return true;
}

std::optional<Progress> InputGate::Merge(const Channel& channel, Progress progress) {
  const bool ends = progress.watermark == kEndOfTime;
  if (ends && ++ended_ == channels_.size()) return Progress{kEndOfTime};
  if (!channel.holds_watermark) return std::nullopt;
  const bool changed = ends ? merger_.End(channel.index) : merger_.Advance(channel.index, progress);
  return changed ? std::optional(merger_.merged()) : std::nullopt;
}

}  // namespace weir

#include "runtime/task/input_gate.h"

namespace weir {

InputGate::InputGate(const PlanView& plan, const std::vector<ChannelId>& channels, Channels& network)
    : network_(network), merger_(channels.size()) {
  for (std::size_t i = 0; i < channels.size(); ++i) {
    ++open_channels_[channels[i].input];
    channels_[channels[i]] = {.index = i, .most_credits = MostCredits(plan.TasksOf(plan.SendingStage(channels[i])))};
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
    Repay(channel, delivery, now);
    if (const auto* progress = std::get_if<Progress>(&delivery.message)) {
      const bool ends_input = progress->watermark == kEndOfTime && --open_channels_[delivery.channel.input] == 0;
      const std::optional<Progress> merged = Merge(channel, *progress);
      if (merged || ends_input) return Event{delivery.channel.input, merged.value_or(merger_.merged()), ends_input};
    } else if (std::holds_alternative<Batch>(delivery.message) || Align(channel)) {
      return Event{delivery.channel.input, std::move(delivery.message)};
    }
  }
  return std::nullopt;
}

void InputGate::Repay(Channel& channel, const Delivery& delivery, Instant now) {
  channel.taken.Add(now, delivery.cost);
  channel.credits_out -= delivery.cost;
  const std::int64_t wanted = channel.taken.AmountIn(now, kQueuedWork, kLeastCredits, channel.most_credits);
  if (channel.credits_out <= wanted / 2)
    network_.Grant(delivery.channel, wanted - std::exchange(channel.credits_out, wanted));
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
  const bool changed = ends ? merger_.End(channel.index) : merger_.Advance(channel.index, progress);
  return changed ? std::optional(merger_.merged()) : std::nullopt;
}

}  // namespace weir

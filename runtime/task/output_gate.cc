#include "runtime/task/output_gate.h"

namespace weir {
namespace {

constexpr std::size_t kBytesPerCredit = 128;
constexpr std::int64_t kCreditsPerMessage = 16;
constexpr std::int64_t kCreditsPerWatermark = 2;
// So a task sends at most 2,000 watermarks a second, however many channels it has.
constexpr Duration kProgressPausePerChannel(500);
// Joining batches copies them, which pays only for small ones.
constexpr std::int64_t kCreditsWorthSending = 768;

}  // namespace

OutputGate::OutputGate(const PlanView& plan, const std::vector<ChannelId>& channels, Channels& transport)
    : transport_(transport), input_(plan.input(channels[0].node, channels[0].input)) {
  for (const ChannelId& id : channels) channels_.push_back({.id = id});
}

void OutputGate::Push(Batch batch) {
  for (int column = 0; column < input_.used_size(); ++column) {
    if (!input_.used(column)) batch.columns[column] = nullptr;
  }
  if (channels_.size() == 1) return Gather(channels_[0], std::move(batch));
  if (input_.routing() == proto::BROADCAST) {
    for (Channel& channel : channels_) Gather(channel, batch);
    return;
  }
  const Keys keys = input_.routing() == proto::BY_ENCODED_KEY ? Keys::OfEncoded(batch.columns[0])
                                                              : Keys::Of(batch, AsRows(input_.key()));
  std::vector<Selection> rows(channels_.size());
  for (std::uint32_t row = 0; row < batch.rows; ++row)
    rows[OwnerOfKeyGroup(KeyGroupOf(keys.hashes[row]), channels_.size())].push_back(row);
  for (std::size_t to = 0; to < channels_.size(); ++to) {
    if (!rows[to].empty()) Gather(channels_[to], batch.Take(rows[to]));
  }
}

void OutputGate::SendBarrier(Barrier barrier) {
  for (Channel& channel : channels_) SendGathered(channel);
  SendProgress();
  for (Channel& channel : channels_) Send(channel, barrier, 0);
}

std::optional<Instant> OutputGate::Flush(Instant now) {
  for (Channel& channel : channels_) SendGathered(channel);
  if (!progress_) return std::nullopt;
  if (now < next_progress_ && progress_->watermark != kEndOfTime) return next_progress_;
  SendProgress();
  next_progress_ = now + kProgressPausePerChannel * std::ssize(channels_);
  return std::nullopt;
}

void OutputGate::SendProgress() {
  if (!progress_) return;
  for (Channel& channel : channels_) Send(channel, *progress_, kCreditsPerWatermark);
  progress_.reset();
}

void OutputGate::Grant(std::uint32_t receiver, std::int64_t credits) {
  Channel& channel = channels_[channels_.size() == 1 ? 0 : receiver];
  channel.credits += credits;
  SendWaiting(channel);
}

void OutputGate::Gather(Channel& channel, Batch batch) {
  channel.gathered_cost += static_cast<std::int64_t>(std::max(batch.rows, batch.ByteSize() / kBytesPerCredit));
  channel.gathered.push_back(std::move(batch));
  if (channel.gathered_cost >= std::min(kCreditsWorthSending, channel.credits)) SendGathered(channel);
}

void OutputGate::SendGathered(Channel& channel) {
  if (channel.gathered.empty()) return;
  Send(channel, Concatenate(channel.gathered), std::exchange(channel.gathered_cost, 0) + kCreditsPerMessage);
  channel.gathered.clear();
}

void OutputGate::Send(Channel& channel, Message message, std::int64_t cost) {
  channel.waiting.push_back({channel.id, std::move(message), cost});
  ++waiting_;
  SendWaiting(channel);
}

void OutputGate::SendWaiting(Channel& channel) {
  while (!channel.waiting.empty() && (channel.credits > 0 || channel.waiting.front().cost == 0)) {
    channel.credits -= channel.waiting.front().cost;
    transport_.Send(std::move(channel.waiting.front()));
    channel.waiting.pop_front();
    --waiting_;
  }
}

}  // namespace weir

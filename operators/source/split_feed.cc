#include "operators/source/split_feed.h"

#include <algorithm>

namespace weir {
namespace {

// A split is polled less often the longer it is silent.
constexpr Duration kShortestPoll(5 * kMillisecond);
constexpr Duration kLongestPoll(250 * kMillisecond);

}  // namespace

void SplitFeed::ReadAhead(std::size_t depth) {
  depth_ = depth;
  if (reading_ || exhausted_ || blocks_.size() >= depth) return;
  if (silent_since_ && !std::exchange(arrived_, false)) {
    const Instant due = last_poll_ + std::clamp((last_poll_ - *silent_since_) / 8, kShortestPoll, kLongestPoll);
    if (context_.Now() < due) return context_.WakeAt(due);
  }
  if (!reader_) Open();
  reading_ = true;
  context_.task().scope.Compute(
      reader_->IsRemote() ? Lane::kBlocking : Lane::kCompute, [reader = reader_] { return reader->Read(); },
      [weak = weak_from_this(), reader = std::weak_ptr(reader_)](ReadResult result) {
        const auto self = weak.lock();
        if (self && self->reader_ && self->reader_ == reader.lock()) self->OnRead(std::move(result));
      });
}

void SplitFeed::Open() {
  reader_ = make_reader_(split_);
  reader_->Watch([mailbox = context_.task().scope.mailbox(), weak = weak_from_this()] {
    mailbox.Post([weak] {
      const auto self = weak.lock();
      if (self && !std::exchange(self->arrived_, true)) self->context_.task().wake();
    });
  });
}

void SplitFeed::OnRead(ReadResult result) {
  reading_ = false;
  exhausted_ = result.ended;
  last_poll_ = context_.Now();
  if (result.lag) lag_ = result.lag;
  successors_ = std::move(result.successors);
  if (!result.block) {
    if (!silent_since_ && !exhausted_) silent_since_ = last_poll_;
    if (result.behind) silent_since_.reset();
    return context_.task().wake();
  }
  if (!result.block->is_empty) silent_since_.reset();
  auto decode = std::exchange(result.block->decode, nullptr);
  const auto decoded = blocks_.emplace_back(std::make_shared<Decoded>(Decoded{std::move(*result.block)}));
  context_.task().scope.Compute(Lane::kCompute, std::move(decode),
                                [decoded, wake = context_.task().wake](Records records) {
                                  decoded->records = std::move(records);
                                  wake();
                                });
  ReadAhead(depth_);
}

SplitFeed::Decoded* SplitFeed::Current() {
  for (; !blocks_.empty() && blocks_.front()->records; blocks_.pop_front()) {
    Decoded& front = *blocks_.front();
    if (front.block.lines_before) split_.set_lines(*front.block.lines_before);
    if (std::exchange(front.block.starts_again, false)) {
      split_.clear_position();
      split_.clear_consumed();
    }
    const auto rows = static_cast<std::int64_t>(front.records->batch.rows);
    if (split_.consumed() < rows) return &front;
    // After a restore, blocks may be cut elsewhere, and what was consumed can span several.
    split_.set_consumed(split_.consumed() - rows);
    split_.set_lines(split_.lines() + front.records->lines);
    split_.set_position(front.block.next_position);
  }
  if (exhausted_ && blocks_.empty()) split_.set_ended(true);
  return nullptr;
}

proto::Split SplitFeed::Snapshot() {
  proto::Split stored = split_;
  if (stored.consumed() > 0 && !blocks_.empty() && blocks_.front()->block.position_after) {
    stored.set_position(blocks_.front()->block.position_after(stored.consumed()));
    stored.clear_consumed();
  }
  if (reader_ && !stored_position_.empty()) reader_->Confirm(stored_position_);
  stored_position_ = stored.position();
  return stored;
}

std::optional<std::int64_t> SplitFeed::Lag() const {
  if (!lag_) return std::nullopt;
  std::int64_t held = -split_.consumed();
  for (const auto& decoded : blocks_) held += decoded->records ? std::ssize(decoded->records->origins) : 0;
  return *lag_ + std::max<std::int64_t>(held, 0);
}

void SplitFeed::Close() {
  // Closing a connection waits.
  if (reader_ && reader_->IsRemote())
    context_.task().scope.executor()->RunAside(Lane::kBlocking, [reader = std::move(reader_)] {});
  reader_.reset();
  blocks_.clear();
  reading_ = exhausted_ = false;
}

}  // namespace weir

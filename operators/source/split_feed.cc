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
  if (silent_since_) {
    const Instant due = last_poll_ + std::clamp((last_poll_ - *silent_since_) / 8, kShortestPoll, kLongestPoll);
    if (context_.Now() < due) return context_.WakeAt(due);
  }
  if (!reader_) reader_ = make_reader_(split_);
  reading_ = true;
  context_.task().scope.Compute(
      Lane::kCompute, [reader = reader_] { return reader->Read(); },
      [weak = weak_from_this(), reader = reader_](ReadResult result) {
        if (const auto self = weak.lock(); self && self->reader_ == reader) self->OnRead(std::move(result));
      });
}

void SplitFeed::OnRead(ReadResult result) {
  reading_ = false;
  exhausted_ = result.ended;
  last_poll_ = context_.Now();
  if (!result.block) {
    if (!silent_since_ && !exhausted_) silent_since_ = last_poll_;
    return context_.task().wake();
  }
  silent_since_.reset();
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

void SplitFeed::Close() {
  reader_.reset();
  blocks_.clear();
  reading_ = exhausted_ = false;
}

}  // namespace weir

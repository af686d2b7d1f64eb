#pragma once

#include <deque>

#include "operators/source/split_reader.h"
#include "runtime/task/operator_context.h"

namespace weir {

/// Reads one split a few blocks ahead, off the task's thread, and keeps its position. Not thread-safe.
class SplitFeed : public std::enable_shared_from_this<SplitFeed> {
 public:
  struct Decoded {
    Block block;
    std::optional<Records> records;
    /// For the source to fill.
    bool screened = false;
    ColumnPtr punctuation;
  };

  SplitFeed(OperatorContext& context, const ReaderFactory& make_reader, proto::Split split)
      : context_(context), make_reader_(make_reader), split_(std::move(split)) {}
  ~SplitFeed() { Close(); }

  proto::Split& split() { return split_; }
  const proto::Split& split() const { return split_; }
  Micros watermark() const { return split_.has_watermark() ? split_.watermark() : kBeginningOfTime; }

  /// The split as a checkpoint stores it. The checkpoint before has completed.
  proto::Split Snapshot();

  std::optional<std::int64_t> Lag() const;
  /// The records that this task has passed on.
  std::int64_t rows() const { return rows_; }
  void CountRows(std::size_t count) { rows_ += static_cast<std::int64_t>(count); }
  std::vector<proto::Split> TakeSuccessors() { return std::move(successors_); }

  /// Reads on, up to `depth` blocks ahead. The task is woken when anything comes of it.
  void ReadAhead(std::size_t depth);

  /// For a split that has caught up: looks for more, when that is due. It may close the split between two looks.
  void Poll(bool closes) {
    if (closes && !reading_ && !exhausted_) Close();
    ReadAhead(1);
  }

  /// The block with the next record, `split().consumed()`, or null if there is none yet.
  Decoded* Current();

  /// Lets go of the reader and of what was read ahead.
  void Close();
  bool IsOpen() const { return reader_ != nullptr; }

  /// Whether all that the split has had so far has been passed on.
  bool CaughtUp() const { return silent_since_ && blocks_.empty(); }

  /// How long polls have found nothing. Time without polls, as under backpressure, does not add to it.
  Duration Silence() const { return CaughtUp() ? last_poll_ - *silent_since_ : Duration(0); }

 private:
  void OnRead(ReadResult result);
  void Open();

  OperatorContext& context_;
  const ReaderFactory& make_reader_;
  proto::Split split_;
  std::shared_ptr<SplitReader> reader_;
  std::deque<std::shared_ptr<Decoded>> blocks_;
  std::size_t depth_ = 1;
  bool reading_ = false;
  bool exhausted_ = false;
  std::optional<Instant> silent_since_;
  Instant last_poll_;
  bool arrived_ = false;
  std::optional<std::int64_t> lag_;
  std::int64_t rows_ = 0;
  std::vector<proto::Split> successors_;
  std::string stored_position_;
};

}  // namespace weir

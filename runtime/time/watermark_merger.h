#pragma once

#include <vector>

#include "runtime/time/time.h"

namespace weir {

/// How far a stream has come in event time.
struct Progress {
  Micros watermark = kBeginningOfTime;
  /// Set while no split of the stream holds the watermark, though more may come.
  bool idle = false;
  /// Set by a source that has more to read at once. No stage passes it on.
  bool backlog = false;

  bool operator==(const Progress&) const = default;
};

/// Folds the progress of several inputs into the least watermark of those that are not idle.
/// If all are idle it gives the greatest, so that the order in which they fell silent does not matter.
class ProgressFold {
 public:
  void Add(Progress input) {
    greatest_ = std::max(greatest_, input.watermark);
    if (!input.idle) least_ = std::min(least_, input.watermark);
    idle_ = idle_ && input.idle;
  }

  void Join(const ProgressFold& others) {
    greatest_ = std::max(greatest_, others.greatest_);
    least_ = std::min(least_, others.least_);
    idle_ = idle_ && others.idle_;
  }

  /// Never behind `before`.
  Progress After(Progress before) const { return {std::max(before.watermark, idle_ ? greatest_ : least_), idle_}; }

 private:
  Micros least_ = kEndOfTime;
  Micros greatest_ = kBeginningOfTime;
  bool idle_ = true;
};

/// Combines the progress of a task's inputs into one whose watermark never moves back. Not thread-safe.
class WatermarkMerger {
 public:
  explicit WatermarkMerger(std::size_t input_count) : inputs_(input_count), folds_(2 * input_count) {
    for (std::size_t input = 0; input < input_count; ++input) Set(input, {});
  }

  /// Returns whether `merged()` changed.
  [[nodiscard]] bool Advance(std::size_t input, Progress progress) {
    Set(input, progress);
    const Progress before = merged_;
    merged_ = folds_[1].After(before);
    return merged_ != before;
  }

  /// An input that has ended holds nothing back.
  [[nodiscard]] bool End(std::size_t input) { return Advance(input, {inputs_[input].watermark, true}); }

  Progress merged() const { return merged_; }

 private:
  void Set(std::size_t input, Progress progress) {
    inputs_[input] = progress;
    std::size_t node = inputs_.size() + input;
    (folds_[node] = ProgressFold()).Add(progress);
    for (node /= 2; node > 0; node /= 2) (folds_[node] = folds_[2 * node]).Join(folds_[2 * node + 1]);
  }

  std::vector<Progress> inputs_;
  // A tree, in which node n folds nodes 2n and 2n + 1. The inputs are its second half.
  std::vector<ProgressFold> folds_;
  Progress merged_;
};

}  // namespace weir

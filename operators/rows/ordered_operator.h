#pragma once

#include "operators/rows/rows_operator.h"

namespace weir {

/// Holds each key's rows until the watermark has passed them, and then gives them to its subclass in the order of
/// time. A row that is behind the watermark is late. By the clock, a row's time is that of its arrival.
class OrderedOperator : public RowsOperator {
 public:
  /// `ties` orders the rows of one time, ahead of their arrival.
  OrderedOperator(OperatorContext& context, Timing timing, SortKeys ties = {})
      : RowsOperator(context, timing), by_clock_(timing.by_clock), ties_(std::move(ties)) {}

  void Process(std::size_t input, const Batch& batch) final;

 protected:
  /// One key's turn. All its rows before Clock() are in this turn or were in an earlier one.
  struct Run {
    /// Of the first input, and of a join's second. A row's mark is its RowKind.
    std::vector<StoredRow> due;
    std::vector<StoredRow> due_on_the_right;
    /// What the subclass keeps for the key. Empty is nothing.
    std::string* memory = nullptr;
    /// When it wants another turn, even if no row comes.
    Micros wake = kEndOfTime;

    /// For a memory that is a list of rows, after `skipped` bytes.
    std::vector<StoredRow> RememberedAndDue(std::size_t skipped = 0) const;
  };

  virtual void Replay(std::span<Run> runs) = 0;
  /// Whether the inputs are two sides, and not a union.
  virtual bool HasSides() const { return false; }

 private:
  void Fire(const Keys& keys) final;

  bool by_clock_;
  SortKeys ties_;
};

}  // namespace weir

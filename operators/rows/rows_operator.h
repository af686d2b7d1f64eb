#pragma once

#include "operators/node_kind.h"
#include "operators/rows/stored_rows.h"

namespace weir {

/// What the operators that keep a list of rows for each key share: the watermark, timers, late rows and the ledger.
class RowsOperator : public Operator {
 public:
  struct Timing {
    /// Whether timers go by the wall clock, and not by the watermark.
    bool by_clock = false;
    /// How far a result's event time can be behind the watermark.
    Micros hold_back = 0;
  };

  /// The families of lists are numbered by input, and this one is for anything else.
  static constexpr std::uint8_t kMemoryFamily = 2;
  /// From here on, by input, are the older parts of a join's RowLists. They have no fixed bytes.
  static constexpr std::uint8_t kPartsFamily = 3;
  /// The fixed bytes are the time of the key's timer, and 8 that are the subclass's own.
  static constexpr ValueLayout kLayout{2 * sizeof(Micros), true};

  RowsOperator(OperatorContext& context, Timing timing);

  void Restore(const std::vector<proto::NodeState>& states) final;
  void Advance(Progress progress) final {
    progress_ = {std::max(progress_.watermark, progress.watermark), progress.idle};
  }
  Step Work() final;
  void Measure(proto::NodeActivity& activity) const final;
  void Snapshot(const Barrier& barrier, const std::shared_ptr<proto::NodeState>& state) final;

 protected:
  /// Does a bounded part of the work that the last batch left. False if there was none.
  virtual bool Continue() { return false; }
  /// Whether the watermark must not be passed on yet.
  virtual bool HoldsWatermark() const { return false; }
  /// For a few hundred different keys, one of whose timers has come. See TimerIsDue.
  virtual void Fire(const Keys& keys) = 0;

  /// What timers go by. It never moves back.
  Micros Clock() const { return clock_; }
  Micros ReadWallClock() { return wall_clock_ = std::max(wall_clock_, context().WallClock()); }
  Micros watermark() const { return progress_.watermark; }
  /// Numbers `rows` more arrivals, and returns the first.
  std::uint64_t TakeSequence(std::size_t rows) { return std::exchange(sequence_, sequence_ + rows); }

  /// Counts a batch in. With `calls_late`, it first sets aside the rows that are behind their watermark.
  Batch Admit(std::size_t input, const Batch& batch, bool calls_late);
  void EmitResults(const Batch& batch);
  /// Sends them to `errors`, and fails the job if nothing reads that.
  void RejectResults(const Schema& schema, const Batch& batch, RowErrors errors);

  /// Notes that rows were let go because this input has ended. From then on, a row on it fails the job.
  void CloseInput(std::size_t input) { closed_inputs_ |= 1U << input; }

  Keys KeysOf(std::size_t input, const Batch& batch) const;
  const RowCodec& codec(std::size_t input) const { return codecs_[input]; }
  TableFamily& family(std::uint8_t id) const { return context().task().state().Family(id, kLayout); }
  StateTable& table(std::uint8_t id) const { return *family(id)[0]; }

  /// A value has one timer, which is never later than anything that it waits for.
  void RemindBy(Micros time, std::string_view key, const Slot& value);
  /// If so, the value has no timer any more. False for a timer that an earlier one replaced.
  bool TimerIsDue(StateTable& values, StateTable::Entry entry) const;

 private:
  Timing timing_;
  std::vector<RowCodec> codecs_;
  Progress progress_;
  Micros clock_ = kBeginningOfTime;
  Micros wall_clock_ = kBeginningOfTime;
  std::uint64_t sequence_ = 0;
  std::uint32_t closed_inputs_ = 0;
  std::vector<std::string> due_;
};

/// The common part of such a node with one input, whose columns are the first of `output`. `summary` also goes into
/// the signature of its state.
NodeDraft DraftOfRows(const NodeKind& kind, const Stream& input, const Selection& key, Stream output,
                      const std::string& summary);

/// As "a, b desc".
std::string DescribeOrder(const SortKeys& keys, const Schema& schema);

/// For `weir state inspect`. It shows memory that is not a list of rows only by its size.
std::unique_ptr<StateReader> MakeRowsReader(const PlanView& plan, std::uint32_t node);

}  // namespace weir

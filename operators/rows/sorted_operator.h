#pragma once

#include "operators/rows/rows_operator.h"

namespace weir {

/// Keeps each key's rows sorted, through any retractions, and shows its subclass what each batch has changed.
class SortedOperator : public RowsOperator {
 public:
  struct Sorting {
    SortKeys keys;
    /// Ties go to the earlier arrival (1), to the later (-1), or by the rows' values (0).
    int by_arrival = 0;
    /// The rows after these are let go.
    std::size_t most_kept = SIZE_MAX;
    bool calls_late = false;
    /// How long a key outlasts its last change, by the clock, or 0 for ever.
    Micros time_to_live = 0;
  };

  SortedOperator(OperatorContext& context, Sorting sorting)
      : RowsOperator(context, {.by_clock = sorting.time_to_live > 0}), sorting_(std::move(sorting)) {}

  void Process(std::size_t input, const Batch& batch) final;

 protected:
  /// A row's time is its event time, and its mark the watermark that it came with.
  struct Change {
    std::string_view key;
    Slot value;
    std::span<const StoredRow> before;
    std::span<const StoredRow> after;
  };

  virtual void Publish(std::span<const Change> changes) = 0;

  /// Frees the keys whose time to live is over.
  void Fire(const Keys& keys) override;

 private:
  // A key that a batch may change, and where its part of each list of rows ends.
  struct Visit {
    std::uint32_t row;
    std::size_t before_end;
    std::size_t candidates_end;
    std::size_t after_end = 0;
    bool changed = false;
  };

  Column OrdersOf(const Batch& rows);
  void PickCandidates(std::span<std::uint32_t> rows, const Column& orders, std::span<const StoredRow> kept,
                      Selection& candidates) const;
  bool Apply(const StoredRow& row, bool retracts, std::size_t first);

  Sorting sorting_;
  std::vector<StoredRow> before_;
  std::vector<StoredRow> after_;
};

/// Gathers a changelog of stored rows, with further columns.
class ChangedRows {
 public:
  explicit ChangedRows(const RowCodec& codec) : rows_(codec) {}

  void Add(RowKind kind, const StoredRow& row);
  Batch Finish();

 private:
  RowDecoder rows_;
  Column kinds_ = KindColumn();
  Column times_{TypeKind::kTimestamp};
  Column watermarks_{TypeKind::kTimestamp};
  bool only_inserts_ = true;
};

}  // namespace weir

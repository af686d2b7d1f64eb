#pragma once

#include <optional>

#include "operators/source/split_reader.h"
#include "runtime/expr/program.h"

namespace weir {

/// Makes a source's rows of the records that were read: it computes columns, and finds those with no usable time.
class RecordScreen {
 public:
  RecordScreen(const proto::Source& settings, const proto::Output& output);

  /// Which of the source's ReadColumns it needs.
  std::vector<bool> ColumnsRead() const { return columns_read_; }

  /// Gives `records` the output's columns, and adds to its malformed rows. Returns which rows are punctuation, if
  /// the source has any.
  ColumnPtr Screen(Records& records, Micros now);

 private:
  void CheckTimes(const Batch& batch, Micros now, RowErrors& errors) const;

  const proto::Source& settings_;
  std::string time_name_;
  std::vector<std::optional<Program>> outputs_;  // Absent for a column that nothing needs.
  std::optional<Program> punctuation_;
  std::vector<bool> columns_read_;
};

}  // namespace weir

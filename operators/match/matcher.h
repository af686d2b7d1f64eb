#pragma once

#include <map>

#include "operators/aggregate/aggregation.h"
#include "operators/match/match.pb.h"

namespace weir {

/// Finds the match that SQL prefers from one row on, by backtracking. Not thread-safe.
class Matcher {
 public:
  explicit Matcher(const proto::Match& settings);

  /// The rows to match in, which are sorted within each key, with their times. What fails for a row
  /// goes to `errors` only if a match tries to use it.
  void Load(const Batch& rows, Micros now, RowErrors& errors);

  enum class Outcome { kMatch, kNone, kUndecided };

  /// The key's rows are those from `first` up to `end`. With `open`, further ones could still join a match.
  Outcome Try(std::size_t first, std::size_t start, std::size_t end, bool open);

  // These are for the match that Try has just found.

  std::size_t last_row() const { return bounds_.back() - 1; }
  /// Throws if the skip strategy would find the same match again.
  std::size_t NextStart() const;
  void KeepForMeasures();

  /// The measures of the matches that were kept.
  Batch Measures();

  /// How many rows before a match's start it can look at.
  std::size_t reach() const { return reach_; }

 private:
  /// Causes, by row.
  using Failures = std::map<std::uint32_t, std::string>;

  struct Probe {
    std::optional<Program> value;
    std::optional<Aggregation> aggregation;
    ColumnPtr values;
    Aggregation::Input input;
    Failures failures;
  };

  struct Condition {
    std::optional<Program> program;
    Selection probes;
    /// It looks only at the row itself, so it is computed for all at once.
    bool plain = true;
    ColumnPtr results;
    Failures failures;
  };

  static Failures ByRow(const RowErrors& errors);
  void Report(Failures& failures, std::size_t row);
  bool Holds(std::size_t element, std::size_t row);
  /// Among the first `elements` of the pattern.
  Selection RowsOf(std::optional<std::uint32_t> variable, std::size_t elements) const;
  void AppendProbe(std::uint32_t index, std::size_t elements, Column& into);
  Type TypeOfProbe(std::uint32_t index) const;

  const proto::Match& settings_;
  std::vector<Probe> probes_;
  std::vector<Condition> conditions_;
  Projection measures_;
  Selection measured_probes_;
  std::size_t reach_ = 0;

  Batch rows_;
  Micros now_ = 0;
  RowErrors* errors_ = nullptr;
  std::size_t first_ = 0;
  /// Element i has the rows from bounds_[i] up to bounds_[i + 1].
  std::vector<std::size_t> bounds_;
  std::vector<Column> kept_;
  Selection kept_rows_;
};

}  // namespace weir

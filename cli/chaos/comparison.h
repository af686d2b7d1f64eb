#pragma once

#include "cli/chaos/chaos_job.h"

namespace weir {

/// How the tables that one sink holds after two runs differ.
struct SinkComparison {
  /// Both tables are held in memory, up to this many different rows.
  static constexpr std::size_t kMaxRows = 20'000'000;

  /// Folds any changelog. Doubles that agree to nine digits count as equal.
  static SinkComparison Of(const ChaosJob::Sink& sink, const std::string& calm_folder, const std::string& chaos_folder);

  /// In the undisturbed run's table.
  std::int64_t rows = 0;
  /// As JSON, sorted, and once for each copy.
  Words missing;
  Words extra;
};

}  // namespace weir

#pragma once

#include <map>
#include <optional>
#include <random>
#include <string>
#include <vector>

#include "runtime/config/setting.h"

namespace weir {

/// A job and its input, drawn from a seed. All times are in seconds.
struct DrawnJob {
  enum class Shape { kAligned, kSession, kCount, kGlobal };

  struct Row {
    std::optional<int> id;
    std::optional<int> key;
    int time;
    std::optional<int> value;
  };

  static DrawnJob Draw(std::mt19937_64& random);

  /// The job's sources, operators and sinks.
  std::string Yaml(int rate) const;
  static std::string ToJson(const Row& row);

  std::vector<std::vector<Row>> splits;
  int delay = 0;
  bool batch = false;

  bool deduplicates = false;
  int keep = 0;
  int deduplicate_lateness = 0;

  Shape shape = Shape::kAligned;
  bool keyed = true;
  int size = 0;
  int every = 0;
  int offset = 0;
  int lateness = 0;
  bool late_when_behind = false;
  bool early = false;

  /// The size and the step of a window over the filtered results of the first, or 0 for none.
  int top_size = 0;
  int top_every = 0;
};

/// What a DrawnJob must give, worked out a row at a time from the rules in docs/time.md, with none of the engine.
struct ModelAnswer {
  /// Sorted rows, by sink.
  std::map<std::string, Words> tables;
  /// By node and counter.
  std::map<std::pair<std::string, std::string>, std::int64_t> ledger;

  static ModelAnswer Of(const DrawnJob& job);
};

}  // namespace weir

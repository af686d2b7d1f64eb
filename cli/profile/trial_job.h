#pragma once

#include <map>

#include "planner/planner.h"

namespace weir {

/// A job that tries other delays on a user's job, all in one pass over the input, and writes nothing.
///
/// For each delay it has its own copy of all nodes after the source. So the late rows that it counts are counted by
/// the very operators that a run would use.
class TrialJob {
 public:
  /// `delays` are the values of out_of_orderness to try, for each source by name. All these sources have event time.
  TrialJob(const Setting& job, const JobGraph& graph, const std::map<std::string, std::vector<Micros>>& delays);

  const Setting& settings() const { return settings_; }

  /// The names in its ledger: of a source's histogram, and of a node in one of a source's trials.
  std::string HistogramOf(const std::string& source) const;
  std::string CopyOf(const std::string& node, const std::string& source, std::size_t trial) const;

  /// A source's own out_of_orderness, or nothing if it goes by punctuation.
  static std::optional<Micros> DelayOf(const Setting& job, const std::string& source);

 private:
  using Names = std::map<std::string, std::string>;

  void AddCopy(const Setting& job, const JobGraph::Node& node, const std::string& name, const Names& renamed);
  void AddOperator(const std::string& name, const std::string& from, const std::string& kind, const std::string& value);

  const JobGraph& graph_;
  std::map<std::string, std::size_t> numbers_;
  Setting settings_;
};

}  // namespace weir

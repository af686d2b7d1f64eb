#pragma once

#include <boost/json/object.hpp>
#include <set>

#include "api/job_file.h"

namespace weir {

/// A user's job, changed so that it can be run twice and compared: its input ends, and every sink writes JSON to a
/// scratch folder, exactly once.
class ChaosJob {
 public:
  ChaosJob(JobFile file, Setting settings, std::string stdin_spool);

  /// The job with its sinks under `folder`, and no source paced.
  PlannedJob Plan(const std::string& folder) const;

  /// The same, where each source takes `seconds` to read the rows that `ledger` has for it.
  proto::Plan PacedPlan(const std::string& folder, const boost::json::object& ledger, double seconds) const;

  struct Sink {
    std::string name;
    /// Its folder's name.
    std::string folder;
    /// Of an upsert sink.
    Words key;
    bool changelog = false;
    /// The columns whose last bits may vary.
    Schema doubles;
  };
  const std::vector<Sink>& sinks() const { return sinks_; }

  /// How what is run differs from the user's job, where that matters.
  const Words& remarks() const { return remarks_; }
  /// What can make the two runs differ by rights.
  const Words& variations() const { return variations_; }

  /// Restatements are not counted the same twice.
  bool IsSteady(const std::string& node, std::string_view counter) const;

 private:
  static void BoundSource(Setting& source, Micros now, Words& remarks);
  static void RedirectSink(Setting& sink, const std::string& folder, Words& remarks);
  PlannedJob Plan(const std::string& folder, Words& remarks) const;
  void Study(const PlannedJob& job);

  JobFile file_;
  Setting settings_;
  std::string stdin_spool_;
  Micros now_;
  std::vector<Sink> sinks_;
  Words remarks_;
  Words variations_;
  std::set<std::string> revising_;
  std::set<std::string> after_revising_;
};

}  // namespace weir

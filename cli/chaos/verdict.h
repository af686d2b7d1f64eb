#pragma once

#include <boost/json/array.hpp>

#include "cli/chaos/comparison.h"

namespace weir {

/// What two runs of a ChaosJob show.
class Verdict {
 public:
  struct Run {
    std::string folder;
    boost::json::object status;
  };

  /// `planned` is how many faults were asked for.
  Verdict(const ChaosJob& job, const Run& calm, const Run& disturbed, boost::json::array timeline, int planned);

  bool differs() const { return differs_; }
  bool passed() const { return word_ == "same"; }

  boost::json::object ToJson() const;
  std::string Describe() const;

 private:
  void CompareLedgers(const boost::json::object& calm, const boost::json::object& disturbed);

  const ChaosJob& job_;
  boost::json::array timeline_;
  std::int64_t landed_ = 0;
  std::vector<SinkComparison> sinks_;
  Words ledger_differences_;
  bool differs_ = false;
  /// "same", "different" or "inconclusive", and why.
  std::string word_;
  std::string reason_;
};

}  // namespace weir

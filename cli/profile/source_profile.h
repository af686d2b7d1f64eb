#pragma once

#include <boost/json/object.hpp>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "runtime/time/time.h"

namespace weir {

/// How late one source's rows are, and what other delays would make of them.
struct SourceProfile {
  struct Trial {
    Micros delay;
    /// By the node that calls them late.
    std::map<std::string, std::int64_t> late;

    std::int64_t Total() const;
  };

  std::string name;
  /// Its out_of_orderness, or nothing if it goes by punctuation.
  std::optional<Micros> current;
  /// Rows, by how far they are behind the greatest time before them in their split, rounded up.
  std::map<Micros, std::int64_t> delays;
  std::vector<Trial> trials;

  std::int64_t Rows() const;
  Micros Percentile(double fraction) const;

  /// The delays that are worth a trial, in order.
  std::vector<Micros> Candidates() const;

  /// The shortest trial in which at most one row in a thousand is late, or else the best.
  const Trial* Advice() const;

  std::string Describe() const;
  boost::json::object ToJson() const;
};

}  // namespace weir

#pragma once

#include <string>
#include <vector>

namespace weir {

/// The built-in aggregates. Operators compute them, and an expression only has to tell them from unknown functions.
inline std::vector<std::string> AggregateNames() {
  return {"count",
          "sum",
          "avg",
          "min",
          "max",
          "first_value",
          "last_value",
          "first",
          "last",
          "array_agg",
          "stddev",
          "stddev_samp",
          "stddev_pop",
          "variance",
          "var_samp",
          "var_pop",
          "approx_count_distinct",
          "approx_percentile"};
}

}  // namespace weir

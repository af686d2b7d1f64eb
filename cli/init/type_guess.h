#pragma once

#include <set>

#include "cli/init/sample.h"
#include "runtime/data/type.h"

namespace weir {

struct TypeGuess {
  Type type;
  /// For a timestamp that is not ISO 8601.
  std::string format;
  /// What the user should check.
  std::string doubt;
  /// For a timestamp, the sampled values in their order.
  std::vector<Micros> times;
};

/// The narrowest type that reads all of a field's values. Words such as NA that it takes for NULL go to `null_values`.
TypeGuess GuessType(const SampledField& field, std::set<std::string>& null_values);

}  // namespace weir

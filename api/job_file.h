#pragma once

#include <map>
#include <string>

#include "planner/planner.h"

namespace weir {

/// A job file, and what the caller changes about it.
struct JobFile {
  std::string path;
  /// For `${NAME}`. The environment gives the rest.
  std::map<std::string, std::string> variables;
  /// These replace the file's own, unless they are empty or 0.
  std::string name;
  std::uint32_t parallelism = 0;
  bool batch = false;

  /// Its settings, with the variables put in. These throw an invalid-input error with a place.
  Setting Read() const;
  std::string NameIn(const Setting& job) const;
  PlannedJob Plan(const Setting& job, const std::string& stdin_spool, bool measuring = false) const;
};

}  // namespace weir

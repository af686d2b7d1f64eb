#pragma once

#include <map>
#include <string>

#include "planner/planner.h"
#include "planner/variables.h"
#include "runtime/user/code.h"

namespace weir {

/// The path of statements that were typed, and are in no file.
constexpr std::string_view kTypedSql = "<typed>.sql";

/// A job file, in YAML or in SQL, or a shared library that defines a job, and what the caller changes about it.
struct JobFile {
  std::string path;
  /// For `${NAME}`. The environment gives the rest.
  std::map<std::string, std::string> variables;
  /// These replace the file's own, unless they are empty or 0.
  std::string name;
  std::uint32_t parallelism = 0;
  /// All but the folder and the spool, which Plan sets.
  JobOptions options;
  /// Stands in for the file. Such a job comes from elsewhere, so the environment gives it no variable.
  std::optional<std::string> text;
  /// What its paths are relative to, if not its own folder. For a library, that is the working directory.
  std::string folder;
  /// The libraries of its plans, which stay known to this process while it or a copy lives.
  std::shared_ptr<CodeSet> code = std::make_shared<CodeSet>();

  bool IsSql() const;
  bool IsLibrary() const { return path.ends_with(".so"); }

  /// As it is written.
  std::string Text() const;
  /// Its settings, with the variables put in, or its SQL as one text. These throw an invalid-input error with a place.
  Setting Read() const;
  std::string NameIn(const Setting& job) const;
  PlannedJob Plan(const Setting& job, const std::string& stdin_spool) const;
  Variables AllVariables() const;
};

}  // namespace weir

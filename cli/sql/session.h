#pragma once

#include <boost/json/object.hpp>

#include "cli/options.h"
#include "cli/sql/live_table.h"

namespace weir {

/// The tables, views and settings of a `weir sql`, and the statements that it runs on them.
class SqlSession {
 public:
  explicit SqlSession(Options options);

  /// Runs one statement to its end, or until Ctrl-C, and then returns false. Throws if it is wrong or fails.
  bool Execute(const std::string& statement);

  /// With --json, the document of all that was run.
  std::string Report() const;

  /// Cuts text into whole statements, and leaves the rest. A statement set is one.
  static Words TakeStatements(std::string& text);

 private:
  PlannedJob Plan(const std::string& statement, const std::string& result_folder) const;
  void ShowResult(const boost::json::object& status, const LiveTable* table, const Schema& columns);

  Options options_;
  /// All statements so far that run nothing.
  std::string definitions_;
  Words results_;
};

}  // namespace weir

#pragma once

#include <map>
#include <set>

#include "planner/sql/graph_writer.h"

namespace weir::sql {

/// Reads the options of one table, or of the job, under Flink's names, and makes Weir's settings of them.
class OptionReader {
 public:
  /// A later option takes the place of an earlier one. `offset` is where to point for one that is missing.
  OptionReader(GraphWriter& writer, const std::vector<Option>& options, std::size_t offset);

  /// Null if it is not there. Asking for an option makes it a known one.
  const Word* Find(const std::string& key);
  const Word& Get(const std::string& key);
  std::string Choice(const std::string& key, const Words& choices, const std::string& fallback);
  bool IsOn(const std::string& key) { return Choice(key, {"true", "false"}, "false") == "true"; }

  /// The rest of each key that starts with `prefix`.
  Words NamesAfter(const std::string& prefix) const;

  /// Puts the option, if it is there, into `map` as `name`.
  void Copy(const std::string& key, Setting& map, const std::string& name);
  void CopyRequired(const std::string& key, Setting& map, const std::string& name);

  /// The same for a duration, where Flink reads a bare number as milliseconds.
  void CopyDuration(const std::string& key, Setting& map, const std::string& name);

  /// Refuses the option, if it is there.
  void Forbid(const std::string& key, const std::string& cause);

  /// A text whose errors point at `offset`, and that they call `label`.
  Setting At(const std::string& text, std::size_t offset, const std::string& label = "") const;
  Setting DurationAt(const Word& value, const std::string& label = "") const;

  /// Refuses all that nothing has asked for. One that starts with any of `tuning` only gets a warning, and one of
  /// `for_other_use` belongs to the table's other direction.
  void Finish(const Words& tuning, const Words& for_other_use = {});

 private:
  GraphWriter& writer_;
  std::map<std::string, Option> options_;
  std::set<std::string> known_;
  std::size_t offset_;
};

/// The parts of an option between semicolons.
Setting ListOf(const OptionReader& options, const Word& text);
Setting ListOf(const OptionReader& options, const std::vector<Word>& names);

/// Without `file://`.
std::string PlainPath(const Word& path);

}  // namespace weir::sql

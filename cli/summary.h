#pragma once

#include <boost/json/object.hpp>
#include <chrono>
#include <optional>
#include <string>

#include "cli/options.h"

namespace weir {

/// Prints a job's status, as JSON or for people, and returns the exit status that its state calls for.
/// With `aside`, text for people goes to standard error.
int Summarize(const boost::json::object& status, const Options& options, std::optional<double> seconds = std::nullopt,
              bool aside = false);

/// Tells of a running job on standard error: each restart, and on a terminal a line that is kept up to date.
class ProgressLine {
 public:
  explicit ProgressLine(bool draws);
  ~ProgressLine() { Clear(); }

  void Show(const boost::json::object& status);
  void Say(const std::string& message);

  double Seconds() const { return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count(); }

  /// How long to wait before the next look: briefly at first, so that a small job's end is seen at once.
  std::chrono::milliseconds Pause() const;

 private:
  void Clear();

  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  bool draws_;
  bool drawn_ = false;
  double drawn_at_ = 0;
  std::optional<std::int64_t> restarts_;
  std::optional<std::int64_t> first_rows_;
};

}  // namespace weir

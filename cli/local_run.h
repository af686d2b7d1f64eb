#pragma once

#include <optional>

#include "cli/summary.h"
#include "cli/supervisor.h"

namespace weir {

/// A cluster of its own for the jobs of one command.
class LocalRun {
 public:
  /// Jobs' state goes to `jobs_dir`.
  LocalRun(const Options& options, const ClusterFolder& folder, const std::string& jobs_dir);

  /// The file that a job that reads standard input is planned with.
  static std::string SpoolPath(const ClusterFolder& folder) { return folder.path() + "/stdin"; }

  /// Whether the job reads the spool. If so, this starts to copy standard input there.
  bool FeedStandardInput(const PlannedJob& job);

  /// Runs a job to its end, and returns its last status. On Ctrl-C, or after `seconds`, it stops the job with one
  /// more checkpoint; a second Ctrl-C does not wait for that.
  boost::json::object Drive(proto::Submission submission, ProgressLine& progress,
                            std::optional<double> seconds = std::nullopt);

  /// Drive then calls `watcher` with each status, about every `interval`. When that returns false, it stops the job.
  void Watch(std::chrono::milliseconds interval, std::function<bool(const boost::json::object&)> watcher) {
    watch_interval_ = interval;
    watcher_ = std::move(watcher);
  }
  const Supervisor& supervisor() const { return supervisor_; }

  bool interrupted() const { return interrupted_; }

 private:
  // Removes the spool when the run is over.
  struct Spool;

  std::string spool_path_;
  std::shared_ptr<Spool> spool_;
  Supervisor supervisor_;
  bool interrupted_ = false;
  std::function<bool(const boost::json::object&)> watcher_;
  std::chrono::milliseconds watch_interval_{};
};

}  // namespace weir

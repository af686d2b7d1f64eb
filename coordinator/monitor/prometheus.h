#pragma once

#include <map>

#include "coordinator/monitor/job_facts.h"

namespace weir {

/// The metrics of docs/monitoring.md, in Prometheus's text format. Their names and labels are a promise to users.
class PrometheusText {
 public:
  static constexpr const char* kContentType = "text/plain; version=0.0.4; charset=utf-8";

  /// All that a standby has.
  void AddRole(const std::string& version, bool leads);
  void AddCluster(const std::string& version, std::int64_t resident_bytes,
                  const std::vector<proto::WorkerInfo>& workers);
  void AddJob(const JobFacts& facts);
  std::string Finish() const;

 private:
  /// Adds samples under labels that they share.
  class Labels;

  static void AddLedger(const Labels& job, const JobFacts& facts);
  static void AddCheckpoints(const Labels& job, const JobFacts& facts);
  static void AddNodes(const Labels& job, const JobActivity& activity);
  static void AddTask(const Labels& labels, const TaskWatch& task, Micros now);

  // Each family's lines, since they must stand together.
  std::map<std::string, std::string> families_;
};

}  // namespace weir

#include "coordinator/status_json.h"

#include <boost/json/array.hpp>
#include <boost/json/value.hpp>

#include "operators/findings.h"
#include "runtime/time/timestamp.h"

namespace weir {

namespace json = boost::json;

json::object LedgerJson(const proto::Plan& plan, const proto::Ledger& ledger) {
  json::object nodes;
  for (const proto::Node& node : plan.nodes()) {
    if (node.name() != node.ledger_name()) continue;
    json::object counts;
    for (const std::string& counter : node.counters()) counts[counter] = 0;
    if (const auto found = ledger.nodes().find(node.name()); found != ledger.nodes().end()) {
      for (const auto& [counter, count] :
           std::map<std::string, std::int64_t>(found->second.values().begin(), found->second.values().end())) {
        if (!counter.starts_with('_')) counts[counter] = count;
      }
    }
    nodes[node.name()] = std::move(counts);
  }
  return nodes;
}

json::object ToJson(const JobStatus& status, Micros now) {
  const proto::JobRecord& record = status.job.record;
  const proto::Checkpoint& checkpoint = status.checkpoint();
  const std::vector<std::string> findings = Findings(checkpoint, now);
  json::object job{{"name", record.plan().name()},
                   {"state", proto::JobState_Name(record.state())},
                   {"restarts", record.restarts()},
                   {"checkpoints", checkpoint.completed()},
                   {"ledger", LedgerJson(record.plan(), checkpoint.ledger())},
                   {"warnings", json::array(findings.begin(), findings.end())},
                   {"resumed", status.resumed},
                   {"done_already", status.done_already}};
  if (record.parallelism() > 0) job["parallelism"] = record.parallelism();
  if (!status.checkpoint_path.empty()) job["checkpoint_path"] = status.checkpoint_path;
  if (status.checkpoint_took) job["checkpoint_ms"] = status.checkpoint_took->count() / kMillisecond;
  if (!status.workers.empty()) job["workers"] = json::array(status.workers.begin(), status.workers.end());
  if (!record.upgrade_failure().empty()) job["upgrade_failure"] = record.upgrade_failure();
  if (!record.error().empty()) job["error"] = record.error();
  if (!status.last_failure.empty()) job["last_failure"] = status.last_failure;
  if (status.live) job["live"] = LedgerJson(record.plan(), *status.live);
  if (status.watermark) job["watermark"] = FormatTimestamp(*status.watermark);
  if (status.outage_since && !HasEnded(record.state())) job["outage_since"] = FormatTimestamp(*status.outage_since);
  for (const auto& [source, records] : status.lag) {
    if (!job.contains("lag")) job["lag"].emplace_object();
    job["lag"].as_object()[source] = records;
  }
  return job;
}

}  // namespace weir

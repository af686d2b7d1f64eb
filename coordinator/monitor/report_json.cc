#include "coordinator/monitor/report_json.h"

#include <boost/json/serialize.hpp>
#include <boost/json/value.hpp>

#include "coordinator/why/diagnosis.h"
#include "runtime/base/text.h"
#include "runtime/time/timestamp.h"

namespace weir {
namespace {

namespace json = boost::json;

double Millis(Micros span) { return static_cast<double>(span) / kMillisecond; }
std::string ToMillisecond(Micros time) { return FormatTimestamp(FloorTo(time, kMillisecond)); }

template <typename Items, typename Describe>
json::array Each(const Items& items, Describe describe) {
  json::array described;
  for (const auto& item : items) described.emplace_back(describe(item));
  return described;
}

json::object FindingJson(const Diagnosis::Finding& finding) {
  json::object shown{{"cause", finding.cause}, {"text", RepairUtf8(finding.text)}};
  if (!finding.node.empty()) shown["node"] = finding.node;
  if (!finding.advice.empty()) shown["advice"] = finding.advice;
  return shown;
}

json::object PointJson(const JobHistory::Point& point) {
  json::object shown{{"time", ToMillisecond(point.time)},
                     {"read_rate", point.read_rate},
                     {"written_rate", point.written_rate},
                     {"late_rate", point.late_rate},
                     {"state_bytes", point.state_bytes}};
  if (point.watermark_lag) shown["watermark_lag_seconds"] = static_cast<double>(*point.watermark_lag) / kSecond;
  return shown;
}

json::object CheckpointJson(const JobHistory::Checkpoint& checkpoint) {
  json::object shown{{"number", checkpoint.number},
                     {"begun", ToMillisecond(checkpoint.begun)},
                     {"completed", checkpoint.phases.has_value()},
                     {"ms", Millis(checkpoint.took)}};
  if (!checkpoint.phases) return shown;
  shown["bytes"] = checkpoint.bytes;
  json::object& phases = shown["phases_ms"].emplace_object();
  for (const auto& [phase, time] : checkpoint.phases->Named()) phases[phase] = Millis(time);
  return shown;
}

json::object RestartJson(const JobHistory::Restart& restart) {
  json::object shown{{"time", ToMillisecond(restart.time)}, {"reason", restart.reason}};
  if (restart.recovery) shown["recovery_ms"] = Millis(*restart.recovery);
  return shown;
}

std::string RowJson(const RowSampling::Row& row, bool as_text) {
  const proto::RowSample::Row& sample = row.sample;
  json::object shown{{"stream", row.stream}, {"number", sample.number()}, {"seen", ToMillisecond(sample.seen())}};
  if (sample.cut()) shown["cut"] = true;
  if (!sample.kind().empty()) shown["op"] = sample.kind();
  // Operators that store rows give those without event time the time 0.
  if ((sample.time() != 0 || sample.has_watermark()) && IsValidTimestamp(sample.time()))
    shown["time"] = FormatTimestamp(sample.time());
  if (sample.has_watermark() && IsValidTimestamp(sample.watermark()))
    shown["watermark"] = FormatTimestamp(sample.watermark());
  return fmt::format(R"({{"row":{},{})",
                     as_text || sample.cut() ? json::serialize(json::string(sample.json())) : sample.json(),
                     json::serialize(shown).substr(1));
}

}  // namespace

json::object WhyJson(const JobFacts& facts) {
  const Diagnosis diagnosis = Diagnose(facts);
  return {
      {"name", facts.status.plan().name()},         {"state", proto::JobState_Name(facts.status.job.record.state())},
      {"healthy", diagnosis.causes.empty()},        {"settled", diagnosis.settled},
      {"summary", RepairUtf8(diagnosis.summary)},   {"causes", Each(diagnosis.causes, FindingJson)},
      {"notes", Each(diagnosis.notes, FindingJson)}};
}

json::object HistoryJson(const JobHistory& history) {
  return {{"points", Each(history.points(), PointJson)},
          {"checkpoints", Each(history.checkpoints(), CheckpointJson)},
          {"restarts", Each(history.restarts(), RestartJson)}};
}

std::string SampleJson(const std::string& node, const std::vector<RowSampling::Row>& rows, bool as_text) {
  std::vector<std::string> shown;
  shown.reserve(rows.size());
  for (const RowSampling::Row& row : rows) shown.push_back(RowJson(row, as_text));
  return fmt::format("{{\"node\":{},\"rows\":[{}]}}\n", json::serialize(json::string(node)), Join(shown, ","));
}

}  // namespace weir

#include "operators/findings.h"

#include <algorithm>

#include "operators/registry.h"
#include "operators/source/source_operator.h"
#include "operators/source/split_clock.h"
#include "runtime/base/text.h"
#include "runtime/time/timestamp.h"

namespace weir {
namespace {

constexpr std::size_t kMaxWildTimestamps = 3;

std::int64_t CountOf(const proto::Checkpoint& checkpoint, const proto::Node& node, const std::string& counter) {
  return CountIn(checkpoint.ledger(), node.name(), counter);
}

// The rows of a side output that nothing reads.
std::int64_t Unread(const proto::Checkpoint& checkpoint, const proto::Node& node, const std::string& output) {
  const auto is_read = [&](const proto::Output& each) { return each.name() == output && each.connected(); };
  return std::any_of(node.outputs().begin(), node.outputs().end(), is_read) ? 0 : CountOf(checkpoint, node, output);
}

void FindNullColumns(const proto::Checkpoint& checkpoint, const proto::Node& source, Words& findings) {
  const proto::Output& output = source.outputs(0);
  for (int i = 0; i < output.fields_size() && CountOf(checkpoint, source, "out") > 0; ++i) {
    const std::string& name = output.fields(i).name();
    if (!output.used(i) || CountOf(checkpoint, source, std::string(kFilledCounter) + name) > 0) continue;
    findings.push_back(
        fmt::format("{}: the column {} is NULL in every row; check its name under \"schema\" against the data",
                    source.name(), Quote(name)));
  }
}

void FindWildTimestamps(const proto::Checkpoint& checkpoint, Micros now, Words& findings) {
  std::size_t found = 0;
  for (const proto::NodeState& state : checkpoint.nodes()) {
    for (const proto::Split& split : state.splits()) {
      if (!HasWildTimestamp(split, now) || ++found > kMaxWildTimestamps) continue;
      const WildTimestamp wild = DescribeWildTimestamp(split, now);
      findings.push_back(fmt::format("{}: {}; {}", state.node(), wild.fact, wild.remedy));
    }
  }
}

}  // namespace

WildTimestamp DescribeWildTimestamp(const proto::Split& split, Micros now) {
  const proto::Split::Leader& leader = split.leader();
  return {fmt::format("{}:{} has the time {}, which threw the watermark far ahead of the {} after it", split.name(),
                      leader.line(), FormatTimestamp(leader.time()), Plural(leader.rows_after(), "row")),
          leader.time() > now + kHour
              ? R"(set "max_ahead: 1h" under "time" to set such rows aside)"
              : "mend that row, or use --batch for an archive (max_ahead only stops times in the future)"};
}

std::vector<std::string> Findings(const proto::Checkpoint& checkpoint, Micros now) {
  Words findings;
  if (!checkpoint.plan().batch()) FindWildTimestamps(checkpoint, now, findings);
  for (const proto::Node& node : checkpoint.plan().nodes()) {
    if (node.inputs().empty()) FindNullColumns(checkpoint, node, findings);
    if (const std::int64_t late = Unread(checkpoint, node, "late")) {
      findings.push_back(fmt::format(
          "{0}: nothing reads {0}.late, so {1} dropped; add a sink that reads it, or raise out_of_orderness or "
          "allowed_lateness (\"weir profile\" advises how far)",
          node.name(), Plural(late, "late row") + (late == 1 ? " was" : " were")));
    }
    if (const std::int64_t malformed = Unread(checkpoint, node, "malformed")) {
      findings.push_back(fmt::format("{0}: skipped {1}; to see why, add a sink that reads {0}.malformed", node.name(),
                                     Plural(malformed, "malformed row")));
    }
  }
  return findings;
}

}  // namespace weir

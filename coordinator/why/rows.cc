// Why rows go missing: there are none, or they are malformed, late or filtered out.

#include "coordinator/monitor/user_graph.h"
#include "coordinator/why/checks.h"
#include "coordinator/why/phrases.h"
#include "operators/findings.h"
#include "operators/source/split_clock.h"
#include "runtime/base/text.h"
#include "runtime/config/setting.h"

namespace weir {
namespace {

// Fewer rows a second say nothing of a share.
constexpr double kLeastRate = 2;
constexpr double kTooManySetAside = 0.1;

std::string Tail(const JobFacts& facts, const std::string& output) {
  return fmt::format(R"("weir tail {} {}")", facts.status.plan().name(), output);
}

bool CheckWildTimestamp(const JobFacts& facts, std::uint32_t source, Diagnosis& diagnosis) {
  const std::string& name = facts.activity->plan().node(source).name();
  for (const TaskWatch& task : facts.activity->TasksOf(source)) {
    for (const proto::SplitActivity& shown : task.node(0).splits()) {
      if (facts.status.plan().batch() || !HasWildTimestamp(shown.split(), facts.wall_clock)) continue;
      const WildTimestamp wild = DescribeWildTimestamp(shown.split(), facts.wall_clock);
      diagnosis.causes.push_back(
          {"timestamp_ahead", name, fmt::format("In {}, {}, so the rest of that split is late.", name, wild.fact),
           fmt::format("A watermark never goes back, so {}, and run the job again with --fresh.", wild.remedy)});
      return true;
    }
  }
  return false;
}

void CheckNoInput(const JobFacts& facts, const UserGraph& graph, Diagnosis& diagnosis) {
  if (facts.activity->Watched() < kSilence) return;
  Words sources;
  std::int64_t splits = 0;
  for (const UserGraph::Node& node : graph.nodes()) {
    if (!graph.at(node.own).inputs().empty()) continue;
    if (CountIn(facts.status.LatestLedger(), sources.emplace_back(graph.at(node.own).name()), "read") > 0) return;
    for (const TaskWatch& task : facts.activity->TasksOf(node.own)) splits += task.node(0).split_count();
  }
  diagnosis.causes.push_back(
      {"no_input", sources[0],
       fmt::format("Nothing has been read: {} {} found {}.", Join(sources, " and "),
                   sources.size() > 1 ? "have" : "has",
                   splits == 0 ? "no file or partition" : Plural(splits, "split") + ", with no record so far"),
       R"(Check the path or the topic, and that something writes there; "start: latest" skips all that came before.)"});
}

// The share of a node's rows that have lately gone to a side output, if that is high.
std::optional<double> HighShare(const JobFacts& facts, const std::string& node, const std::string& counter,
                                const std::string& of) {
  const double rate = facts.activity->CountRate(node, counter);
  const double share = rate / std::max(facts.activity->CountRate(node, of), rate);
  return rate >= kLeastRate && share >= kTooManySetAside ? std::optional(share) : std::nullopt;
}

void CheckSetAside(const JobFacts& facts, const std::string& node, bool late_is_explained, Diagnosis& diagnosis) {
  if (const auto share = HighShare(facts, node, "malformed", "read")) {
    diagnosis.causes.push_back({"malformed_rows", node,
                                fmt::format("{} of the rows that {} reads are malformed.", Percent(*share), node),
                                Tail(facts, node + ".malformed") + " shows them, each with its reason."});
  }
  if (const auto share = HighShare(facts, node, "errors", "in")) {
    diagnosis.causes.push_back({"failed_rows", node,
                                fmt::format("{} cannot process {} of its rows.", node, Percent(*share)),
                                Tail(facts, node + ".errors") + " shows them, each with its reason."});
  }
  if (const auto share = HighShare(facts, node, "late", "in"); share && !late_is_explained) {
    diagnosis.causes.push_back(
        {"late_rows", node, fmt::format("{} of the rows that reach {} are late.", Percent(*share), node),
         fmt::format(
             R"(Raise out_of_orderness or allowed_lateness: "weir profile" advises how far, and {} shows them.)",
             Tail(facts, node + ".late"))});
  }
  const proto::Ledger& ledger = facts.status.LatestLedger();
  // No trouble, as a filter for alerts does just this.
  if (const std::int64_t filtered = CountIn(ledger, node, "filtered");
      filtered > 0 && CountIn(ledger, node, "out") == 0)
    diagnosis.notes.push_back(
        {"all_filtered", node, fmt::format("No row has passed {}, which has dropped {}.", node, WithCommas(filtered))});
}

}  // namespace

void CheckRows(const JobFacts& facts, Diagnosis& diagnosis) {
  const UserGraph graph(facts.status.plan());
  CheckNoInput(facts, graph, diagnosis);
  std::vector<bool> is_wild(facts.status.plan().nodes_size());
  for (const UserGraph::Node& node : graph.nodes()) {
    if (graph.at(node.own).inputs().empty()) is_wild[node.own] = CheckWildTimestamp(facts, node.own, diagnosis);
    const bool after_wild = std::ranges::any_of(graph.SourcesOf(node), [&](auto source) { return is_wild[source]; });
    CheckSetAside(facts, graph.at(node.own).name(), after_wild, diagnosis);
  }
}

}  // namespace weir

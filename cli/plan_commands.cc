#include <algorithm>

#include "cli/commands.h"
#include "cli/options.h"
#include "cli/output.h"
#include "cli/submission.h"
#include "coordinator/http/files.h"
#include "coordinator/savepoint.h"
#include "coordinator/sink_set.h"
#include "coordinator/state_fit.h"
#include "operators/connections.h"
#include "planner/explanation.h"
#include "runtime/base/text.h"
#include "runtime/expr/function.h"

namespace weir {
namespace {

namespace json = boost::json;

PlannedJob Plan(const Options& options) { return options.job.Plan(options.job.Read(), "standard input"); }

json::object NodeJson(const Explanation::Node& node) {
  json::object columns;
  for (const Field& field : node.columns) columns[field.name] = field.type.ToString();
  return {{"name", node.name},
          {"kind", node.kind},
          {"from", ToJsonArray(node.from)},
          {"stage", node.stage + 1},
          {"does", node.summary},
          {"columns", std::move(columns)},
          {"unread_columns", ToJsonArray(node.unread_columns)},
          {"revises", node.revises},
          {"state_grows", node.grows},
          {"varies", ToJsonArray(node.variations)}};
}

std::string DescribeNode(const Explanation::Node& node) {
  std::string text =
      fmt::format("  {}{}{}\n    {}\n", node.name, node.from.empty() ? "" : " <- ", Join(node.from), node.summary);
  if (!node.columns.empty())
    text += fmt::format("    gives {}{}\n", node.revises ? "a changelog of " : "", ToString(node.columns));
  if (node.grows) text += "    its state grows without bound while input comes\n";
  if (!node.unread_columns.empty()) text += fmt::format("    nothing after it reads {}\n", Join(node.unread_columns));
  return text;
}

std::string Describe(const std::string& name, const Explanation& explanation) {
  std::string text = "job " + name + "\n";
  for (std::uint32_t stage = 0; stage < explanation.stages.size(); ++stage) {
    text += fmt::format("\nstage {}: {}\n", stage + 1, explanation.stages[stage]);
    for (const Explanation::Node& node : explanation.nodes) text += node.stage == stage ? DescribeNode(node) : "";
  }
  std::string variations;
  for (const Explanation::Node& node : explanation.nodes) {
    for (const std::string& variation : node.variations) variations += fmt::format("  {}: {}\n", node.name, variation);
  }
  if (variations.empty())
    return text + "\nSame input, same answer: only the order of the rows can vary between runs.\n";
  return text + "\nBeside the order of the rows, these can vary between runs:\n" + variations;
}

// For each node that has state, or had: what a start from the savepoint does with it.
json::object FatesOfState(const proto::Plan& plan, const Options& options) {
  const Savepoint savepoint(AnyStorage(), AbsolutePath(options.savepoint));
  CheckStateFits(savepoint.checkpoint(), plan, options.drop_state);
  if (!options.allow_duplicates)
    SinkSet(plan, {plan.name(), "", AnyStorage()}).CheckNothingAfter(savepoint.checkpoint());
  savepoint.Verify();
  const proto::Checkpoint taken_over = TakeOver(savepoint.checkpoint(), plan, options.drop_state);
  json::object fates;
  for (const proto::Node& node : plan.nodes()) {
    if (!node.state_signature().empty()) fates[node.ledger_name()] = HasStateFor(taken_over, node) ? "kept" : "new";
  }
  for (const std::string& node : options.drop_state) fates[node] = "dropped";
  return fates;
}

}  // namespace

int CheckCommand(const Options& options) {
  const PlannedJob job = Plan(options);
  const Words warnings = job.Warnings();
  PrintWarnings(warnings);
  json::object verdict{{"name", job.plan.name()}, {"valid", true}, {"warnings", ToJsonArray(warnings)}};
  std::string text = fmt::format("{} is a valid job{}\n", options.job.path,
                                 warnings.empty() ? "" : ", with " + Plural(std::ssize(warnings), "warning"));
  if (options.connect) {
    const Words connected = CheckConnections(job.plan);
    text += connected.empty() ? "It uses no service.\n" : fmt::format("These can connect: {}\n", Join(connected));
    verdict["connected"] = ToJsonArray(connected);
  }
  if (!options.savepoint.empty()) {
    const json::object fates = FatesOfState(job.plan, options);
    std::vector<Words> rows{{"node", "state"}};
    for (const auto& fate : fates) rows.push_back({std::string(fate.key()), TextOf(fates, fate.key())});
    text += fmt::format("It can start from {}:\n{}", options.savepoint, FormatTable(rows, 2));
    verdict["state"] = fates;
  }
  options.json ? PrintJson(verdict) : Print(text);
  return kExitDone;
}

int ExplainCommand(const Options& options) { return Explain(Plan(options), options.json); }

int Explain(const PlannedJob& job, bool as_json) {
  const Explanation explanation = Explain(job);
  PrintWarnings(job.Warnings());
  json::array nodes;
  for (const Explanation::Node& node : explanation.nodes) nodes.emplace_back(NodeJson(node));
  as_json ? PrintJson(json::object{{"name", job.plan.name()},
                                   {"stages", ToJsonArray(explanation.stages)},
                                   {"nodes", std::move(nodes)},
                                   {"warnings", ToJsonArray(job.Warnings())}})
          : Print(Describe(job.plan.name(), explanation));
  return kExitDone;
}

int SchemaCommand(const Options& /*options*/) {
  Print(EmbeddedFile("job.schema.json").value());
  return kExitDone;
}

int FunctionsCommand(const Options& options) {
  std::string text =
      "# Functions\n\n`weir functions` writes this page. A function gives NULL for a NULL, unless its line says "
      "otherwise. Positions count\n"
      "characters from 1, times are in UTC, and patterns are "
      "[RE2's](https://github.com/google/re2/wiki/Syntax).\n[Expressions](expressions.md) has the operators and the "
      "aggregates.\n";
  json::array listed;
  std::string section;
  for (const FunctionTable::Entry& function : Functions().documented()) {
    if (std::exchange(section, function.section) != function.section)
      text += fmt::format("\n## {}\n\n| function | gives |\n|---|---|\n", section);
    text += fmt::format("| `{}` | {}{} |\n", function.usage, function.about,
                        function.aliases.empty() ? "" : " Also named `" + Join(function.aliases, "` and `") + "`.");
    listed.emplace_back(json::object{{"name", function.name},
                                     {"usage", function.usage},
                                     {"about", function.about},
                                     {"aliases", ToJsonArray(function.aliases)}});
  }
  options.json ? PrintJson(json::object{{"functions", std::move(listed)}}) : Print(text);
  return kExitDone;
}

}  // namespace weir

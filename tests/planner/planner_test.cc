#include "planner/planner.h"

#include <gmock/gmock.h>

#include "planner/explanation.h"
#include "planner/variables.h"
#include "planner/yaml_reader.h"
#include "runtime/base/text.h"
#include "tests/support/scratch.h"

namespace weir {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

const std::string kJob = R"yaml(sources:
  orders:
    connector: file
    path: in.jsonl
    schema: {id: int, store: string, note: string, amount: "decimal(12,2)", ts: timestamp}
    time: {column: ts, out_of_orderness: 2m}
operators:
  paid: {from: orders, filter: "amount > 0"}
  revenue:
    from: paid
    window: {key: [store], tumbling: 10m, aggregate: {total: "sum(amount)"}}
sinks:
  results: {from: revenue, connector: file, path: out}
)yaml";

class PlannerTest : public testing::Test {
 protected:
  using Edits = std::vector<std::pair<std::string, std::string>>;

  PlannerTest() { files_.Write("in.jsonl", ""); }

  PlannedJob Plan(const Edits& edits, bool batch = false) {
    std::string text = kJob;
    for (const auto& [from, to] : edits) text = ReplaceAll(text, from, to);
    Setting job = ReadYaml(text, "job.yaml");
    SubstituteVariables(job, [](const std::string& name) {
      return name == "ODD" ? std::optional<std::string>("a, b: ${X}}") : std::nullopt;
    });
    return PlanJob(job, "job", {.folder = files_.path(), .batch = batch});
  }

  std::string Complaint(const Edits& edits) {
    return ErrorOf([&] { Plan(edits); });
  }

 private:
  Scratch files_;
};

TEST_F(PlannerTest, ErrorHasItsPlaceItsCauseAndItsFix) {
  for (const auto& [from, to, complaint] : std::initializer_list<std::array<const char*, 3>>{
           {"tumbling", "tumblng",
            R"(job.yaml:11:28: operators.revenue.window: unknown key "tumblng"; did you mean "tumbling"?)"},
           {"amount > 0", "0 < amont",
            R"(job.yaml:8:37: operators.paid.filter: unknown column "amont"; did you mean "amount"?)"},
           {"10m", "10", "job.yaml:11:38: operators.revenue.window.tumbling: \"10\" has no unit"},
           {"from: paid", "from: pad", "did you mean \"paid\"?"},
           {"from: paid", "form: paid", "did you mean \"from\"?"},
           {"from: revenue", "from: revenue.lat", "revenue has no output \"lat\"; did you mean \"late\"?"},
           {"from: orders", "from: revenue", "makes a loop"},
           {"from: revenue", "from: [revenue, paid]", "a union needs one schema"},
           {"\"decimal(12,2)\"", "decimal(12,2)", "in quotes"},
           {"amount > 0", "amount", "expected a condition"},
           {"sum(amount)", "amount", "must be inside an aggregate"},
           {"sum(amount)", "summ(amount)", "did you mean \"sum\"?"},
           {"sum(amount)", "sum(store)", "sum takes a number, not string"},
           {"total:", "store:", "has a column of this name already"},
           {"    time: {column: ts, out_of_orderness: 2m}\n", "", "the input has no event time"},
           {"column: ts", "column: id", "event time must be a timestamp"},
           {"tumbling: 10m", "sliding: {size: 1d, every: 1s}", "86,400 windows, and the limit is 10,000"},
           {"tumbling: 10m", "session: 1m, offset: 1s", "only for tumbling and sliding"},
           {"tumbling: 10m", "tumbling: 1d, timezone: Mars/Olympus", "unknown time zone"},
           {"in.jsonl", "none.jsonl", "no file matches"},
           {"in.jsonl", "${DATA}/x", "${DATA} is not set; add --set DATA=VALUE"},
           {"path: out", "path: in.jsonl/x", "in.jsonl is a file"},
           {"connector: file, path: out", "connector: print, delivery: exactly_once", "at_least_once"},
           {"  results:", "  paid:", "another node has this name"},
           {"  revenue:\n", "  paid:\n", "job.yaml:9:3: the key \"paid\" is there twice"},
           {"sinks:", "\tsinks:", "job.yaml:12:1: YAML is indented with spaces"},
           {"[store]", "[store", "this is not valid YAML"}}) {
    EXPECT_THAT(Complaint({{from, to}}), HasSubstr(complaint));
  }
}

TEST_F(PlannerTest, StreamThatRevisesIsRefusedWhereItWouldGoWrong) {
  const Edits::value_type revises{"10m", "10m, allowed_lateness: 1m"};
  EXPECT_THAT(Complaint({revises, {"path: out", "path: out, mode: append"}}), HasSubstr("use update or complete"));
  EXPECT_THAT(Complaint({revises, {"path: out", "path: out, key: store"}}), HasSubstr("add window_start to the key"));
  EXPECT_THAT(Complaint({revises, {"sinks:", "  d: {from: revenue, deduplicate: {key: store}}\nsinks:"}}),
              HasSubstr("cannot take an input that revises"));
  EXPECT_FALSE(Explain(Plan({revises, {"path: out", "path: out, mode: append"}}, true)).nodes[2].revises);
}

TEST_F(PlannerTest, VariableNeverChangesTheJobsShape) {
  const PlannedJob job = Plan({{"path: out}", "path: ${ODD}/$${kept}/${UNSET:-x}}"}});
  EXPECT_THAT(job.graph.nodes.back().draft.path, testing::EndsWith("/a, b: ${X}}/${kept}/x"));
}

TEST_F(PlannerTest, JobsSizeHasLimits) {
  std::string aliases = "a0: &a0 [x, x]\n";
  for (int i = 1; i < 30; ++i) aliases += fmt::format("a{0}: &a{0} [*a{1}, *a{1}]\n", i, i - 1);
  EXPECT_THAT(ErrorOf([&] { ReadYaml(aliases, "f"); }), HasSubstr("over the limit of 100,000 values"));
  EXPECT_THAT(ErrorOf([] { ReadYaml("a: &a [*a]", "f"); }), HasSubstr("inside the value that it names"));
  EXPECT_THAT(ErrorOf([] { ReadYaml(std::string(1000, '['), "f"); }), HasSubstr("limit of 32 levels"));
  EXPECT_THAT(ErrorOf([] { ReadYaml(std::string(kMaxJobBytes + 1, ' '), "f"); }), HasSubstr("limit of 1 MiB"));
}

TEST_F(PlannerTest, OnlyShufflesEndAStageAndOnlyColumnsThatAreReadAreKept) {
  const Explanation explanation = Explain(Plan({}));
  EXPECT_THAT(explanation.stages, ElementsAre(HasSubstr("splits"),
                                              HasSubstr("shuffle by store; rows are aggregated before they are sent")));
  EXPECT_THAT(explanation.nodes[0].unread_columns, ElementsAre("id", "note", "ts"));
  EXPECT_THAT(Explain(Plan({{"from: revenue", "from: revenue.late"}})).nodes[0].unread_columns, IsEmpty());
}

TEST_F(PlannerTest, CheckWarnsOfWhatWillGoWrong) {
  EXPECT_THAT(Plan({}).Warnings(), IsEmpty());
  EXPECT_THAT(Plan({{"filter: \"amount > 0\"", "deduplicate: {key: id}"}}).Warnings(),
              ElementsAre(HasSubstr("set allowed_lateness on paid to 10m")));
  EXPECT_THAT(Plan({{"filter: \"amount > 0\"", "deduplicate: {key: id, allowed_lateness: 10m}"}}).Warnings(),
              IsEmpty());
  EXPECT_THAT(Plan({{"sinks:", "  w: {from: revenue.late, window: {tumbling: 1m, aggregate: {n: count(*)}}}\nsinks:"}})
                  .Warnings(),
              ElementsAre(HasSubstr("time: processing")));
  EXPECT_THAT(Plan({{"in.jsonl", "in.jsonl\n    watch: true"}, {"tumbling: 10m", "global: true"}}).Warnings(),
              ElementsAre(HasSubstr("grow without bound")));
}

TEST_F(PlannerTest, ExplainSaysWhatCanVary) {
  const auto variations = [&](const Edits& edits) {
    Words all;
    for (const Explanation::Node& node : Explain(Plan(edits)).nodes) all = std::move(all) + node.variations;
    return all;
  };
  EXPECT_THAT(variations({}), IsEmpty());
  EXPECT_THAT(variations({{"\"decimal(12,2)\"", "double"}}), ElementsAre(HasSubstr("last bits")));
  EXPECT_THAT(variations({{"amount > 0", "ts < now()"}}), ElementsAre(HasSubstr("reads the clock")));
  EXPECT_THAT(variations({{"2m}", "2m, idle_after: 1s}"}}), ElementsAre(HasSubstr("idle")));
}

}  // namespace
}  // namespace weir

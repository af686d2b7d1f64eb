#include <gmock/gmock.h>

#include <cmath>

#include "operators/aggregate/aggregate_plan.h"
#include "operators/aggregate/aggregation.h"
#include "operators/window/window_grid.h"
#include "planner/yaml_reader.h"
#include "runtime/data/value_parser.h"
#include "runtime/data/value_printer.h"
#include "runtime/expr/type_parser.h"

namespace weir {
namespace {

// Aggregates values of the column v as three partial states that are then merged. A value is "null", may start with
// "~" to retract it, and may end with "@time".
std::string Aggregate(const std::string& expression, const std::string& type, const Words& values) {
  const bool retracts = std::ranges::any_of(values, [](const std::string& value) { return value[0] == '~'; });
  const Stream stream{.schema = {{"v", ParseType(type)}}, .revises = retracts};
  NodeDraft draft;
  Aggregation aggregation(PlanAggregates(ReadYaml("a: \"" + expression + "\"", "test"), stream, draft).settings);
  SlotArena arena(aggregation.layout());
  const std::vector<Slot> parts{arena.Add(), arena.Add(), arena.Add()};
  Column column(stream.schema[0].type);
  Column times(TypeKind::kTimestamp);
  Column kinds = KindColumn();
  std::vector<Slot> slots;
  for (const std::string& value : values) {
    const std::size_t at = value.find('@');
    kinds.Append(value[0] == '~' ? RowKind::kDelete : RowKind::kInsert);
    times.Append<Micros>(at == std::string::npos ? 0 : std::stoll(value.substr(at + 1)));
    if (value == "null" ||
        !ValueParser(column.type()).Append(value.substr(0, at).substr(value[0] == '~' ? 1 : 0), column))
      column.AppendNull();
    slots.push_back(parts[slots.size() % parts.size()]);
  }
  const Batch batch{values.size(),
                    {Share(std::move(column))},
                    Share(std::move(times)),
                    nullptr,
                    retracts ? Share(std::move(kinds)) : nullptr};
  aggregation.Add(aggregation.Prepare(batch, 0), RowRange(0, batch.rows), slots);
  const std::vector<Slot> total(parts.size(), arena.Add());
  aggregation.Merge(total, parts);
  RowErrors errors;
  std::string json;
  AppendJson(json, *aggregation.Finish(Slots(total).first(1), 0, errors)[0], 0);
  return errors.empty() ? json : errors[0].reason;
}

TEST(AggregateTest, NullsAreLeftOut) {
  const Words values{"3", "null", "1", "3"};
  for (const auto& [expression, result] :
       std::map<std::string, std::string>{{"count(*)", "4"},
                                          {"count(v)", "3"},
                                          {"count(distinct v)", "2"},
                                          {"sum(v)", "7"},
                                          {"sum(distinct v)", "4"},
                                          {"avg(distinct v)", "2.0"},
                                          {"min(v)", "1"},
                                          {"max(cast(v as string))", "\"3\""},
                                          {"sum(v) filter (where v > 5)", "null"},
                                          {"max(v) - min(v) + 1", "3"},
                                          {"array_agg(v)", "[3,null,1,3]"},
                                          {"sum(6 / (v - 1)) filter (where v > 1)", "6"}}) {
    EXPECT_EQ(Aggregate(expression, "int", values), result) << expression;
  }
}

TEST(AggregateTest, SumOverflowsOnlyIfItsResultDoes) {
  const std::string most = "9223372036854775807";
  EXPECT_EQ(Aggregate("sum(v)", "bigint", {most, most, "-" + most}), most);
  EXPECT_EQ(Aggregate("sum(v)", "bigint", {most, "1"}), "sum(v): the result overflows bigint");
  const std::string nines(38, '9');
  EXPECT_EQ(Aggregate("sum(v)", "decimal(38,0)", {nines, nines, "-" + nines}), nines);
  EXPECT_THAT(Aggregate("sum(v)", "decimal(38,0)", {nines, nines, nines, nines}), testing::HasSubstr("overflows"));
  EXPECT_THAT(Aggregate("sum(v)", "double", {"1e308", "1e308"}), testing::HasSubstr("overflows"));
}

TEST(AggregateTest, FirstAndLastGoByTimeAndThenByArrival) {
  const Words values{"5@2", "9@1", "4@1", "8@3", "6@3", "null"};
  EXPECT_EQ(Aggregate("first_value(v)", "int", values), "9");
  EXPECT_EQ(Aggregate("last_value(v)", "int", values), "6");
  EXPECT_EQ(Aggregate("array_agg(v)", "int", values), "[null,9,4,5,8,6]");
}

TEST(AggregateTest, SpreadKeepsItsDigitsFarFromZero) {
  const Words values{"1000000004", "1000000007", "1000000013", "1000000016"};
  EXPECT_NEAR(std::stod(Aggregate("variance(v)", "bigint", values)), 30, 1e-5);
  EXPECT_NEAR(std::stod(Aggregate("stddev_pop(v)", "double", values)), std::sqrt(22.5), 1e-5);
  EXPECT_EQ(Aggregate("stddev(v)", "int", {"1"}), "null");
}

TEST(AggregateTest, RetractionLeavesNoTrace) {
  for (const char* expression :
       {"count(v)", "sum(v)", "avg(v)", "min(v)", "max(v)", "count(distinct v)", "variance(v)", "last_value(v)",
        "array_agg(v)", "approx_count_distinct(v)", "approx_percentile(v, 1)"}) {
    EXPECT_EQ(Aggregate(expression, "double", {"1e20@3", "1@1", "-5@0", "2@2", "~1e20@3", "~-5@0"}),
              Aggregate(expression, "double", {"1@1", "2@2"}))
        << expression;
  }
}

TEST(AggregateTest, ApproximationsKeepWithinTheirStatedError) {
  for (const int count : {1, 50, 3000, 12'000, 100'000}) {
    Words values;
    for (int i = 1; i <= count; ++i) values.push_back(std::to_string(i));
    EXPECT_NEAR(std::stod(Aggregate("approx_count_distinct(v)", "int", values)), count, 3 * 0.016 * count);
    const double exact = std::ceil(0.9 * count);
    EXPECT_NEAR(std::stod(Aggregate("approx_percentile(v, 0.9)", "int", values)), exact, 0.010001 * exact);
    EXPECT_NEAR(std::stod(Aggregate("approx_percentile(-v, 0)", "int", values)), -count, 0.010001 * count);
  }
}

std::string WindowAround(const std::string& instant, Micros size, const std::string& zone, Micros offset = 0) {
  proto::Window settings;
  settings.set_size(size);
  settings.set_every_micros(size);
  settings.set_offset_micros(offset);
  settings.set_timezone(zone);
  const WindowGrid grid(settings);
  const Micros window = grid.SliceAt(grid.ToGrid(*ParseIsoTimestamp(instant))).first_window;
  return FormatTimestamp(grid.ToInstant(grid.StartOf(window))).substr(0, 16) + " " +
         FormatTimestamp(grid.ToInstant(window)).substr(0, 16);
}

TEST(WindowGridTest, LocalDaysHaveTwentyThreeAndTwentyFiveHours) {
  EXPECT_EQ(WindowAround("2026-03-08T12:00Z", kDay, "America/New_York"), "2026-03-08T05:00 2026-03-09T04:00");
  EXPECT_EQ(WindowAround("2026-11-01T12:00Z", kDay, "America/New_York"), "2026-11-01T04:00 2026-11-02T05:00");
  EXPECT_EQ(WindowAround("2018-11-04T12:00Z", kDay, "America/Sao_Paulo"), "2018-11-04T03:00 2018-11-05T02:00");
}

TEST(WindowGridTest, HourThatComesTwiceIsTwoWindows) {
  EXPECT_EQ(WindowAround("2026-11-01T05:30Z", kHour, "America/New_York"), "2026-11-01T05:00 2026-11-01T06:00");
  EXPECT_EQ(WindowAround("2026-11-01T06:30Z", kHour, "America/New_York"), "2026-11-01T06:00 2026-11-01T07:00");
  EXPECT_EQ(WindowAround("2026-01-01T06:00Z", kHour, "Asia/Kolkata"), "2026-01-01T05:30 2026-01-01T06:30");
}

TEST(WindowGridTest, StartsRoundDownBefore1970AndIncludeTheOffset) {
  EXPECT_EQ(WindowAround("1969-12-31T23:59:59Z", kHour, ""), "1969-12-31T23:00 1970-01-01T00:00");
  EXPECT_EQ(WindowAround("2026-01-01T19:00Z", kDay, "", -5 * kHour), "2026-01-01T19:00 2026-01-02T19:00");
}

}  // namespace
}  // namespace weir

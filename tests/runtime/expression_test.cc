#include <gmock/gmock.h>

#include <random>

#include "runtime/data/value_parser.h"
#include "runtime/data/value_printer.h"
#include "runtime/expr/binder.h"
#include "runtime/expr/program.h"
#include "runtime/expr/type_parser.h"
#include "tests/support/scratch.h"

namespace weir {
namespace {

using testing::HasSubstr;
using Cases = std::initializer_list<std::pair<const char*, const char*>>;

// The value for one row as JSON, or why there is none.
std::string Evaluate(const std::string& text) {
  Schema schema;
  std::vector<Column> columns;
  for (const auto& [name, type, value] :
       std::initializer_list<std::array<const char*, 3>>{{"i", "int", "7"},
                                                         {"zero", "int", "0"},
                                                         {"big", "bigint", "9223372036854775807"},
                                                         {"price", "decimal(12,2)", "19.99"},
                                                         {"x", "double", "2.5"},
                                                         {"s", "string", " Zoë,東京 "},
                                                         {"ts", "timestamp", "2024-01-31T10:20:30.456Z"},
                                                         {"nothing", "int", nullptr},
                                                         {"a.b", "int", "1"}}) {
    schema.push_back({name, ParseType(type)});
    Column& column = columns.emplace_back(schema.back().type);
    if (value == nullptr || !ValueParser(column.type()).Append(value, column)) column.AppendNull();
  }
  try {
    Program program(Bind(ParseExpression(text), schema).expression);
    RowErrors errors;
    std::string json;
    AppendJson(json, *program.Evaluate(Batch::Of(std::move(columns)), kDay, errors), 0);
    return errors.empty() ? json : "row" + errors[0].reason;
  } catch (const TextError& error) {
    return fmt::format("at {}: {}", error.offset(), error.what());
  }
}

void ExpectValues(Cases cases) {
  for (const auto& [text, value] : cases) EXPECT_EQ(Evaluate(text), value) << text;
}

void ExpectComplaints(Cases cases) {
  for (const auto& [text, complaint] : cases) EXPECT_THAT(Evaluate(text), HasSubstr(complaint)) << text;
}

TEST(ExpressionTest, ArithmeticFollowsSql) {
  ExpectValues({{"1 + i * 2 - -3", "18"},
                {"i / 2", "3"},
                {"-i % 4", "-3"},
                {"i / x", "2.8"},
                {"abs(-i)", "7"},
                {"i + 2147483648", "2147483655"},
                {"-9223372036854775808 % (zero - 1)", "0"},
                {"`a.b` + 1 -- a comment", "2"},
                {"power(2, i)", "128.0"},
                {"sign(-x)", "-1"}});
}

TEST(ExpressionTest, DecimalsAreExact) {
  ExpectValues({{"0.1 + 0.2 = 0.3", "true"},
                {"price * 3", "59.97"},
                {"price * 0.908", "18.15092"},
                {"price / 3", "6.6633333333333"},
                {"price - i", "12.99"},
                {"round(price, 1)", "20.0"},
                {"floor(-price)", "-20"},
                {"ceil(price)", "20"},
                {"truncate(price, 1)", "19.9"},
                {"round(1250, -2)", "1300"},
                {"round(0.285e0, 2)", "0.29"},
                {"big > 9223372036854775806.5", "true"}});
}

TEST(ExpressionTest, OverflowIsAnErrorAndNeverWraps) {
  ExpectComplaints({{"big + 1", "row: 9223372036854775807 + 1 overflows bigint"},
                    {"i * 1000000000", "overflows int"},
                    {"-(-big - 1)", "overflows"},
                    {"(-big - 1) / (zero - 1)", "overflows"},
                    {"cast(big as int)", "overflows int"},
                    {"cast(price as decimal(3,2))", "overflows decimal(3,2)"},
                    {"i / zero", "division by zero"},
                    {"price % zero", "division by zero"},
                    {"x * 1e308", "overflows double"},
                    {"round(big, -1)", "overflows"},
                    {"ts + interval '1000' day * 5000", "overflows"},
                    {"sqrt(-x)", "undefined"},
                    {"repeat(s, 100000000)", "limit of 16 MiB"},
                    {"lpad('', 6000000, '€')", "limit of 16 MiB"},
                    {"overlay(repeat('a', 9000000) placing repeat('b', 9000000) from 1 for 0)", "limit of 16 MiB"},
                    {"regexp_replace('x' || repeat('a', 9000000), '^x', repeat('b', 9000000))", "limit of 16 MiB"}});
}

TEST(ExpressionTest, ResultThatItsTypeCannotHoldIsAnError) {
  ExpectComplaints({{"log(zero)", "undefined"},
                    {"log(1, i)", "for 1.0 and 7.0 is undefined"},
                    {"convert_tz('9999-12-31 23:00:00', 'UTC', 'Asia/Tokyo')", "outside the years"}});
}

TEST(ExpressionTest, NullFollowsThreeValuedLogic) {
  ExpectValues({{"nothing + 1", "null"},
                {"nothing = nothing", "null"},
                {"nothing > 1 and false", "false"},
                {"nothing > 1 or true", "true"},
                {"nothing > 1 or false", "null"},
                {"not nothing > 1", "null"},
                {"i in (1, null)", "null"},
                {"i in (7, null)", "true"},
                {"i not in (1, 2)", "true"},
                {"i between nothing and 3", "false"},
                {"i between nothing and 9", "null"},
                {"i not between 1 and 7", "false"},
                {"nothing is null", "true"},
                {"nothing > 1 is not true", "true"},
                {"nothing is distinct from null", "false"},
                {"coalesce(nothing, null, i)", "7"},
                {"nullif(i, 7)", "null"},
                {"nothing / zero", "null"},
                {"greatest(i, x, 3)", "7.0"},
                {"least(i, nothing)", "null"},
                {"concat_ws('-', i, nothing, 'z')", "\"7-z\""}});
}

TEST(ExpressionTest, BranchThatIsNotTakenCannotFail) {
  ExpectValues({{"case when zero <> 0 then i / zero else -1 end", "-1"},
                {"zero <> 0 and i / zero > 1", "false"},
                {"i / zero > 1 or true", "true"},
                {"coalesce(i, i / zero)", "7"},
                {"if(i > 0, 1, 1 / 0)", "1"},
                {"case i when 1 then 'a' when 7 then 'b' end", "\"b\""},
                {"case when false then 1 end", "null"}});
  ExpectComplaints({{"case when i / zero > 1 then 1 else 2 end", "division by zero"},
                    {"(i / zero) is null", "division by zero"},
                    {"coalesce(i / zero, 1)", "division by zero"}});
}

TEST(ExpressionTest, PartThatComesTwiceKeepsItsErrorsAndItsChance) {
  ExpectValues({{"(i + 1) * (i + 1) - (i + 1 + 1) - (i + 1 + 1)", "46"},
                {"(i - 1) * (1 - i)", "-36"},
                {"if(zero = 0, 1, i / zero) + if(zero = 0, 2, i / zero)", "3"},
                {"uuid() = uuid()", "false"},
                {"md5(uuid()) = md5(uuid())", "false"}});
  ExpectComplaints({{"if(zero = 0, 1, i / zero) + i / zero", "division by zero"}});
}

TEST(ExpressionTest, DateFormatOfManyRowsIsThatOfEach) {
  const Schema schema{{"ts", TypeKind::kTimestamp}};
  Column times(TypeKind::kTimestamp);
  for (const Micros unit : {Micros{1}, kSecond, kMinute, kHour, kDay}) {
    for (const Micros step : {-1, 0, 1, 0, -1, 12, 13}) times.Append(step * unit);
  }
  const Batch batch = Batch::Of({times});
  for (const char* pattern : {"'yyyy-MM-dd'", "'a'", "'HH', 'Asia/Kolkata'", "'mm'", "'ss'", "'SSSSSS'"}) {
    Program program(Bind(ParseExpression(fmt::format("date_format(ts, {})", pattern)), schema).expression);
    RowErrors errors;
    const ColumnPtr together = program.Evaluate(batch, 0, errors);
    for (std::size_t row = 0; row < batch.rows; ++row)
      EXPECT_EQ(together->GetString(row), program.Evaluate(batch.Take(RowRange(row, 1)), 0, errors)->GetString(0))
          << pattern;
  }
}

TEST(ExpressionTest, CastsConvertOrSayWhyNot) {
  ExpectValues({{"cast('12' as bigint)", "12"},
                {"try_cast(s as int)", "null"},
                {"cast(price as int)", "19"},
                {"cast(x as decimal(3,0))", "3"},
                {"cast(price as string)", "\"19.99\""},
                {"cast(ts as date)", "\"2024-01-31\""},
                {"cast(i as boolean)", "true"},
                {"cast(null as string)", "null"}});
  ExpectComplaints({{"cast(s as int)", "is not a number"},
                    {"cast(i as timestamp)", "say the unit"},
                    {"ts > 'soon'", "at 3: \"soon\""}});
}

TEST(ExpressionTest, StringFunctionsCountCharacters) {
  ExpectValues({{"length(s)", "8"},
                {"upper(trim(s))", "\"ZOË,東京\""},
                {"substring(s from 4 for 3)", "\"ë,東\""},
                {"substr(s, -2, 1)", "\"京\""},
                {"position('東' in s)", "6"},
                {"trim(leading 'x' from 'xxax')", "\"ax\""},
                {"lpad('7', 3, '0') || 'x'", "\"007x\""},
                {"right(s, 2)", "\"京 \""},
                {"replace(s, ' ', '')", "\"Zoë,東京\""},
                {"reverse('aë')", "\"ëa\""},
                {"split('a,,b', ',')", R"(["a","","b"])"},
                {"split_index('a,b', ',', 1)", "\"b\""},
                {"split_index('a', ',', 1)", "null"},
                {"'it''s'", "\"it's\""},
                {"md5('a')", "\"0cc175b9c0f1b6a831c399e269772661\""}});
}

TEST(ExpressionTest, PatternsMatch) {
  ExpectValues({{"s like '%Zo_,%'", "true"},
                {"'a.c' like 'a_c'", "true"},
                {"'abc' like 'a.c'", "false"},
                {"'50%' like '50!%' escape '!'", "true"},
                {"'a' not like s", "true"},
                {"regexp_extract('k=12', '=(\\d+)', 1)", "\"12\""},
                {"regexp_replace('a1b2', '(\\d)', '<$1>')", "\"a<1>b<2>\""},
                {"regexp_extract_all('to be', '\\w+', 0)", R"(["to","be"])"},
                {"regexp_replace('ë', '', '-')", "\"-ë-\""},
                {"regexp(s, '^Z')", "false"}});
}

// Nothing is looked for ahead of a pattern that has flags.
TEST(ExpressionTest, LookingForAPatternsPlainTextFirstChangesNoMatch) {
  std::mt19937 random(1);
  const auto draw = [&](const std::vector<std::string>& pieces, std::size_t most) {
    std::string text;
    for (auto count = random() % most; count > 0; --count) text += pieces[random() % pieces.size()];
    return text;
  };
  Column texts(TypeKind::kString);
  Column patterns(TypeKind::kString);
  for (int round = 0; round < 3000; ++round) {
    const std::string pattern = draw(
        {"a", "b", "ab", "é", "*", "?", "+", "|", "(a|^)", "(b", ")", "[a(]", "[^|]", ".", "$", "\\b", "\\.", "\\x61"},
        7);
    for (int row = 0; row < 10; ++row) {
      texts.Append(draw({"a", "b", "ab", "é", ".", "ééééé"}, 12));
      patterns.Append(pattern);
    }
  }
  const Batch batch = Batch::Of({texts, patterns});
  const auto replace = [&](const std::string& pattern) {
    const Schema schema{{"s", TypeKind::kString}, {"p", TypeKind::kString}};
    RowErrors errors;
    return Program(Bind(ParseExpression("regexp_replace(s, " + pattern + ", '<$0>')"), schema).expression)
        .Evaluate(batch, 0, errors);
  };
  const ColumnPtr quick = replace("p");
  const ColumnPtr plain = replace("'(?:)' || p");
  std::size_t matched = 0;
  for (std::size_t row = 0; row < batch.rows; ++row) {
    if (quick->IsNull(row)) continue;
    ASSERT_EQ(quick->GetString(row), plain->GetString(row)) << patterns.GetString(row);
    matched += quick->GetString(row) != texts.GetString(row) ? 1 : 0;
  }
  EXPECT_GT(matched, 5000);
}

TEST(ExpressionTest, TimeFunctionsUseTheCalendar) {
  ExpectValues({{"ts + interval '1' month", "\"2024-02-29T10:20:30.456Z\""},
                {"ts - interval '1.5' hours", "\"2024-01-31T08:50:30.456Z\""},
                {"floor(ts to hour)", "\"2024-01-31T10:00:00.000Z\""},
                {"date_trunc('week', ts)", "\"2024-01-29T00:00:00.000Z\""},
                {"extract(doy from ts)", "31"},
                {"dayofweek(ts)", "4"},
                {"week(date '2021-01-03')", "53"},
                {"timestampdiff(month, ts, '2024-03-31')", "1"},
                {"ts > '2024-01-31'", "true"},
                {"date_format(ts, 'EEE d MMM yyyy, h:mm a', 'Asia/Tokyo')", "\"Wed 31 Jan 2024, 7:20 PM\""},
                {"now()", "\"1970-01-02T00:00:00.000Z\""},
                {"to_timestamp('31.01.2024 10:20:30.5', 'dd.MM.yyyy HH:mm:ss.SSS')", "\"2024-01-31T10:20:30.500Z\""},
                {"to_timestamp_ltz(-1, 3)", "\"1969-12-31T23:59:59.999Z\""},
                {"ts - timestamp '2024-01-31 10:00:00' > interval '20' minute", "true"}});
}

TEST(ExpressionTest, ArraysCountFromOne) {
  ExpectValues({{"array[i, 2][1]", "7"},
                {"array[i][2]", "null"},
                {"cardinality(split(s, ','))", "2"},
                {"array_contains(array[1, i], 7)", "true"},
                {"map('a', 1, 'b', 2, 'a', 3)", R"({"b":2,"a":3})"},
                {"array[1] < array[1, 0]", "true"}});
}

TEST(ExpressionTest, MistakesHaveTheirPlaceAndTheirFix) {
  ExpectComplaints({{"1 + prise", "at 4: unknown column \"prise\"; did you mean \"price\"?"},
                    {"uper(s)", "did you mean \"upper\"?"},
                    {"s == 'a'", "at 2: write = to compare"},
                    {"s = \"a\"", "'single quotes'"},
                    {"s > 1", "cannot mix string and int"},
                    {"s + s", "join texts with ||"},
                    {"(i", "at 2: expected \")\""},
                    {"a.b", "as in `a.b`"},
                    {"sum(i)", "is an aggregate"},
                    {"ts + 5m", "INTERVAL '5' MINUTE"},
                    {"left(s)", "takes 2 arguments, not 1"},
                    {"date_format(ts, '%Y')", "yyyy-MM-dd"},
                    {"regexp(s, '(')", "cannot use the pattern"},
                    {"", "but found the end"}});
}

TEST(ExpressionTest, DepthHasALimitAndLengthHasNone) {
  std::string sum = "i";
  std::string alternatives = "false";
  for (int i = 0; i < 2000; ++i) {
    sum += " + 1";
    alternatives += fmt::format(" or i = {}", i);
  }
  EXPECT_THAT(Evaluate(sum), HasSubstr("limit of 200 levels"));
  EXPECT_THAT(Evaluate(std::string(100'000, '(')), HasSubstr("limit of 200 levels"));
  EXPECT_EQ(Evaluate(alternatives), "true");
}

TEST(TypeTest, SpellingReadsBack) {
  for (const std::string text : {"decimal(12,2)", "array<map<string,bytes>>", "row<a int, `b c` row<d date>>"})
    EXPECT_EQ(ParseType(text).ToString(), text);
  EXPECT_THAT(ErrorOf([] { ParseType("strng"); }), HasSubstr("did you mean \"string\"?"));
  EXPECT_THAT(ErrorOf([] { ParseType("decimal(39,2)"); }), HasSubstr("from 1 to 38"));
}

}  // namespace
}  // namespace weir

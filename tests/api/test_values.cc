#include "support.h"

namespace api_test {
namespace {

using Price = weir::Decimal<5, 2>;

TEST(ApiDecimalTest, ReadsComputesAndPrintsExactly) {
  EXPECT_EQ((Price("0.1") + Price(".20") - 1).to_string(), "-0.70");
  EXPECT_EQ((Price("+333.330") * 3).to_string(), "999.99");
  EXPECT_EQ((weir::Decimal<3, 0>("007").to_string()), "7");
  EXPECT_EQ(Price::from_units(250).to_double(), 2.5);
  EXPECT_TRUE(Price("-1.01") < -1);
}

TEST(ApiDecimalTest, RefusesWhatDoesNotFit) {
  for (const char* text : {"", "-", ".", "1000", "0.001", "1e2", "1.2.3", "--1"}) {
    EXPECT_THAT(ErrorOf([&] { Price(text).units(); }), HasSubstr("is not a decimal(5,2)")) << text;
  }
  EXPECT_THAT(ErrorOf([] { Price("999.99") + Price("0.01"); }), HasSubstr("too large"));
  const weir::Decimal<38, 0> largest(std::string(38, '9'));
  EXPECT_THAT(ErrorOf([&] { (largest + largest).units(); }), HasSubstr("too large"));
  EXPECT_THAT(ErrorOf([&] { (largest * 4).units(); }), HasSubstr("too large"));
}

TEST(ApiParamsTest, ReadsEachTypeOrSaysWhatIsWrong) {
  const weir::Params params{{"n", "3000000000"}, {"wait", "1h30m5ms"}, {"price", "2.5"}, {"on", "true"}};
  EXPECT_EQ(params.get<std::int64_t>("n"), 3'000'000'000);
  EXPECT_EQ(params.get<weir::Duration>("wait").count(), 5'400'005'000);
  EXPECT_EQ(params.get<Price>("price").to_string(), "2.50");
  EXPECT_EQ(params.get<double>("price"), 2.5);
  EXPECT_TRUE(params.get<bool>("on"));
  EXPECT_EQ(params.get("other", "none"), "none");
  EXPECT_EQ(ErrorOf([&] { params.get("other"); }), "the parameter \"other\" is not set");
  EXPECT_EQ(ErrorOf([&] { params.get<std::int32_t>("n"); }),
            "the parameter \"n\" is \"3000000000\", but must be a whole number of 32 bits");
  EXPECT_THAT(ErrorOf([&] { params.get<weir::Duration>("n"); }), HasSubstr("must be a duration"));
  EXPECT_THAT(ErrorOf([&] { params.get<Price>("on"); }), HasSubstr("must be a decimal(5,2)"));
}

TEST(ApiSettingsTest, OwnKeysAreAddedUnlessTheSettingsHaveThemAtTheirTop) {
  const auto with_schema = [](const char* settings) { return weir::detail::WithSettings({{"schema", "S"}}, settings); };
  EXPECT_EQ(with_schema(" {a: 1}"), "{schema: S, a: 1}\n");
  EXPECT_EQ(with_schema("{a: it's, schema: {b: int}}"), "{a: it's, schema: {b: int}}\n");
  EXPECT_EQ(with_schema("{a: ', schema: x', b: {schema: y}}"), "{schema: S, a: ', schema: x', b: {schema: y}}\n");
  EXPECT_EQ(with_schema("\n   a:\n     schema: x"), "schema: S\n\na:\n  schema: x\n");
  EXPECT_EQ(with_schema("  a: 1\n  schema: x"), "a: 1\nschema: x\n");
}

}  // namespace
}  // namespace api_test

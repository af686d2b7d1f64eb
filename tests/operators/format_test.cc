#include <gmock/gmock.h>

#include <random>

#include "operators/formats/decoder.h"
#include "operators/formats/encoder.h"
#include "operators/formats/json_layout.h"
#include "operators/formats/json_reader.h"
#include "runtime/config/setting.h"
#include "runtime/data/value_printer.h"
#include "runtime/expr/type_parser.h"
#include "tests/support/scratch.h"

namespace weir {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

proto::Source SourceOf(const Schema& schema) {
  proto::Source source;
  for (const Field& field : schema) {
    proto::ReadColumn& column = *source.add_columns();
    column.set_name(field.name);
    column.set_type(field.type.ToString());
    column.set_used(true);
  }
  return source;
}

Schema SchemaOf(const std::string& fields) { return ParseType("row<" + fields + ">").children(); }

Records DecodeAll(proto::Format::Kind kind, const Schema& schema, const std::string& text) {
  proto::Format format;
  format.set_kind(kind);
  const std::unique_ptr<Decoder> decoder = MakeDecoder(SourceOf(schema), format);
  const std::string padded = text + std::string(kTextPadding, ' ');
  return decoder->Decode(std::string_view(padded).substr(0, text.size()).substr(*decoder->ReadHeader(text, true)));
}

// Each record as JSON, or as its line in the block and what is wrong with it.
Words Decode(proto::Format::Kind kind, const std::string& fields, const std::string& text) {
  const Schema schema = SchemaOf(fields);
  const Records records = DecodeAll(kind, schema, text);
  Words rows;
  for (std::size_t row = 0; row < records.batch.rows; ++row) rows.push_back(RowToJson(schema, records.batch, row));
  for (const RowError& error : records.malformed)
    rows[error.row] = fmt::format("{}: {}", records.origins[error.row].line, error.reason);
  return rows;
}

TEST(JsonTest, ValueIsConvertedOnlyWhereNothingIsLost) {
  EXPECT_THAT(Decode(proto::Format::JSON, "n int, s string", R"({"n":"1","s":2.50}
{"s":{"a": [1]},"n":2.0}
{"n":2.5}
{"n":2147483648}
{"n":true}
{"n":1,"n":2,"\u0073":"\u00e9\n"})"),
              ElementsAre(R"({"n":1,"s":"2.50"})", R"({"n":2,"s":"{\"a\": [1]}"})",
                          HasSubstr("2: column \"n\": \"2.5\" has more decimal places"), HasSubstr("overflows int"),
                          HasSubstr("is not a number"), R"({"n":2,"s":"é\n"})"));
}

TEST(JsonTest, BadLineNeverTakesItsNeighboursWithIt) {
  for (const std::string bad : {R"({"n":1)", R"({"n":"1})", R"({"n":1}})", R"({"n":1}{"n":2})", R"({"n":1} x)",
                                R"({"x":{"n":1})", R"({"n":1,})", R"({"n" 1})", R"({"n":})", R"({"x":[1,"n":1})", "[1]",
                                "7", "{\"x\":\"\xff\"}", R"({"x":"\"})", R"({"n":1 2})"}) {
    EXPECT_THAT(Decode(proto::Format::JSON, "n int", "{\"n\":5}\n" + bad + "\r\n \n{\"n\":6}"),
                ElementsAre(R"({"n":5})", testing::StartsWith("1: "), R"({"n":6})"))
        << bad;
  }
}

TEST(JsonTest, NestedValuesFillNestedTypes) {
  EXPECT_THAT(Decode(proto::Format::JSON, "r row<a int, b array<int>>, m map<string,date>",
                     R"({"r":{"b":[1,null],"z":0},"m":{"k":"2026-01-02"}}
{"r":{"a":1,"b":[2,"x"]}}
{"r":null,"m":{}})"),
              ElementsAre(R"({"r":{"a":null,"b":[1,null]},"m":{"k":"2026-01-02"}})", HasSubstr("column \"r.b\""),
                          R"({"r":null,"m":{}})"));
}

TEST(JsonTest, OfAKeyThatAMapHasTwiceTheLastCounts) {
  EXPECT_THAT(Decode(proto::Format::JSON, "m map<string,array<int>>", R"({"m":{"a":[0]}}
{"m":{"a":[1],"b":[2],"a":[3,4],"c":null}})"),
              ElementsAre(R"({"m":{"a":[0]}})", R"({"m":{"b":[2],"a":[3,4],"c":null}})"));
}

// Each line as the short cut reads it, or "" if it leaves it.
Words ReadByShortCut(const FieldReader& fields, const Words& lines, Instructions instructions) {
  const std::string text = Join(lines, "\n") + "\n" + std::string(kTextPadding, '"');
  RecordBuilder records(fields, text);
  JsonLayout layout(fields, instructions);
  std::uint32_t number = 0;
  std::size_t at = 0;
  for (const std::string& line : lines) {
    std::string complaint = "left";
    if (layout.ReadLines(std::string_view(text).substr(at, line.size() + 1), records, number) == 0)
      records.End(text, number++, complaint);
    at += line.size() + 1;
  }
  const Records read = records.Finish(number);
  Words rows;
  for (std::size_t row = 0; row < read.batch.rows; ++row)
    rows.push_back(RowToJson(fields.type.children(), read.batch, row));
  for (const RowError& left : read.malformed) rows[left.row].clear();
  return rows;
}

TEST(JsonTest, ShortCutTakesNothingThatTheFullReaderReadsOtherwise) {
  const Schema schema = SchemaOf("n bigint, i int, s string, t timestamp");
  const FieldReader fields = FieldReader::For(SourceOf(schema));
  constexpr std::string_view kNoise = "{}[]:,\"\\ \t\r1690n-.Z\xc3";
  const Words samples{R"({"n":12,"x":{"y":[1,"]"]},"s":"ab", "t" : "2026-01-01","z":null})",
                      R"({"s":")" + std::string(93, 'a') + R"(","x":"\"é","n":12345678 })",
                      R"({ "a key that is longer than one stride": -1.5e3, "n": 1234567, "s": "é", "t": null})",
                      R"({"t":"2026-01-01 10:20:30.456","n":123456789012345,"i":214748364})",
                      R"({"t":"2026-12-31T23:59:50Z"})",
                      R"({"t":"2026-01-01T10:20:30.12345+01:00"} )"};
  std::mt19937_64 random(1);
  Words lines(60'000);
  for (std::size_t i = 0; i < lines.size(); ++i) {
    std::string& line = lines[i] = samples[i / 100 % samples.size()];
    for (auto edits = random() % 3; edits > 0; --edits)
      line.replace(random() % line.size(), random() % 2, random() % 2, kNoise[random() % kNoise.size()]);
  }
  const Words quick = ReadByShortCut(fields, lines, BestInstructions());
  EXPECT_TRUE(quick == ReadByShortCut(fields, lines, Instructions::kPlain));
  EXPECT_LT(std::ranges::count(quick, ""), lines.size() / 2);
  for (std::size_t i = 0; i < lines.size(); ++i) {
    if (quick[i].empty()) continue;
    const std::string padded = lines[i] + std::string(kTextPadding, ' ');
    const std::string_view json = Trim(padded);
    RecordBuilder full(fields, padded);
    std::string complaint;
    ASSERT_TRUE(json.starts_with('{') && json.ends_with('}') &&
                JsonReader({}).ReadRecord(json, fields, full.row(), 0, complaint))
        << json;
    full.End(json, 0);
    ASSERT_EQ(quick[i], RowToJson(schema, full.Finish(1).batch, 0)) << json;
  }
}

TEST(CsvTest, HeaderIsTheFirstLineThatNamesTheColumns) {
  EXPECT_THAT(Decode(proto::Format::CSV, "`größe` int, name string",
                     "Sales, \"all\";;\n\n x; NAME ;GRÖSSE\r\n0;\"a;\r\n\"\"b\"\"\";1\r\n;;\r\n0;;\r\n"),
              ElementsAre(R"({"größe":1,"name":"a;\r\n\"b\""})", R"({"größe":null,"name":""})"));
  EXPECT_THAT(
      ErrorOf([] { Decode(proto::Format::CSV, "a int, amount int", "title\na,amuont\n1,2\n"); }),
      HasSubstr(
          R"(2: no header names all the schema's columns; this line is the nearest, and lacks "amount"; did you mean "amuont"?)"));
  EXPECT_THAT(ErrorOf([] { Decode(proto::Format::CSV, "a int", "A,b,A\n"); }), HasSubstr("has the column \"a\" twice"));
}

TEST(CsvTest, RowOfTheWrongShapeIsMalformed) {
  EXPECT_THAT(Decode(proto::Format::CSV, "a string, b int",
                     "a,b\n\"x\ny\",1\nx\nx,1,5\n\"x\"y,1\n5\" nail,2,\n\"open,1\nx,2\n"),
              ElementsAre(R"({"a":"x\ny","b":1})", "2: the row has 1 cell, and the header has 2",
                          HasSubstr("3: the row has 3 cells"), HasSubstr("4: text follows a closing quote"),
                          R"({"a":"5\" nail","b":2})", HasSubstr("6: a quote is never closed")));
}

TEST(CsvTest, EmptyValueOfTheOnlyColumnIsARow) {
  EXPECT_THAT(Decode(proto::Format::CSV, "n int", "n\n1\n\"\"\n\n"), ElementsAre(R"({"n":1})", R"({"n":null})"));
}

TEST(EncoderTest, WhatIsWrittenReadsBack) {
  const std::string fields =
      "s string, b bytes, x double, d decimal(5,2), t timestamp, f boolean, a array<row<`k,` string>>";
  const std::string text =
      R"({"s":" \"q\",\r\n\u0000","b":"AP8=","x":"NaN","d":-0.50,"t":"1969-12-31T23:59:59.999999Z","f":true,"a":[{"k,":"v"}]})";
  const Records records = DecodeAll(proto::Format::JSON, SchemaOf(fields), text);
  for (const proto::Format::Kind kind : {proto::Format::JSON, proto::Format::CSV}) {
    proto::Format format;
    format.set_kind(kind);
    const Encoder encoder(format, SchemaOf(fields), false);
    std::string written = encoder.header();
    encoder.Append(written, records.batch, 0);
    EXPECT_THAT(Decode(kind, fields, written), ElementsAre(text));
  }
}

TEST(EncoderTest, FormulasCanBeKeptAsText) {
  const Schema schema = SchemaOf("`=h` string, n int");
  proto::Format format;
  format.set_kind(proto::Format::CSV);
  format.set_escape_formulas(true);
  const Encoder encoder(format, schema, true);
  std::string written = encoder.header();
  encoder.Append(written, DecodeAll(proto::Format::JSON, schema, R"({"=h":"=1+1","n":-1})").batch, 0);
  EXPECT_EQ(written, "_op,\"'=h\",n\n\"'+I\",\"'=1+1\",-1\n");
}

TEST(TimestampTest, SpellingsAreReadOrRefusedAndNeverGuessed) {
  const auto read = [](const std::string& format, const std::string& text) {
    const std::optional<Micros> time = TimestampFormat(format, TimeZone::Named("Europe/Paris")).Parse(text);
    return time ? FormatTimestamp(*time) : "refused";
  };
  EXPECT_EQ(read("", "2026-01-01T10:00+01:30"), "2026-01-01T08:30:00.000Z");
  EXPECT_EQ(read("", "2026-07-01 10:00:00.1234567"), "2026-07-01T08:00:00.123456Z");
  EXPECT_EQ(read("epoch_seconds", "-1.5"), "1969-12-31T23:59:58.500Z");
  EXPECT_EQ(read("%d.%m.%Y %H:%M", "02.01.2026 10:00"), "2026-01-02T09:00:00.000Z");
  for (const char* text :
       {"1767225600", "2026-02-30", "2026-01-01T24:00", "01/02/2026", "2026-01-0:", "2026-01-01 10:00:61",
        "2026-01-01 10:00:0", "2026-01-01 10;00:00", "0000-01-01", "2026-01-01 10:00:00."})
    EXPECT_EQ(read("", text), "refused") << text;
  EXPECT_EQ(read("epoch_seconds", "1767225600000000"), "refused");
}

}  // namespace
}  // namespace weir

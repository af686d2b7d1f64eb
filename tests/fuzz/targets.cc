#include "tests/fuzz/targets.h"

#include "coordinator/state_fit.h"
#include "coordinator/status_json.h"
#include "operators/formats/decoder.h"
#include "planner/sql/sql_planner.h"
#include "planner/yaml_reader.h"
#include "runtime/data/value_parser.h"
#include "runtime/data/value_printer.h"
#include "runtime/expr/program.h"
#include "runtime/expr/type_parser.h"
#include "runtime/net/frames.h"
#include "runtime/net/handshake.h"
#include "runtime/task/plan_view.h"
#include "runtime/time/duration.h"
#include "runtime/time/timestamp.h"
#include "runtime/user/libraries.h"

namespace weir {
namespace {

const Schema& Columns() {
  static const Schema columns =
      ParseType("row<i int, big bigint, price decimal(12,2), x double, s string, ts timestamp, yes boolean, day date>")
          .children();
  return columns;
}

std::optional<std::string> NoVariable(const std::string& /*name*/) { return std::nullopt; }

// The first line says how to read the rest.
std::string_view TakeLine(std::string_view& input) {
  const std::string_view line = input.substr(0, input.find('\n'));
  input.remove_prefix(std::min(line.size() + 1, input.size()));
  return line;
}

void PrintAll(const Column& column) {
  std::string json;
  for (std::size_t row = 0; row < column.size(); ++row) AppendJson(json, column, row);
}

void ReadJob(std::string_view input) {
  const Libraries libraries({});
  Setting job = ReadYaml(std::string(input), "job.yaml");
  SubstituteVariables(job, NoVariable);
  const proto::Plan plan = PlanJob(job, JobNameOf(job, "job.yaml"), {.folder = "/nowhere"}).plan;
  WEIR_CHECK(PlanView(plan, 2).stages() > 0);
}

void ReadSql(std::string_view input) {
  const Libraries libraries({});
  PlanSqlJob(std::string(input), "job.sql", "job", NoVariable, {.folder = "/nowhere"});
}

void ReadExpression(std::string_view input) {
  const std::vector<Words> rows{
      {"7", "1700000000", "19.99", "2.5", " Zoë,東京 ", "2024-01-31T10:20:30.456Z", "true", "2024-02-29"},
      {"-2147483648", "-9223372036854775808", "-9999999999.99", "-1e308", "", "0001-01-01T00:00:00Z", "false",
       "0001-01-01"},
      {"2147483647", "9223372036854775807", "0", "1e-300", "12", "9999-12-31T23:59:59Z", "true", "9999-12-31"}};
  std::vector<Column> columns;
  for (const Field& field : Columns()) {
    Column column(field.type);
    for (const Words& row : rows) WEIR_CHECK(ValueParser(field.type).Append(row[columns.size()], column));
    column.AppendNull();
    columns.push_back(std::move(column));
  }
  RowErrors errors;
  const ColumnPtr values =
      Program(Bind(ParseExpression(input), Columns()).expression).Evaluate(Batch::Of(std::move(columns)), kDay, errors);
  WEIR_CHECK(values->size() == rows.size() + 1);
  PrintAll(*values);
}

void ReadCsv(std::string_view input) {
  proto::Source source;
  for (const Field& field : Columns()) {
    proto::ReadColumn& column = *source.add_columns();
    column.set_name(field.name);
    column.set_type(field.type.ToString());
    column.set_used(true);
  }
  const std::string_view options = TakeLine(input);
  proto::Format format;
  format.set_kind(proto::Format::CSV);
  format.set_no_header(options.find("bare") != std::string_view::npos);
  if (options.starts_with(';')) format.set_delimiter(";");
  const std::string padded = std::string(input) + std::string(kTextPadding, ' ');
  const std::string_view text(padded.data(), input.size());
  const std::unique_ptr<Decoder> decoder = MakeDecoder(source, format);
  const std::string_view body = text.substr(decoder->ReadHeader(text, true).value());
  const Records all = decoder->Decode(body);
  // Where a block is cut must not change what is read.
  const std::size_t cut = decoder->WholeRecords(body.substr(0, body.size() / 2));
  WEIR_CHECK(decoder->Decode(body.substr(0, cut)).batch.rows + decoder->Decode(body.substr(cut)).batch.rows ==
             all.batch.rows);
  for (const ColumnPtr& column : all.batch.columns) PrintAll(*column);
}

void ReadTimestamp(std::string_view input) {
  const std::string_view spelling = TakeLine(input);
  if (spelling == "duration") {
    const Micros span = ParseDuration(input);
    WEIR_CHECK(ParseDuration(FormatDuration(span)) == span);
    return;
  }
  static const TimeZone zone = TimeZone::Named("Europe/Berlin");
  const TimestampFormat format(spelling, zone);
  const std::optional<Micros> time = format.Parse(input);
  if (!time) throw Error(Fault::kInvalid, format.Complaint(input));
  WEIR_CHECK(ParseIsoTimestamp(FormatTimestamp(*time)) == time);
}

// Each frame must be the bytes that it was cut from, however they arrive.
void ReadFrames(std::string_view input) {
  Handshake("secret", false, false).Objection(input.substr(0, Handshake::kGreetingBytes));
  FrameReader reader;
  std::string again;
  const auto take = [&](std::string_view header, std::string_view body) {
    again.append(FrameStart(header, body.size())).append(body);
    return true;
  };
  for (std::string_view rest = input; !rest.empty();) {
    const std::span<char> room = reader.Room();
    const std::size_t count =
        rest.copy(room.data(), std::min<std::size_t>(room.size(), 1 + static_cast<unsigned char>(rest.back()) * 40));
    rest.remove_prefix(count);
    if (!reader.Add(count, take)) throw Error(Fault::kInvalid, "a frame is too large");
  }
  WEIR_CHECK(input.starts_with(again));
}

// The checksum would keep a fuzzer out, so this is what comes after it.
void ReadCheckpoint(std::string_view input) {
  const auto checkpoint = std::make_shared<proto::Checkpoint>(Unpack<proto::Checkpoint>(std::string(input)));
  const PlanView plan(checkpoint->plan(), std::max(checkpoint->parallelism(), 1U));
  CheckStateFits(*checkpoint, plan.plan(), {});
  JobStatus status{{{}, std::make_shared<proto::Checkpoint>(TakeOver(*checkpoint, plan.plan(), {}))}};
  *status.job.record.mutable_plan() = plan.plan();
  ToJson(status, kDay);
}

template <void (*Read)(std::string_view)>
bool Accepts(std::string_view input) try {
  Read(input);
  return true;
} catch (const Error&) {
  return false;
}

}  // namespace

const std::map<std::string, FuzzTarget>& FuzzTargets() {
  static const std::map<std::string, FuzzTarget> targets{{"job", Accepts<ReadJob>},
                                                         {"sql", Accepts<ReadSql>},
                                                         {"expression", Accepts<ReadExpression>},
                                                         {"csv", Accepts<ReadCsv>},
                                                         {"frames", Accepts<ReadFrames>},
                                                         {"timestamp", Accepts<ReadTimestamp>},
                                                         {"checkpoint", Accepts<ReadCheckpoint>}};
  return targets;
}

}  // namespace weir

#include "cli/init/first_job.h"

#include <algorithm>
#include <filesystem>

#include "cli/init/type_guess.h"
#include "operators/connectors/file/file_listing.h"
#include "operators/formats/format_settings.h"
#include "operators/profile/delay_buckets.h"
#include "planner/variables.h"
#include "planner/yaml_reader.h"
#include "runtime/base/backquote.h"
#include "runtime/data/value_printer.h"
#include "runtime/time/duration.h"

namespace weir {
namespace {

constexpr std::size_t kMaxKeys = 20;
constexpr Micros kMaxWindows = 50;

// A JSON string is a YAML one too. Only a value can hold a variable.
std::string Yaml(std::string_view text, bool is_key = false) {
  const auto plain = [](char c) { return IsLetter(c) || IsDigit(c) || c == '_' || c == '.' || c == '/' || c == '-'; };
  if (!text.empty() && text[0] != '-' && std::ranges::all_of(text, plain) && !EqualsIgnoringCase(text, "null"))
    return std::string(text);
  std::string quoted;
  AppendJsonString(quoted, is_key ? std::string(text) : ReplaceAll(text, "${", "$${"));
  return quoted;
}

struct EventTime {
  std::string column;
  /// For a time inside a row: how to reach it.
  std::string expression;
  Micros delay = 0;
  Micros span = 0;
};

// Of the timestamps that every row has, the one that is most nearly in order.
void FindEventTime(const std::vector<SampledField>& fields, std::size_t rows, const std::string& outer_name,
                   const std::string& outer, std::optional<EventTime>& best) {
  std::set<std::string> ignored;
  for (const SampledField& field : fields) {
    const std::string expression = outer + Backquote(field.name);
    if (field.shape == SampledField::Shape::kObject)
      FindEventTime(field.children, rows, outer_name + field.name + "_", expression + ".", best);
    const TypeGuess guess = field.shape == SampledField::Shape::kPlain ? GuessType(field, ignored) : TypeGuess();
    if (rows == 0 || guess.times.size() != rows || (!outer.empty() && !guess.format.empty())) continue;
    EventTime time{outer_name + field.name, outer.empty() ? "" : expression, 0,
                   std::ranges::max(guess.times) - std::ranges::min(guess.times)};
    Micros greatest = kBeginningOfTime;
    for (const Micros each : guess.times)
      time.delay = std::max(time.delay, (greatest = std::max(greatest, each)) - each);
    if (time.delay < kMaxSpan / 2 &&
        (!best || std::pair(time.span == 0, time.delay) < std::pair(best->span == 0, best->delay)))
      best = time;
  }
}

std::string FindKey(const Sample& sample) {
  std::set<std::string> ignored;
  for (const SampledField& field : sample.fields) {
    const std::size_t distinct = std::set(field.values.begin(), field.values.end()).size();
    const bool taken = field.name == "row_count" || field.name.starts_with("window_");
    if (!taken && distinct > 1 && distinct <= kMaxKeys && distinct < sample.rows &&
        GuessType(field, ignored).type == TypeKind::kString)
      return field.name;
  }
  return "";
}

std::string SchemaText(const Sample& sample, std::set<std::string>& null_values) {
  std::string text;
  std::vector<TypeGuess> guesses;
  guesses.reserve(sample.fields.size());
  for (const SampledField& field : sample.fields) guesses.push_back(GuessType(field, null_values));
  for (std::size_t i = 0; i < guesses.size(); ++i) {
    const SampledField& field = sample.fields[i];
    TypeGuess& guess = guesses[i];
    const auto null_word = std::ranges::find_first_of(field.values, null_values);
    if (guess.type == TypeKind::kString && guess.doubt.empty() && null_word != field.values.end())
      guess.doubt = fmt::format("null_values makes {} NULL here too", *null_word);
    const std::string type = guess.format.empty() ? Yaml(guess.type.ToString())
                                                  : fmt::format("{{type: timestamp, format: {}}}", Yaml(guess.format));
    text +=
        fmt::format("      {}: {}{}{}\n", Yaml(field.name, true), type, guess.doubt.empty() ? "" : "  # ", guess.doubt);
  }
  return text;
}

std::string WindowText(const Sample& sample, const EventTime& time) {
  Micros size = kSecond;
  for (const Micros larger : {10 * kSecond, kMinute, 10 * kMinute, kHour, kDay, 7 * kDay})
    size = time.span > size * kMaxWindows ? larger : size;
  const std::string key = FindKey(sample);
  return fmt::format(
      "operators:\n  counts:\n    from: events\n    window:\n{}      tumbling: {}\n      aggregate: {{row_count: "
      "\"count(*)\"}}\n\n",
      key.empty() ? "" : fmt::format("      key: [{}]\n", Yaml(key)), FormatDuration(size));
}

}  // namespace

std::string FirstJobText(const Sample& sample, const std::string& data_path) {
  std::set<std::string> null_values;
  const std::string schema = SchemaText(sample, null_values);
  std::string text =
      fmt::format("# The types fit {} {}.\nsources:\n  events:\n    connector: file\n    path: {}\n    format: {}\n",
                  !sample.whole          ? "the file's first"
                  : sample.malformed > 0 ? "the file's"
                                         : "all of the file's",
                  Plural(static_cast<std::int64_t>(sample.rows), "row"), Yaml(data_path), NameOf(sample.format));
  if (sample.malformed > 0)
    text += fmt::format("    # on_malformed: skip  # the job will fail without it, as {} cannot be read\n",
                        Plural(static_cast<std::int64_t>(sample.malformed), "more row"));
  if (sample.other_encoding) text += "    encoding: windows-1252  # a guess: the file is not UTF-8\n";
  Words nulls;
  for (const std::string& value : null_values) nulls.push_back(Yaml(value));
  if (!nulls.empty()) text += fmt::format("    null_values: [{}]\n", Join(nulls));
  text += "    schema:\n" + schema;

  std::optional<EventTime> time;
  FindEventTime(sample.fields, sample.rows, "", "", time);
  if (time && !time->expression.empty()) {
    while (std::ranges::find(sample.fields, time->column, &SampledField::name) != sample.fields.end())
      time->column += "_";
    text += fmt::format("      {}: {{expr: {}}}\n", Yaml(time->column, true), Yaml(time->expression));
  }
  text += time ? fmt::format(
                     "    time:\n      column: {}\n      out_of_orderness: {}  # none of those rows is further behind; "
                     "\"weir profile\" shows shorter waits\n\n{}",
                     Yaml(time->column), FormatDuration(DelayBucket(time->delay)), WindowText(sample, *time))
               : "    # No column is a timestamp in every row. Windows need one, as in \"time: {column: NAME}\".\n\n";
  return text + fmt::format("sinks:\n  results: {{from: {}, connector: print}}\n", time ? "counts" : "events");
}

Setting DescribeFile(const std::string& path) {
  const std::vector<FileFacts> files = ListFiles(path, std::filesystem::current_path());
  if (files.empty()) Throw(Fault::kInvalid, "no file matches {}", path);
  Setting job = ReadYaml(FirstJobText(SampleFile(files[0].path), path), path);
  SubstituteVariables(job, [](const std::string&) { return std::nullopt; });
  return job.Get("sources").Get("events");
}

}  // namespace weir

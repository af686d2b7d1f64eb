#include "planner/sql/partition_commit.h"

#include "runtime/base/backquote.h"
#include "runtime/base/text.h"
#include "runtime/config/setting_edits.h"

namespace weir::sql {
namespace {

std::string Literal(const std::string& text) { return "'" + ReplaceAll(text, "'", "''") + "'"; }

// The expression that fills in a pattern such as '$dt $hour:00:00'.
std::string FilledIn(const Word& pattern, const std::vector<Word>& partitions) {
  Words parts;
  std::size_t at = 0;
  for (std::size_t mark = 0; (mark = pattern.text.find('$', at)) != std::string::npos;) {
    std::string name;
    for (const Word& partition : partitions) {
      if (partition.text.size() > name.size() &&
          pattern.text.compare(mark + 1, partition.text.size(), partition.text) == 0)
        name = partition.text;
    }
    if (name.empty()) throw TextError(pattern.offset, "each $ must be followed by a column of PARTITIONED BY");
    parts.push_back(Literal(pattern.text.substr(at, mark - at)));
    parts.push_back("cast(" + Backquote(name) + " as string)");
    at = mark + 1 + name.size();
  }
  parts.push_back(Literal(pattern.text.substr(at)));
  return Join(parts, " || ");
}

Setting PartitionTime(OptionReader& options, const TableDefinition& table) {
  options.Choice("partition.time-extractor.kind", {"default"}, "default");
  const Word* given = options.Find("partition.time-extractor.timestamp-pattern");
  const Word pattern = given != nullptr ? *given : Word{"$" + table.partitions[0].text, table.partitions[0].offset};
  const Word* format = options.Find("partition.time-extractor.timestamp-formatter");
  std::string time = fmt::format("to_timestamp({}{})", FilledIn(pattern, table.partitions),
                                 format != nullptr ? ", " + Literal(format->text) : "");
  if (const Word* zone = options.Find("sink.partition-commit.watermark-time-zone"))
    time = fmt::format("to_timestamp(convert_tz(date_format({}, 'yyyy-MM-dd HH:mm:ss'), {}, 'UTC'))", time,
                       Literal(zone->text));
  return options.At(time, pattern.offset, "the partition's time");
}

}  // namespace

void ReadPartitionCommit(OptionReader& options, const TableDefinition& table, Setting& settings) {
  const std::string prefix = "sink.partition-commit.";
  if (options.NamesAfter(prefix).empty()) return;
  options.Choice(prefix + "policy.kind", {"success-file"}, "");
  if (table.partitions.empty())
    throw TextError(options.Get(prefix + "policy.kind").offset, "a table needs PARTITIONED BY to commit partitions");
  Setting success = options.At("", options.Get(prefix + "policy.kind").offset);
  success.shape = Setting::Shape::kMap;
  const bool by_clock =
      options.Choice(prefix + "trigger", {"process-time", "partition-time"}, "process-time") == "process-time";
  const Setting time = PartitionTime(options, table);
  Put(success, "time", by_clock ? TextSetting("now()") : time);
  options.CopyDuration(prefix + "delay", success, "after");
  options.Copy(prefix + "success-file.name", success, "name");
  Put(settings, "success_file", std::move(success));
}

}  // namespace weir::sql

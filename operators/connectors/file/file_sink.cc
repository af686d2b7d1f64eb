#include <algorithm>
#include <filesystem>

#include "operators/connectors/file/file_writer.h"
#include "operators/connectors/file/sink_folder.h"
#include "operators/connectors/file/success_file_settings.h"
#include "operators/formats/format_settings.h"
#include "operators/formats/parquet/parquet.h"
#include "operators/registry.h"
#include "operators/remote/service_settings.h"
#include "operators/sink/sink_plan.h"
#include "runtime/base/text.h"
#include "runtime/time/duration.h"

namespace weir {
namespace {

using proto::FileSink;

constexpr std::int64_t kDefaultRollBytes = 128 << 20;
constexpr Micros kDefaultRollAge = 15 * kMinute;
constexpr std::size_t kMaxPartitionLevels = 8;

void ReadPartitions(const Setting& given, const Stream& input, FileSink& files) {
  if (given.Entries().size() > kMaxPartitionLevels)
    given.FailAtKey(fmt::format("partitions nest at most {} deep", kMaxPartitionLevels));
  for (const Setting& entry : given.Entries()) {
    const auto plain = [](char c) { return IsLetter(c) || IsDigit(c) || c == '_' || c == '-'; };
    if (entry.key.empty() || !IsLetter(entry.key[0]) || !std::ranges::all_of(entry.key, plain)) {
      entry.FailAtKey("a partition's name starts with a letter, and has only letters, digits, _ and -");
    }
    const Bound value = BindSetting(entry, input.schema);
    if (value.reads_clock && input.revises)
      entry.Fail("a retraction must land beside its row, so this cannot read the clock");
    files.add_partition_names(entry.key);
    *files.add_partition_values() = value.expression;
  }
}

void ReadRoll(const Setting& given, FileSink& files) {
  given.AllowOnly({"size", "every"});
  const Setting* size = given.Find("size");
  files.set_roll_bytes(size != nullptr ? size->AsByteSize() : kDefaultRollBytes);
  files.set_roll_micros(given.DurationOr("every", kDefaultRollAge, kMillisecond));
}

void CheckLocalFolder(const Setting& node, const std::string& path) {
  for (const std::string& key : AwsKeys()) node.Forbid(key, "this is for s3:// paths");
  for (std::filesystem::path part = path; part.has_relative_path(); part = part.parent_path()) {
    std::error_code ignored;
    if (exists(part, ignored) && !is_directory(part, ignored))
      node.Get("path").Fail(fmt::format("a sink writes to a folder, and {} is a file", part.string()));
  }
}

NodeDraft PlanFileSink(const NodeRequest& request) {
  const Setting& node = request.node;
  node.AllowOnly(SinkKeys() + WriteFormatKeys() + AwsKeys() +
                 Words{"path", "compression", "partition_by", "roll", "success_file"});
  proto::Sink sink = ReadSinkSettings(request, true);
  const Setting& path = node.Get("path");
  FileSink files;
  files.set_path(request.job.Resolve(path));
  IsS3Path(files.path()) ? void(*files.mutable_aws() = ReadAws(node, request.job))
                         : CheckLocalFolder(node, files.path());
  *files.mutable_format() = ReadOutputFormat(request, sink, {"parquet"});
  const bool is_parquet = files.format().kind() == proto::Format::PARQUET;
  if (is_parquet) {
    node.Get("format").Check([] { Parquet(); });
    ToFields(request.input.schema, *sink.mutable_fields());
  }
  const std::string compression =
      node.ChoiceOr("compression", Words{"none", "gzip", "zstd"} + (is_parquet ? Words{"snappy"} : Words()),
                    is_parquet ? "snappy" : "none");
  files.set_compression(compression == "gzip"     ? FileSink::GZIP
                        : compression == "zstd"   ? FileSink::ZSTD
                        : compression == "snappy" ? FileSink::SNAPPY
                                                  : FileSink::NONE);
  for (const char* key : {"partition_by", "roll", "success_file"}) {
    if (sink.mode() == proto::Sink::COMPLETE) node.Forbid(key, "complete mode writes one file; remove this key");
  }
  if (!sink.exactly_once())
    node.Forbid("roll", "at_least_once publishes rows at once, so no file stays open; remove one of the two");
  if (const Setting* partitions = node.Find("partition_by")) ReadPartitions(*partitions, request.input, files);
  if (const Setting* roll = node.Find("roll")) ReadRoll(*roll, files);
  ReadSuccessFile(request, files);
  if (files.has_success_file() && !sink.exactly_once())
    node.Forbid("success_file", "at_least_once can repeat rows after a partition is marked; remove one of the two");
  sink.set_connector(files.SerializeAsString());

  std::string action = fmt::format("write {} to {}", NameOf(files.format()), path.text);
  for (const std::string& name : files.partition_names()) action += "/" + name + "=*";
  if (files.roll_micros() > 0)
    action += fmt::format(", rolling at {} bytes or after {}", WithCommas(files.roll_bytes()),
                          FormatDuration(files.roll_micros()));
  if (files.has_success_file()) action += ", marking what is complete with " + files.success_file().name();
  NodeDraft draft = PlanSink(request, sink, action);
  draft.path = files.path();
  return draft;
}

bool TryConnection(const proto::Node& node) {
  const auto files = SinkConnectorOf<FileSink>(node);
  if (IsS3Path(files.path())) S3Storage(files.aws())->Exists(files.path());
  return IsS3Path(files.path());
}

}  // namespace

NodeKind FileSinkKind() {
  return {.name = "file sink",
          .role = NodeKind::Role::kSink,
          .word = "file",
          .plan = PlanFileSink,
          .make = MakeFileWriter,
          .make_committer = MakeFileCommitter,
          .try_connection = TryConnection};
}

}  // namespace weir

#include <chrono>
#include <filesystem>
#include <set>

#include "operators/connectors/file/file_listing.h"
#include "operators/connectors/file/file_reader.h"
#include "operators/formats/format_settings.h"
#include "operators/formats/parquet/parquet.h"
#include "operators/registry.h"
#include "operators/remote/service_settings.h"
#include "operators/source/source_operator.h"
#include "operators/source/source_plan.h"
#include "runtime/base/hash.h"
#include "runtime/base/text.h"

namespace weir {
namespace {

using proto::FileSource;

// A new file is read to its end, so it must look finished first.
constexpr std::chrono::milliseconds kQuietBeforeReading(500);

constexpr Micros kListS3Every = 10 * kSecond;

constexpr const char* kWatchingFiles = ", watching for new files";
constexpr const char* kWatchingLines = ", watching for new files and lines";

std::string Shown(const std::string& path, const std::string& folder) {
  return RepairUtf8(path.starts_with(folder + "/") ? path.substr(folder.size() + 1) : path);
}

class FileLister final : public SplitLister {
 public:
  explicit FileLister(const proto::Node& node) : settings_(ConnectorOf<FileSource>(node)) {}

  bool FindsMore() const override {
    return settings_.watch() == FileSource::LINES || settings_.watch() == FileSource::NEW_FILES;
  }
  bool Repeatable() const override { return settings_.watch() == FileSource::NO; }

  std::vector<proto::Split> List() override {
    const bool is_on_s3 = IsS3Path(settings_.path());
    if (is_on_s3 && std::chrono::steady_clock::now() < next_look_) return listed_;
    const std::vector<FileFacts> files =
        is_on_s3 ? ListS3Files(settings_.path(), settings_.aws()) : ListFiles(settings_.path(), settings_.folder());
    if (files.empty() && !FindsMore()) Throw(Fault::kInvalid, "no file matches {}", settings_.path());
    std::vector<proto::Split> splits;
    for (const FileFacts& file : files) {
      if (settings_.watch() == FileSource::NEW_FILES && !LooksFinished(file)) continue;
      proto::FileSplit description;
      description.set_path(file.path);
      description.set_modified_nanos(file.modified_nanos);
      description.set_etag(file.etag);
      if (is_on_s3) description.set_size(file.size);
      if (FindsMore()) description.set_identity(file.identity);
      proto::Split& split = splits.emplace_back();
      split.set_id(FindsMore() ? file.identity : IsUtf8(file.path) ? file.path : ToHex(file.path));
      split.set_name(settings_.watch() == FileSource::SPOOL ? "stdin" : Shown(file.path, settings_.folder()));
      split.set_description(description.SerializeAsString());
      split.set_weight(file.size);
    }
    next_look_ = std::chrono::steady_clock::now() + Duration(settings_.discover_micros());
    return is_on_s3 ? listed_ = std::move(splits) : splits;
  }

 private:
  static bool LooksFinished(const FileFacts& file) {
    const auto age =
        std::chrono::system_clock::now().time_since_epoch() - std::chrono::nanoseconds(file.modified_nanos);
    return file.size > 0 && std::chrono::abs(age) >= kQuietBeforeReading;
  }

  FileSource settings_;
  std::vector<proto::Split> listed_;
  std::chrono::steady_clock::time_point next_look_;
};

FileSource::Watch ReadWatch(const Setting& node) {
  const std::string watch = node.ChoiceOr("watch", {"true", "false", "new_files"}, "false");
  return watch == "true" ? FileSource::LINES : watch == "false" ? FileSource::NO : FileSource::NEW_FILES;
}

proto::Format::Kind GuessFormat(const Setting& path, const std::vector<FileFacts>& files) {
  std::set<std::optional<proto::Format::Kind>> found;
  for (const FileFacts& file : files) found.insert(FormatOfName(file.path));
  if (files.empty()) found.insert(FormatOfName(path.text));
  if (found.size() > 1)
    path.Fail(R"(the files' names tell different formats; use a glob such as "data/*.csv", or set "format")");
  if (!*found.begin()) path.Fail(R"(the name does not tell the format; add "format: json", or csv, parquet or raw)");
  return **found.begin();
}

NodeDraft PlanText(const NodeRequest& request, proto::Source source, const Schema& schema, const FileSource& files,
                   ConnectorPlan connector) {
  const bool one_string = source.columns_size() == 1 && source.columns(0).type() == "string";
  if (files.format().kind() == proto::Format::RAW && !one_string)
    request.node.Get("schema").Fail("raw reads each line as one column of type string");
  if (files.format().debezium()) request.node.Get("primary_key");
  connector.is_changelog = request.node.Find("primary_key") != nullptr;
  connector.settings = files.SerializeAsString();
  connector.summary = fmt::format("read {} from {}", NameOf(files.format()), connector.summary);
  connector.signature += " as " + NameOf(files.format().kind());
  for (std::string& signature : connector.also_fits) signature += " as " + NameOf(files.format().kind());
  NodeDraft draft = PlanSource(request, std::move(source), schema, connector);
  draft.path = files.path();
  return draft;
}

Schema ReadColumns(const Setting& node, proto::Source& source) {
  return ReadSchema(node, source, {},
                    node.Find("primary_key") != nullptr && node.TextOr("format", "") != "debezium-json");
}

NodeDraft PlanStdin(const NodeRequest& request) {
  const Setting& node = request.node;
  node.AllowOnly(SourceKeys() + ReadFormatKeys() + Words{"path", "primary_key"});
  if (node.TextOr("path", "-") != "-") node.Get("path").FailAtKey("standard input has no path");
  if (request.job.stdin_spool.empty()) node.FailAtKey("only \"weir run\" can read standard input");
  proto::Source source;
  const Schema schema = ReadColumns(node, source);
  FileSource files;
  files.set_path(request.job.stdin_spool);
  files.set_watch(FileSource::SPOOL);
  *files.mutable_format() = ReadFormat(node, proto::Format::JSON);
  return PlanText(request, std::move(source), schema, files,
                  {.signature = "standard input", .summary = "standard input", .one_split = true});
}

NodeDraft PlanFiles(const NodeRequest& request) {
  const Setting& node = request.node;
  if (node.TextOr("path", "") == "-") return PlanStdin(request);
  node.AllowOnly(SourceKeys() + ReadFormatKeys() + AwsKeys() + Words{"path", "watch", "discover_every", "primary_key"});
  proto::Source source;
  const Schema schema = ReadColumns(node, source);
  const Setting& path = node.Get("path");
  FileSource files;
  files.set_path(request.job.Resolve(path));
  files.set_folder(request.job.folder);
  files.set_watch(ReadWatch(node));
  const bool watches = files.watch() != FileSource::NO;
  const bool is_on_s3 = IsS3Path(files.path());
  if (is_on_s3) {
    *files.mutable_aws() = ReadAws(node, request.job);
    files.set_discover_micros(node.DurationOr("discover_every", kListS3Every, kMillisecond));
  }
  for (const std::string& key : is_on_s3 ? Words() : AwsKeys() + Words{"discover_every"})
    node.Forbid(key, "this is for s3:// paths");
  const std::vector<FileFacts> found =
      is_on_s3 ? std::vector<FileFacts>() : path.Check([&] { return ListFiles(files.path(), files.folder()); });
  if (found.empty() && !watches && !is_on_s3) {
    std::error_code ignored;
    path.Fail(std::filesystem::is_other(files.path(), ignored)
                  ? fmt::format("{} is not a regular file; to read a pipe, use \"connector: stdin\"", files.path())
                  : fmt::format("no file matches {}; a path is relative to the job file", files.path()));
  }
  *files.mutable_format() =
      ReadFormat(node, node.Find("format") != nullptr ? proto::Format::JSON : GuessFormat(path, found),
                 {"json", "csv", "raw", "debezium-json", "parquet"});
  const bool is_parquet = files.format().kind() == proto::Format::PARQUET;
  if (is_parquet) (node.Find("format") != nullptr ? node.Get("format") : path).Check([] { Parquet(); });
  // These are written whole.
  if (watches && (is_on_s3 || is_parquet)) files.set_watch(FileSource::NEW_FILES);
  const std::string how = !watches ? "" : files.watch() == FileSource::LINES ? kWatchingLines : kWatchingFiles;
  return PlanText(
      request, std::move(source), schema, files,
      {.signature = files.path() + how,
       // A job may stop watching, and then reads its files to their ends.
       .also_fits =
           watches ? Words() : Words{files.path() + (is_on_s3 || is_parquet ? kWatchingFiles : kWatchingLines)},
       .summary = path.text + how,
       .bounded = !watches,
       .finds_more = watches,
       .one_split = !watches && found.size() == 1});
}

std::unique_ptr<Operator> MakeFileSource(OperatorContext& context) {
  return MakeSourceOperator(context, ConnectFileReaders);
}
std::unique_ptr<SplitLister> MakeFileLister(const proto::Node& node) { return std::make_unique<FileLister>(node); }

bool TryConnection(const proto::Node& node) {
  const auto files = ConnectorOf<FileSource>(node);
  if (IsS3Path(files.path())) FileLister(node).List();
  return IsS3Path(files.path());
}

}  // namespace

NodeKind FileSourceKind() {
  return {.name = "file source",
          .role = NodeKind::Role::kSource,
          .word = "file",
          .plan = PlanFiles,
          .make = MakeFileSource,
          .make_lister = MakeFileLister,
          .try_connection = TryConnection};
}
NodeKind StdinSourceKind() {
  return {"stdin source", NodeKind::Role::kSource, "stdin", PlanStdin, MakeFileSource, MakeFileLister};
}

}  // namespace weir

#pragma once

#include <string>

#include "operators/connectors/file/file.pb.h"
#include "operators/sink/committer.h"

namespace weir {

/// The names in a file sink's folder.
class SinkFolder {
 public:
  SinkFolder(const proto::FileSink& settings, const std::string& job);

  std::string Path(const std::string& relative) const { return path_ + "/" + relative; }
  std::string Staging() const { return Path(".staging"); }
  /// Says which run of which job writes here, and which checkpoint last published something.
  std::string Marker() const { return Path("_run"); }

  /// No two attempts or tasks share a name, and the files that hold one key's rows sort in the order of writing.
  std::string PartName(const std::string& run, std::uint64_t epoch, std::uint32_t task, std::uint64_t number) const;
  /// Whether any run of this job could have given the name.
  bool IsOwnPart(const std::string& name) const {
    return name.starts_with("part-") && name.find(job_tag_) != std::string::npos;
  }
  const std::string& extension() const { return extension_; }

  /// The one file of `complete` mode.
  static constexpr std::string_view kTable = "table";

 private:
  std::string path_;
  std::string job_tag_;
  std::string extension_;
};

/// A partition's folder: `name=value`, with all escaped that could lead elsewhere or confuse a reader of such names.
std::string PartitionFolder(const std::string& name, std::string_view value);

std::unique_ptr<Committer> MakeFileCommitter(const proto::Node& node, const SinkRun& run);

}  // namespace weir

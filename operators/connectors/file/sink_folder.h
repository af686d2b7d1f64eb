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
  /// Says which run of which job the output is from.
  std::string Marker() const { return Path("_run"); }

  /// What the names of all of a job's part files start with.
  const std::string& part_prefix() const { return part_prefix_; }
  const std::string& extension() const { return extension_; }

  /// The one file of `complete` mode.
  static constexpr std::string_view kTable = "table";

 private:
  std::string path_;
  std::string part_prefix_;
  std::string extension_;
};

/// A partition's folder: `name=value`, with all escaped that could lead elsewhere or confuse a reader of such names.
std::string PartitionFolder(const std::string& name, std::string_view value);

std::unique_ptr<Committer> MakeFileCommitter(const proto::FileSink& settings, const SinkRun& run);

}  // namespace weir

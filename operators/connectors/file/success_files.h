#pragma once

#include <map>
#include <optional>

#include "operators/connectors/file/sink_folder.h"
#include "runtime/time/time.h"

namespace weir {

/// The committer's part in marking partitions as complete. Those that wait for their mark are listed in the sink's
/// folder, so that the list outlasts restarts, rescaling and upgrades. Calls block, and may be repeated after a crash.
class SuccessFiles {
 public:
  static constexpr const char* kUsualName = "_SUCCESS";
  static constexpr const char* kWaitingList = "_incomplete";

  SuccessFiles(SinkFolder folder, std::string name, std::shared_ptr<Storage> storage)
      : folder_(std::move(folder)), name_(std::move(name)), storage_(std::move(storage)) {}

  /// Comes before the files are published.
  void Await(const std::vector<proto::StagedFile>& files);

  /// Comes after a checkpoint's are. Marks each partition that all `tasks` have passed, and that has no `open` file.
  void MarkPassed(const std::vector<proto::StagedFile>& tasks, const std::vector<proto::StagedFile>& open);

 private:
  /// When each is due, by its folder with a slash at the end. The sink's own folder is "".
  std::map<std::string, Micros>& Waiting();
  void Save();

  SinkFolder folder_;
  std::string name_;
  std::shared_ptr<Storage> storage_;
  std::optional<std::map<std::string, Micros>> waiting_;
};

}  // namespace weir

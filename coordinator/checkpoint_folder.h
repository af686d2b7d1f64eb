#pragma once

#include <memory>
#include <string>

#include "runtime/proto/checkpoint.pb.h"
#include "runtime/storage/storage.h"
#include "runtime/task/checkpoint_id.h"

namespace weir {

std::string CheckpointFileName(std::uint64_t checkpoint);

/// Ends the message about a latest checkpoint that cannot be used.
constexpr std::string_view kAfterALostCheckpoint =
    "an older one would repeat output, so put it back, add --fresh to start again, or name an older one with "
    "--from-savepoint and --allow-duplicates";

/// The checkpoints of one run: a sealed file for each, and the state files that they share. Calls block.
class CheckpointFolder {
 public:
  /// Checkpoints between these two ids do not count. Their attempts were given up before they arrived.
  struct Gap {
    std::uint64_t after;
    std::uint64_t before;
  };

  CheckpointFolder(std::shared_ptr<Storage> storage, std::string path, Gap gap = {0, 0})
      : storage_(std::move(storage)), path_(std::move(path)), gap_(gap) {}

  const std::string& path() const { return path_; }
  std::string shared_dir() const { return path_ + "/shared"; }

  /// Null if there is none. Throws if it is damaged: an older one would repeat committed output.
  std::shared_ptr<const proto::Checkpoint> Latest() const;

  /// The paths of the checkpoints' own files, the oldest first.
  std::vector<std::string> Checkpoints() const;

  /// The checkpoint exists once this has returned. If it throws, it may or may not.
  void Write(const proto::Checkpoint& checkpoint) const;

  /// Removes all but the latest `keep` checkpoints, and then the files that none of those needs. No checkpoint may
  /// be under way, but if tasks are `running`, what they write ahead for the next one stays.
  void Sweep(std::size_t keep, bool running = false) const;

 private:
  bool IsVoid(const std::string& name) const;

  std::shared_ptr<Storage> storage_;
  std::string path_;
  Gap gap_;
};

}  // namespace weir

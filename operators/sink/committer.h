#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "runtime/proto/messages.pb.h"
#include "runtime/storage/storage.h"

namespace weir {

/// The job that a sink's output belongs to.
struct SinkRun {
  std::string job;
  std::string run;
  std::shared_ptr<Storage> storage;
};

/// What the tasks of one sink have staged for a checkpoint.
struct Staged {
  proto::CheckpointName checkpoint;
  std::vector<std::string> transactions;
  /// The checkpoint's folder of shared files.
  std::string shared_dir;
};

/// The coordinator's half of an exactly-once sink. Tasks only stage output; this publishes it. Calls block, and come
/// one at a time.
class Committer {
 public:
  virtual ~Committer() = default;

  /// Where the output goes, for people. Two sinks with the same target are the same output.
  virtual std::string Target() const = 0;

  /// Whether the target is this run's.
  virtual bool IsClaimed() = 0;

  virtual bool HasOutput() = 0;

  /// The last checkpoint, of any run, that published something here. A claim does not change it.
  virtual std::optional<proto::CheckpointName> LastPublished() = 0;

  /// Throws an invalid-input error if the target holds another run's output.
  virtual void CheckFree() = 0;
  virtual void Claim() = 0;

  /// Removes what earlier runs of this job have written.
  virtual void Discard() = 0;

  /// Publishes what the tasks staged for a checkpoint that has just completed.
  virtual void Commit(const Staged& staged) = 0;

  /// With no task running: publishes all that the last checkpoint holds, whether or not some of it is out already,
  /// and then removes all else that is staged.
  virtual void Recover(const Staged& staged) = 0;

  /// The rows that the target refused, once they have been published.
  virtual proto::Rejections RejectionsOf(const Staged& /*staged*/) { return {}; }
};

}  // namespace weir

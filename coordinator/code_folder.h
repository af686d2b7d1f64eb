#pragma once

#include "coordinator/job_folder.h"
#include "runtime/user/code.h"

namespace weir {

/// The libraries that are stored with a job, each under its hash. It keeps them known to this process. Calls block.
class CodeFolder {
 public:
  explicit CodeFolder(const JobFolder& job) : storage_(job.storage()), path_(job.path() + "/code") {}

  /// Stores these, and takes up all that are stored.
  void Open(const CodeSet& added);

  /// Removes those that the job will not call again.
  void Sweep(const StoredJob& job);
  void Close() { held_.clear(); }

 private:
  std::shared_ptr<Storage> storage_;
  std::string path_;
  CodeSet held_;
};

}  // namespace weir

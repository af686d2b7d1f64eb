#pragma once

#include "coordinator/job_record.pb.h"
#include "runtime/storage/storage.h"

namespace weir {

/// Where a job's record is kept in its folder. Calls block.
///
/// It is the file `job` until an elected coordinator writes it. Each of those writes a file of its own,
/// `job.GENERATION.TERM`, and the last by name counts. So a deposed leader's write that is delayed replaces nothing.
/// The generation rises with each new writer, since terms start again if the election's data is lost.
class RecordFile {
 public:
  /// `term` is 0 for a coordinator that was not elected.
  RecordFile(Storage& storage, std::string folder, std::uint64_t term)
      : storage_(storage), folder_(std::move(folder)), term_(term) {}

  /// It has no plan if there is none.
  proto::JobRecord Read() const;
  void Write(const proto::JobRecord& record) const;
  void Remove() const;

 private:
  /// The oldest first.
  std::vector<std::string> Names() const;
  std::string NameAfter(const std::vector<std::string>& names) const;

  Storage& storage_;
  std::string folder_;
  std::uint64_t term_;
};

}  // namespace weir

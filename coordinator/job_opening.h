#pragma once

#include "coordinator/job_folder.h"
#include "coordinator/source_set.h"
#include "runtime/proto/submission.pb.h"

namespace weir {

struct OpenedJob {
  StoredJob stored;
  SourceSet sources;
};

/// Decides whether a job resumes, starts from a savepoint or starts from nothing, then stores it and claims its sinks.
/// Throws an invalid-input error if it can do none of them. If there is nothing to do, the record says that it has
/// ended. The caller holds the job's lock. It blocks.
///
/// `new_run` names the run, if it is a new one.
OpenedJob OpenJob(const JobFolder& folder, const proto::Submission& submission, const std::string& new_run,
                  bool standalone);

/// The job under another plan, whose state is known to fit. It stores nothing, and throws an invalid-input error if
/// the plan's sources or sinks cannot be used.
OpenedJob Replanned(const JobFolder& folder, StoredJob job, const proto::Plan& plan,
                    const std::vector<std::string>& drop_state);

/// Whether `source`, going on from the job's checkpoint, has nothing left to read.
bool HasRead(const StoredJob& job, const proto::Node& source, const std::vector<std::string>& drop_state);

}  // namespace weir

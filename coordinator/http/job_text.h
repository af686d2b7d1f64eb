#pragma once

#include "api/job_file.h"
#include "coordinator/http/messages.h"
#include "runtime/proto/submission.pb.h"

namespace weir {

/// A job that a request gives as text, for the coordinator to plan.
class JobText {
 public:
  /// `options.folder` is the default for the request's. Throws an invalid-input error if the body is not one.
  JobText(const std::string& body, const JobOptions& options);

  /// These block. The first tells what is wrong with the job, and the second throws it.
  boost::json::object Verdict() const;
  proto::Submission Submission() const;

 private:
  PlannedJob Plan() const;
  boost::json::object Remark(const std::string& message) const;

  JobFile file_;
  proto::Submission submission_;
};

}  // namespace weir

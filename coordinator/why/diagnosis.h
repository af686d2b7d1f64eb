#pragma once

#include "coordinator/monitor/job_facts.h"

namespace weir {

/// What `weir why` says of a job.
struct Diagnosis {
  struct Finding {
    /// A word that scripts and alerts go by, so it can never change.
    std::string cause;
    /// These two may be empty.
    std::string node;
    std::string text;
    std::string advice;
  };

  /// Troubles, each before those that it may lead to.
  std::vector<Finding> causes;
  /// What is worth knowing, and no trouble.
  std::vector<Finding> notes;
  /// Whether the job has been watched for long enough that a trouble would show.
  bool settled = true;
  /// The first cause and its advice, or that all is well.
  std::string summary;
};

Diagnosis Diagnose(const JobFacts& facts);

}  // namespace weir

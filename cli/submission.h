#pragma once

#include <boost/json/object.hpp>

#include "cli/options.h"
#include "runtime/proto/submission.pb.h"

namespace weir {

/// A path as the coordinator needs it, which has another working directory. An empty one stays so.
std::string AbsolutePath(const std::string& path);

/// The request to run a plan from nothing.
proto::Submission FreshSubmission(proto::Plan plan);

/// The request to run a plan as the flags say.
proto::Submission SubmissionOf(const proto::Plan& plan, const Options& options);

/// The same for a coordinator that plans the job itself: the file's text, and the variables that it names.
boost::json::object JobTextOf(const JobFile& file, const Options& options);

}  // namespace weir

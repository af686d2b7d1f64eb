#pragma once

#include <boost/json/object.hpp>

#include "coordinator/job_runner.h"

namespace weir {

/// A job as the HTTP API and `--json` show it. Its fields are a promise to users' scripts.
boost::json::object ToJson(const JobStatus& status, Micros now);

}  // namespace weir

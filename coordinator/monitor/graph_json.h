#pragma once

#include <boost/json/object.hpp>

#include "coordinator/monitor/job_facts.h"

namespace weir {

/// The Graph of docs/openapi.yaml: of a plan alone, and with a job's figures.
boost::json::object GraphJson(const proto::Plan& plan);
boost::json::object GraphJson(const JobFacts& facts);

}  // namespace weir

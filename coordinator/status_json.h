#pragma once

#include <boost/json/object.hpp>

#include "coordinator/job_status.h"

namespace weir {

/// A job as the HTTP API and `--json` show it. Its fields are a promise to users' scripts.
boost::json::object ToJson(const JobStatus& status, Micros now);

/// In the plan's order, with every counter that a node has, even at 0.
boost::json::object LedgerJson(const proto::Plan& plan, const proto::Ledger& ledger);

}  // namespace weir

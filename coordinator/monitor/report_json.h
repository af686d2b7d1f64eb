#pragma once

#include <boost/json/object.hpp>

#include "coordinator/monitor/job_facts.h"
#include "coordinator/monitor/row_sampling.h"

namespace weir {

// The Why, the History and the Sample of docs/openapi.yaml.

boost::json::object WhyJson(const JobFacts& facts);
boost::json::object HistoryJson(const JobHistory& history);

/// It is written as text, since a parser would round the rows' decimals. With `as_text`, each row is a string.
std::string SampleJson(const std::string& node, const std::vector<RowSampling::Row>& rows, bool as_text);

}  // namespace weir

#pragma once

#include "operators/connectors/http/http.pb.h"
#include "operators/node_draft.h"

namespace weir {

/// Those of a call to a URL, or to a function of Lambda.
Words CallKeys(bool is_lambda);
proto::HttpCall ReadCall(const Setting& map, const Schema& input, const JobOptions& job, bool is_lambda);

/// In words, with no secret.
std::string Describe(const proto::HttpCall& call);

}  // namespace weir

#pragma once

#include "operators/node_draft.h"
#include "runtime/aws/aws.pb.h"

namespace weir {

Words AwsKeys();

/// Reads `region`, `endpoint` and `credentials`.
proto::Aws ReadAws(const Setting& map, const JobOptions& job);

/// It may refer to secrets.
std::string ReadUrl(const Setting& given, const JobOptions& job);

/// Reads `tls: {ca: PATH}`. Empty if it is not there.
std::string ReadCaFile(const Setting& map, const JobOptions& job);

/// Warns of each password of a node that is written out, and so would be stored with the job.
void WarnOfPlainPasswords(const Setting& node, NodeDraft& draft);

}  // namespace weir

#pragma once

#include "operators/connectors/file/file.pb.h"
#include "operators/node_draft.h"

namespace weir {

/// Reads a file sink's key `success_file`, after its partitions.
void ReadSuccessFile(const NodeRequest& request, proto::FileSink& files);

}  // namespace weir

#pragma once

#include <vector>

#include "coordinator/job_folder.h"

namespace weir {

// Rows that a target refuses as a checkpoint is published wait beside it, until the sink's task takes them back.

/// Whether `plan` still has the sink that wrote the rows for `checkpoint`.
bool CanTakeBack(const proto::Plan& plan, const proto::Checkpoint& checkpoint, const proto::Rejections& rows);

/// Those of `waiting` that the job's plan takes back. For any others it throws a permanent error, unless they are a
/// savepoint's, which keeps them.
std::vector<proto::Rejections> RowsToTakeBack(const StoredJob& job, std::vector<proto::Rejections> waiting);

}  // namespace weir

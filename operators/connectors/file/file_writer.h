#pragma once

#include "runtime/task/operator.h"

namespace weir {

/// The tasks' half of a file sink: it writes rows to staged files, and lists them in the next checkpoint.
std::unique_ptr<Operator> MakeFileWriter(OperatorContext& context);

}  // namespace weir

#pragma once

#include "operators/connectors/datagen/datagen.pb.h"
#include "operators/source/split_reader.h"

namespace weir {

/// Readers whose every value is a function of the seed and of the row's number, so that any row can be made again.
/// Split i of n has the rows i, i + n, and so on.
ReaderFactory ConnectGenerators(const proto::Source& source);

}  // namespace weir

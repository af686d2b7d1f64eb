#pragma once

#include "operators/source/split_reader.h"

namespace weir {

/// Reads the table, and for change capture then its changes.
ReaderFactory ConnectPostgresReaders(const proto::Source& source);

}  // namespace weir

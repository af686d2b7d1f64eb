#pragma once

#include "operators/source/split_reader.h"
#include "runtime/proto/messages.pb.h"

namespace weir {

/// Reads the table, and for change capture then its changes.
ReaderFactory ConnectPostgresReaders(const proto::Source& source, const proto::Attempt& attempt);

}  // namespace weir

#pragma once

#include "operators/connectors/file/file.pb.h"
#include "operators/source/split_reader.h"

namespace weir {

ReaderFactory ConnectFileReaders(const proto::Source& source);

/// The file whose presence says that a spool is complete.
inline std::string SpoolEndPath(const std::string& spool) { return spool + ".end"; }

}  // namespace weir

#pragma once

#include <google/protobuf/message_lite.h>

#include "runtime/storage/storage.h"

namespace weir {

/// The version of checkpoints and job records, and of the state that they name.
constexpr std::uint32_t kFormatVersion = 1;

/// Stores a message atomically as "WEIR", the format version (4 bytes), the message's hash (8), and the message.
void WriteSealed(Storage& storage, const std::string& path, const google::protobuf::MessageLite& message);

/// Throws a permanent error that names the file if it is damaged, or of a later version.
void ReadSealed(Storage& storage, const std::string& path, google::protobuf::MessageLite& message);

}  // namespace weir

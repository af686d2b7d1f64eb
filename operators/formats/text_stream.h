#pragma once

#include "operators/formats/byte_stream.h"

namespace weir {

/// Throws an invalid-input error for an encoding that this machine cannot read.
void CheckEncoding(const std::string& encoding);

/// A file's bytes as UTF-8 text with no byte-order mark, whose lines end with LF or CRLF.
///
/// Its first bytes tell compression and UTF-16, and lines that end with CR alone. If it `may_grow` and has too few
/// bytes to tell, the result is null.
std::unique_ptr<ByteStream> OpenText(std::unique_ptr<ByteStream> bytes, const std::string& name,
                                     const std::string& encoding, bool may_grow);

}  // namespace weir

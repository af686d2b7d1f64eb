#pragma once

#include "operators/formats/byte_stream.h"

namespace weir {

enum class Compression { kNone, kGzip, kZstd };

/// What a file's first bytes say.
Compression CompressionOf(std::string_view first_bytes);

/// Reads members or frames one after another, as `gzip -d` does. `name` is for errors.
std::unique_ptr<ByteStream> Decompress(Compression compression, std::unique_ptr<ByteStream> compressed,
                                       const std::string& name);

/// `bytes` as one whole member or frame. Such pieces can be joined into a file, which is valid after each.
std::string Compress(Compression compression, std::string bytes);

}  // namespace weir

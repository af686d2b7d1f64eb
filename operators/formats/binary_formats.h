#pragma once

#include "operators/formats/decoder.h"
#include "operators/formats/encoder.h"

namespace weir {

/// Appends a message as a JSON object, or throws a permanent error that says what is wrong with it. Thread-safe.
using Transcoder = std::function<void(std::string_view message, std::string& json)>;

/// Makes one from a schema and those that it refers to. It throws a permanent error if they are not valid.
using TranscoderFactory = std::function<Transcoder(const proto::Format& with_schemas)>;

/// Reads binary messages by way of JSON, so that fields are matched and converted as they are there. With a registry,
/// each message is read by the schema that it names.
std::unique_ptr<MessageDecoder> MakeTranscodingDecoder(const proto::Source& source, const proto::Format& format,
                                                       TranscoderFactory make_transcoder);

/// Registers the format's schema, and returns what each message starts with. Empty with no registry. Blocks.
std::string RegisterSchema(const proto::Format& format);

/// Throws unless the format's registry, if it has one, answers. Blocks.
void TryRegistry(const proto::Format& format);

std::unique_ptr<MessageDecoder> MakeAvroDecoder(const proto::Source& source, const proto::Format& format);
std::unique_ptr<MessageEncoder> MakeAvroEncoder(const proto::Format& format, const Schema& schema);
/// A schema with a nullable field for each column.
std::string AvroSchemaFor(const Schema& schema);
/// Throws if the format's schema is not valid, or cannot hold the columns that are `written`.
void CheckAvroSchema(const proto::Format& format, const Schema& written);

std::unique_ptr<MessageDecoder> MakeProtobufDecoder(const proto::Source& source, const proto::Format& format);
std::unique_ptr<MessageEncoder> MakeProtobufEncoder(const proto::Format& format, const Schema& schema);
/// Puts a .proto file into the format, with those that it imports. Throws as CheckAvroSchema does.
void LoadProtoFile(const std::string& path, const Schema& written, proto::Format& format);

}  // namespace weir

#pragma once

#include "operators/messages/messages.pb.h"
#include "operators/sink/sink.pb.h"
#include "operators/source/source_plan.h"

namespace weir {

// What the connectors whose records are messages share in a job file.

/// The keys of the value's format.
Words MessageFormatKeys();

/// Those for messages that have keys.
Words MessageKeyKeys();

/// Reads the formats, `schema`, `primary_key` and `upsert`. Returns the output's columns.
Schema ReadMessageSource(const NodeRequest& request, const Schema& metadata, proto::Source& source,
                         proto::MessageLayout& layout);

/// For a connector that makes JSON of its records: the value has each column that is no metadata.
proto::MessageLayout JsonLayoutOf(const proto::Source& source);

/// The same for a changelog, where a message's key is JSON too.
proto::MessageLayout KeyedJsonLayoutOf(const proto::Source& source, const Setting& primary_key);

struct MessageTarget {
  /// Schemas are registered under this, with "-key" or "-value" after it.
  std::string subject;
  /// Whether a message can lack its value, and so delete its key.
  bool has_tombstones = false;
  /// The columns that go elsewhere than into the value.
  Selection apart;
};

/// A message's key is the sink's `key` or `partition_key`.
proto::MessageLayout ReadMessageSink(const NodeRequest& request, const proto::Sink& sink, const MessageTarget& target);

/// Reads `start` or `stop`: one of `words`, a timestamp, or where it `takes_offsets` one for each partition.
proto::LogPlace ReadLogPlace(const Setting& node, const std::string& key, const Words& words,
                             const std::string& fallback, bool takes_offsets);

std::string Describe(const proto::MessageLayout& layout);

}  // namespace weir

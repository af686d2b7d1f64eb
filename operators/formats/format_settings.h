#pragma once

#include <optional>

#include "operators/formats/format.pb.h"
#include "runtime/config/setting.h"

namespace weir {

Words ReadFormatKeys();
Words WriteFormatKeys();

/// The format that a file's name tells, under any `.gz` or `.zst`.
std::optional<proto::Format::Kind> FormatOfName(std::string_view path);

/// Reads the format's keys of a source or a sink. `fallback` stands in for the key `format`, which is one of `names`.
proto::Format ReadFormat(const Setting& node, proto::Format::Kind fallback,
                         const Words& names = {"json", "csv", "raw", "debezium-json"});

/// As a job file spells it.
std::string NameOf(proto::Format::Kind kind);
std::string NameOf(const proto::Format& format);
proto::Format::Kind KindNamed(const std::string& name);

}  // namespace weir

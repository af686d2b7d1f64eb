#pragma once

#include <string>

#include "operators/connectors/nexmark/nexmark.pb.h"

namespace weir {

/// Of every this many events, one is a person, three are auctions and the rest are bids.
constexpr std::int64_t kNexmarkRound = 50;

/// Appends an event of an online auction as a line of JSON, if it belongs to the table. It depends on the settings and
/// its number alone. Times start on 2026-01-01, and one in ten is up to 3 s in the past.
void AppendNexmarkEvent(const proto::Nexmark& settings, std::int64_t event, std::string& out);

}  // namespace weir

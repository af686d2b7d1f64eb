#pragma once

#include <string>

#include "runtime/time/time.h"

namespace weir {

// Figures for sentences, with no more digits than a reader wants.

/// "300ms", "12s", "2h5m".
std::string Roughly(Micros span);
/// "87%".
std::string Percent(double share);
/// "1,200 rows a second", "0.4 rows a second".
std::string RowsASecond(double rate);
/// "512 B", "1.5 MB". A unit is 1,024 of the last.
std::string Bytes(double bytes);

}  // namespace weir

#pragma once

#include "operators/source/split_reader.h"

namespace weir {

/// Moves a split's watermark over the well-formed `rows` of `records`, and takes the punctuation out of `rows`.
/// Returns the watermark just before each row that is left, or null if none of them is behind it.
ColumnPtr AdvanceWatermark(proto::Split& split, const Records& records, const Column* punctuation, Micros delay,
                           Selection& rows);

/// Whether one row has thrown the split's watermark far ahead of all rows around it, or of the clock.
bool HasWildTimestamp(const proto::Split& split, Micros now);

}  // namespace weir

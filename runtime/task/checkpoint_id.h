#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <string>

namespace weir {

/// A checkpoint's id holds its attempt's epoch, which is stored before use, so no id is ever used twice.
constexpr std::uint64_t FirstCheckpointId(std::uint64_t epoch) { return (epoch << 32) + 1; }
constexpr std::uint64_t EpochOf(std::uint64_t checkpoint) { return checkpoint >> 32; }

/// Among a run's shared files, those that sinks write ahead for a checkpoint start with this. They sort by checkpoint.
constexpr std::string_view kRowsPrefix = "rows-";
inline std::string RowsPrefixOf(std::uint64_t checkpoint) { return fmt::format("{}{:020}-", kRowsPrefix, checkpoint); }

}  // namespace weir

#pragma once

#include <boost/json/array.hpp>
#include <string>
#include <vector>

namespace weir {

constexpr std::size_t kMaxLogEntries = 10'000;

/// The latest entries about a job in the logs in these folders, rotated ones too, in the order of time. Each is an
/// object with `time`, `process`, `level` and `message`, whichever form its log has. It blocks.
boost::json::array GatherJobLog(const std::vector<std::string>& folders, const std::string& job);

}  // namespace weir

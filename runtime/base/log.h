#pragma once

#include <fmt/core.h>

#include <string_view>
#include <utility>

namespace weir {

enum class LogLevel { kInfo, kWarning };

/// Sends the log to standard error, or to the rotated file `path` if one is given. Until then nothing is logged.
void StartLog(const std::string& process_name, const std::string& path);

void WriteLog(LogLevel level, std::string_view message);

template <typename... Args>
void LogInfo(fmt::format_string<Args...> format, Args&&... args) {
  WriteLog(LogLevel::kInfo, fmt::format(format, std::forward<Args>(args)...));
}

template <typename... Args>
void LogWarning(fmt::format_string<Args...> format, Args&&... args) {
  WriteLog(LogLevel::kWarning, fmt::format(format, std::forward<Args>(args)...));
}

}  // namespace weir

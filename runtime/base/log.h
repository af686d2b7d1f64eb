#pragma once

#include <fmt/core.h>

#include <string>
#include <string_view>
#include <utility>

namespace weir {

enum class LogLevel { kInfo, kWarning };

/// A file of a log is rotated at this size, and this many older ones are kept.
constexpr std::size_t kLogFileBytes = 10 << 20;
constexpr std::size_t kOldLogFiles = 3;

struct LogSettings {
  std::string process;
  /// Empty for no file.
  std::string path;
  bool to_standard_error = false;
  bool json = false;
};

/// Until this is called, nothing is logged. An entry is always one line: `time process level [job] message`, or a
/// JSON object with those fields.
void StartLog(const LogSettings& settings);

/// `job` is empty for an entry that is about none.
void WriteLog(LogLevel level, std::string_view job, std::string_view text);

template <typename... Args>
void LogInfo(fmt::format_string<Args...> format, Args&&... args) {
  WriteLog(LogLevel::kInfo, "", fmt::format(format, std::forward<Args>(args)...));
}

template <typename... Args>
void LogWarning(fmt::format_string<Args...> format, Args&&... args) {
  WriteLog(LogLevel::kWarning, "", fmt::format(format, std::forward<Args>(args)...));
}

/// Makes entries that `weir logs` finds.
struct JobLog {
  std::string job;

  template <typename... Args>
  void Info(fmt::format_string<Args...> format, Args&&... args) const {
    WriteLog(LogLevel::kInfo, job, fmt::format(format, std::forward<Args>(args)...));
  }

  template <typename... Args>
  void Warning(fmt::format_string<Args...> format, Args&&... args) const {
    WriteLog(LogLevel::kWarning, job, fmt::format(format, std::forward<Args>(args)...));
  }
};

/// Copies the lines that come on a descriptor to a rotated file, until it ends. A line over 16 MiB is broken.
void CopyToRotatedFile(int fd, const std::string& path);

}  // namespace weir

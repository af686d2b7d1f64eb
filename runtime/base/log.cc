#include "runtime/base/log.h"

#include <spdlog/logger.h>
#include <spdlog/sinks/rotating_file_sink.h>
#include <spdlog/sinks/stdout_sinks.h>

namespace weir {
namespace {

constexpr std::size_t kLogFileBytes = 10 << 20;
constexpr std::size_t kOldLogFiles = 3;

std::shared_ptr<spdlog::logger> logger;

}  // namespace

void StartLog(const std::string& process_name, const std::string& path) {
  spdlog::sink_ptr sink = std::make_shared<spdlog::sinks::stderr_sink_mt>();
  if (!path.empty()) sink = std::make_shared<spdlog::sinks::rotating_file_sink_mt>(path, kLogFileBytes, kOldLogFiles);
  logger = std::make_shared<spdlog::logger>(process_name, std::move(sink));
  logger->set_pattern("%Y-%m-%dT%H:%M:%S.%eZ %n %l: %v", spdlog::pattern_time_type::utc);
  logger->flush_on(spdlog::level::info);
  // On a full disk the job's own error says so; the log's would only bury it.
  logger->set_error_handler([](const std::string&) {});
}

void WriteLog(LogLevel level, std::string_view message) {
  if (logger) logger->log(level == LogLevel::kInfo ? spdlog::level::info : spdlog::level::warn, message);
}

}  // namespace weir

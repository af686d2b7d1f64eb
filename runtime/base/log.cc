#include "runtime/base/log.h"

#include <spdlog/logger.h>
#include <spdlog/sinks/rotating_file_sink.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <unistd.h>

#include <algorithm>

#include "runtime/base/secret.h"
#include "runtime/base/text.h"
#include "runtime/data/value_printer.h"

namespace weir {
namespace {

constexpr std::size_t kMaxLineBytes = 16 << 20;

std::shared_ptr<spdlog::logger> logger;
bool logs_json = false;

spdlog::sink_ptr RotatedFile(const std::string& path) {
  return std::make_shared<spdlog::sinks::rotating_file_sink_mt>(path, kLogFileBytes, kOldLogFiles);
}

std::shared_ptr<spdlog::logger> MakeLogger(const std::string& name, const std::vector<spdlog::sink_ptr>& sinks,
                                           const std::string& pattern) {
  auto made = std::make_shared<spdlog::logger>(name, sinks.begin(), sinks.end());
  made->set_pattern(pattern, spdlog::pattern_time_type::utc);
  made->flush_on(spdlog::level::info);
  // On a full disk the job's own error says so; the log's would only bury it.
  made->set_error_handler([](const std::string&) {});
  return made;
}

}  // namespace

void StartLog(const LogSettings& settings) {
  std::vector<spdlog::sink_ptr> sinks;
  if (settings.to_standard_error) sinks.push_back(std::make_shared<spdlog::sinks::stderr_sink_mt>());
  if (!settings.path.empty()) sinks.push_back(RotatedFile(settings.path));
  logs_json = settings.json;
  logger = MakeLogger(settings.process, sinks,
                      logs_json ? R"({"time":"%Y-%m-%dT%H:%M:%S.%eZ","process":"%n","level":"%l",%v})"
                                : "%Y-%m-%dT%H:%M:%S.%eZ %n %l %v");
}

void WriteLog(LogLevel level, std::string_view job, std::string_view text) {
  if (!logger) return;
  const std::string message = WithoutSecrets(text);
  std::string line;
  if (logs_json) {
    if (!job.empty()) {
      AppendJsonString(line = R"("job":)", RepairUtf8(job));
      line += ',';
    }
    AppendJsonString(line += R"("message":)", RepairUtf8(message));
  } else {
    line = RepairUtf8(job.empty() ? message : fmt::format("[{}] {}", job, message));
    std::ranges::replace_if(line, [](char c) { return c >= 0 && c < ' '; }, ' ');
  }
  logger->log(level == LogLevel::kInfo ? spdlog::level::info : spdlog::level::warn, std::string_view(line));
}

void CopyToRotatedFile(int fd, const std::string& path) {
  const std::shared_ptr<spdlog::logger> file = MakeLogger("", {RotatedFile(path)}, "%v");
  std::string text;
  std::string piece(64 << 10, '\0');
  for (ssize_t count = 0; (count = read(fd, piece.data(), piece.size())) > 0;) {
    text.append(piece, 0, count);
    const std::size_t end = text.size() > kMaxLineBytes ? text.size() : text.rfind('\n');
    if (end == std::string::npos) continue;
    file->log(spdlog::level::info, std::string_view(text).substr(0, end));
    text.erase(0, end + 1);
  }
}

}  // namespace weir

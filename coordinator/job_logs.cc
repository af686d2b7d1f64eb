#include "coordinator/job_logs.h"

#include <algorithm>
#include <boost/json/parse.hpp>
#include <filesystem>
#include <fstream>
#include <map>
#include <sstream>

#include "runtime/base/text.h"
#include "runtime/storage/storage.h"

namespace weir {
namespace {

namespace json = boost::json;

// Empty unless the line is an entry about the job.
json::object ReadEntry(const std::string& line, const std::string& job) {
  if (line.find(job) == std::string::npos) return {};
  if (line.starts_with('{')) {
    boost::system::error_code torn;
    json::value parsed = json::parse(line, torn);
    if (!parsed.is_object() || parsed.as_object()["job"] != json::string(job) ||
        !parsed.as_object()["time"].is_string())
      return {};
    parsed.as_object().erase("job");
    return std::move(parsed.as_object());
  }
  std::istringstream fields(RepairUtf8(line));
  std::string time;
  std::string process;
  std::string level;
  std::string tag;
  std::string message;
  std::getline(fields >> time >> process >> level >> tag >> std::ws, message);
  if (tag != "[" + job + "]") return {};
  return {{"time", time}, {"process", process}, {"level", level}, {"message", message}};
}

}  // namespace

json::array GatherJobLog(const std::vector<std::string>& folders, const std::string& job) {
  std::multimap<std::string, json::object> by_time;
  for (const std::string& folder : folders) {
    for (const std::string& name : LocalStorage()->List(folder)) {
      // What print sinks write is users' data, whatever it looks like.
      if (!name.ends_with(".log") || name.starts_with("output.")) continue;
      std::ifstream file(std::filesystem::path(folder) / name);
      for (std::string line; std::getline(file, line);) {
        json::object entry = ReadEntry(line, job);
        if (entry.empty()) continue;
        std::string time(entry["time"].as_string());
        by_time.emplace(std::move(time), std::move(entry));
        if (by_time.size() > kMaxLogEntries) by_time.erase(by_time.begin());
      }
    }
  }
  json::array entries;
  for (auto& entry : by_time) entries.emplace_back(std::move(entry.second));
  return entries;
}

}  // namespace weir

#include "runtime/base/process.h"

#include <fmt/core.h>
#include <unistd.h>

#include <fstream>
#include <string>

namespace weir {

std::int64_t ResidentBytes() {
  std::int64_t mapped_pages = 0;
  std::int64_t resident_pages = 0;
  std::ifstream("/proc/self/statm") >> mapped_pages >> resident_pages;
  return resident_pages * sysconf(_SC_PAGESIZE);
}

bool IsChildOf(std::int64_t pid, std::int64_t parent) {
  std::ifstream status(fmt::format("/proc/{}/status", pid));
  for (std::string line; std::getline(status, line);) {
    if (line == fmt::format("PPid:\t{}", parent)) return true;
  }
  return false;
}

}  // namespace weir

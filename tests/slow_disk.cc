// Preloaded into Weir, this makes a disk slow: syncing a file under $WEIR_SLOW_FOLDER takes a second more, while a file
// named "slow" is in that folder.

#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <string>

namespace {

int SyncSlowly(long call, int descriptor) {
  const char* folder = std::getenv("WEIR_SLOW_FOLDER");
  std::array<char, 4096> path{};
  const std::string link = "/proc/self/fd/" + std::to_string(descriptor);
  if (folder != nullptr && readlink(link.c_str(), path.data(), path.size() - 1) > 0 &&
      std::string(path.data()).starts_with(folder) && access((std::string(folder) + "/slow").c_str(), F_OK) == 0)
    sleep(1);
  return static_cast<int>(syscall(call, descriptor));
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the C library's names are reserved
extern "C" int fsync(int descriptor) { return SyncSlowly(SYS_fsync, descriptor); }
extern "C" int fdatasync(int descriptor) { return SyncSlowly(SYS_fdatasync, descriptor); }
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

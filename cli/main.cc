#include <sys/prctl.h>
#include <sys/resource.h>

#include <csignal>

#include "cli/command_line.h"
#include "cli/library_host.h"
#include "cli/options.h"
#include "runtime/user/child_process.h"

namespace {

// Each split, sink file and state file takes a descriptor.
void RaiseFileLimit() {
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

}  // namespace

int main(int argc, char** argv) try {
  prctl(PR_SET_NAME, "weir");
  if (argc == 3 && argv[1] == weir::kHostWord) weir::HostLibrary(argv[2]);
  // A closed pipe and a file that is too large are errors to report.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  RaiseFileLimit();
  return weir::RunCommandLine(argc, argv);
} catch (...) {
  return weir::kExitFailed;  // Even the error could not be printed.
}

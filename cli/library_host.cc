#include "cli/library_host.h"

#include <dlfcn.h>
#include <malloc.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstring>

#include "runtime/base/text.h"
#include "runtime/user/child_process.h"
#include "runtime/user/wire.h"

namespace weir {
namespace {

[[noreturn]] void Refuse(const std::string& reason) {
  std::ignore = SendFrame(kHostSocket, WireWriter(1).Text(reason).bytes());
  _exit(1);
}

[[noreturn]] void HostPython() {
  const char* given = std::getenv("WEIR_PYTHON");
  const char* python = given != nullptr && *given != '\0' ? given : "python3";
  execlp(python, python, "-m", "weir._host", nullptr);
  Refuse(fmt::format("it needs Python, and {} cannot be run here: {}; install that, or set WEIR_PYTHON", python,
                     std::strerror(errno)));
}

[[noreturn]] void HostCpp() {
  // Batches come and go by the thousand. By default each would be mapped anew.
  mallopt(M_MMAP_THRESHOLD, 16 << 20);
  mallopt(M_TRIM_THRESHOLD, 32 << 20);
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  const std::string path = fmt::format("/proc/self/fd/{}", kHostLibrary);
  void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) Refuse("it cannot be loaded: " + ReplaceAll(dlerror(), path + ": ", ""));
  const auto version = reinterpret_cast<int (*)()>(dlsym(library, "weir_api_version"));
  const auto call =
      reinterpret_cast<const char* (*)(const char*, std::size_t, std::size_t*)>(dlsym(library, "weir_call"));
  if (version == nullptr || (call == nullptr && version() == kUserApiVersion))
    Refuse("it is no library for Weir; include <weir/weir.h> in it");
  bool is_heard = SendFrame(kHostSocket, WireWriter(0).Int(version()).bytes());
  for (std::optional<std::string> request; is_heard && (request = ReceiveFrame(kHostSocket));) {
    std::size_t size = 0;
    const char* answer = call(request->data(), request->size(), &size);
    is_heard = SendFrame(kHostSocket, {answer, size});
  }
  _exit(0);
}

}  // namespace

void HostLibrary(std::string_view language) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  // Ctrl-C is for the command, which stops the job in good order.
  std::signal(SIGINT, SIG_IGN);
  try {
    language == "python" ? HostPython() : HostCpp();
  } catch (const Error& error) {
    Refuse(error.what());
  }
}

}  // namespace weir

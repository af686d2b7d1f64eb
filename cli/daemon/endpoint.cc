#include "cli/daemon/endpoint.h"

#include <csignal>
#include <cstdlib>

namespace weir {

Endpoint::Endpoint(const DaemonOptions& options, const std::string& fallback)
    : tls(options.tls_dir.empty() ? nullptr : std::make_shared<Tls>(options.tls_dir)),
      listener(options.listener_fd >= 0 ? Descriptor(options.listener_fd, "the supervisor's socket")
                                        : ListenOn(Address::Parse(options.listen.empty() ? fallback : options.listen))),
      bound(AddressOf(listener)),
      advertised(Advertise(bound, options.advertise)) {
  if (tls && options.no_tls) throw Error(Fault::kInvalid, "--tls-dir and --no-tls exclude each other");
  if (!tls && !options.no_tls && !bound.IsLoopback()) {
    Throw(
        Fault::kInvalid,
        R"(other hosts can reach {}, so give --tls-dir ("weir certs" makes one), or --no-tls if tokens and rows may cross the network in the clear)",
        options.listen);
  }
  // A certificate is for the name, not for what that resolves to.
  if (options.advertise.empty() && !options.listen.empty() && !bound.IsWildcard())
    advertised.host = Address::Parse(options.listen).host;
}

void Serve(EventLoop& loop, const Action& on_signal) {
  loop.OnSignal(SIGTERM, on_signal);
  // Under a supervisor Ctrl-C is ignored here, and the supervisor stops the job first.
  if (std::signal(SIGINT, SIG_IGN) != SIG_IGN) loop.OnSignal(SIGINT, on_signal);
  loop.Run();
  std::quick_exit(kExitDone);
}

}  // namespace weir

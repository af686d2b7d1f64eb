#pragma once

#include "cli/options.h"
#include "runtime/exec/event_loop.h"
#include "runtime/net/address.h"
#include "runtime/net/tls.h"

namespace weir {

/// The one port of a daemon.
struct Endpoint {
  /// `fallback` stands in for --listen. Throws an invalid-input error if other hosts could reach it without TLS,
  /// unless that is asked for.
  Endpoint(const DaemonOptions& options, const std::string& fallback);

  std::string Url() const { return (tls ? "https://" : "http://") + advertised.ToString(); }

  /// Null without TLS.
  std::shared_ptr<Tls> tls;
  Descriptor listener;
  Address bound;
  Address advertised;
};

/// Runs the loop, and calls `on_signal` for each SIGTERM or Ctrl-C. A daemon may be killed at any moment, so once the
/// loop is stopped it has nothing to put in order, and waits for no thread.
[[noreturn]] void Serve(EventLoop& loop, const Action& on_signal);

}  // namespace weir
